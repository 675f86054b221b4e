"""Read a CSV manifest, as people type it and spreadsheets save it."""

import csv
import io
import os
import re
import warnings
from pathlib import Path

import pandas as pd

from ..errors import DataError
from ..tables import unguard
from .samples import name_some

MAX_BYTES = 200_000_000
MAX_ROWS = 1_000_000

_TITLE_LINES = 50
_COLUMNS = ("path", "palm", "hand", "session", "sample", "light", "bit_depth", "registered", "source")
_ALIASES = {name.replace("_", ""): name for name in _COLUMNS} | {
    **dict.fromkeys(("file", "filename", "filepath", "image", "imagepath"), "path"),
    **dict.fromkeys(("palmid", "subject", "subjectid"), "palm"),
    **dict.fromkeys(("band", "wavelength", "illumination", "led", "colour", "color", "spectrum"), "light"),
    **{"side": "hand", "sessionid": "session", "visit": "session", "sampleid": "sample"},
}
_SPREADSHEET_ERROR = r"#(N/A|[A-Z/0]+[!?])"
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def read_manifest(manifest: Path) -> pd.DataFrame:
    """Return a manifest's labels, with each path made absolute and checked to exist."""
    lines = _read_lines(manifest)
    start, delimiter, header = _find_header(manifest, lines)
    columns = _column_positions(manifest, header)
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    rows = {}
    try:
        for cells in reader:
            line = start + 1 + reader.line_num
            cells = [cell.strip() for cell in cells]
            if any(cells[len(header) :]):
                raise DataError(f"{manifest}, line {line}: {len(cells)} cells under {len(header)} headings")
            if any(cells) and cells != header:
                cells += [""] * (len(header) - len(cells))
                rows[line] = [unguard(cells[position]) for position in columns.values()]
    except csv.Error as error:
        raise DataError(f"{manifest}, line {start + 1 + reader.line_num}: {error}") from error
    if not rows:
        raise DataError(f"{manifest} lists no pictures")
    return _checked(manifest, pd.DataFrame(rows.values(), index=list(rows), columns=list(columns)))


def _read_lines(manifest: Path) -> list[str]:
    try:
        if manifest.stat().st_size > MAX_BYTES:
            raise DataError(f"{manifest} is larger than the limit of {MAX_BYTES // 10**6} MB for a manifest")
        text = manifest.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DataError(f"{manifest} is not UTF-8 text. Save it as 'CSV UTF-8'") from None
    except OSError as error:
        raise DataError(f"{manifest}: {error.strerror}") from error
    if text.count("\n") > MAX_ROWS + _TITLE_LINES:
        raise DataError(f"{manifest} has more than the limit of {MAX_ROWS:,} rows")
    return io.StringIO(text).readlines()


def _column_of(heading: str) -> str | None:
    return _ALIASES.get(re.sub(r"[\W_]", "", heading).lower())


def _find_header(manifest: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_TITLE_LINES]):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            if {"path", "palm"} <= set(map(_column_of, cells)):
                return number, delimiter, [cell.strip() for cell in cells]
    first = next((line.strip()[:100] for line in lines if line.strip()), "")
    raise DataError(
        f"{manifest} needs a header row with the columns 'path' and 'palm' (and, if they vary, 'session', "
        f"'sample' and 'light'), but it starts with {first!r}"
    )


def _column_positions(manifest: Path, header: list[str]) -> dict[str, int]:
    positions = {}
    for column in _COLUMNS:
        candidates = [i for i, heading in enumerate(header) if _column_of(heading) == column]
        exact = [i for i in candidates if header[i].lower().startswith(column)]
        if len(exact or candidates) > 1:
            headings = " and ".join(f"'{header[i]}'" for i in candidates)
            raise DataError(f"{manifest}: the columns {headings} both name the {column}; keep one")
        if candidates:
            positions[column] = (exact or candidates)[0]
    unused = [f"'{heading}'" for heading in header if heading and _column_of(heading) is None]
    if unused and (absent := [column for column in ("session", "light") if column not in positions]):
        warnings.warn(
            f"{manifest} has no {' or '.join(absent)} column, and palmlib does not use {name_some(unused)}. "
            "Rename a column if it holds that",
            stacklevel=2,
        )
    return positions


def _checked(manifest: Path, table: pd.DataFrame) -> pd.DataFrame:
    """Convert and check the cells of a table indexed by line number."""

    def refuse(wrong: pd.Series, column: str, problem: str) -> None:
        if wrong.any():
            line = wrong.idxmax()
            raise DataError(f"{manifest}, line {line}: the {column} {table.at[line, column]!r} {problem}")

    table = table[[column for column in table if column in ("path", "palm") or (table[column] != "").any()]]
    for column in table:
        refuse(table[column] == "", column, "is empty")
        refuse(table[column].str.contains(r"[\x00-\x1f]"), column, "holds a line break or control character")
        refuse(table[column].str.fullmatch(_SPREADSHEET_ERROR), column, "is a spreadsheet's error value")
    for column in table.columns.intersection(["session", "sample"]):
        # One "n/a" would turn the column into names, and so renumber all the others.
        is_number = table[column].str.fullmatch(r"\d+([.,]0+)?")
        if is_number.mean() > 0.5:
            refuse(~is_number, column, "is not a whole number, as the others are")
    if "bit_depth" in table:
        depths = pd.to_numeric(table["bit_depth"], errors="coerce")
        refuse(~depths.isin(range(8, 17)), "bit_depth", "is not a whole number from 8 to 16")
        table["bit_depth"] = depths.astype(int)
    if "registered" in table:
        refuse(~table["registered"].str.lower().isin(_TRUTH), "registered", "is neither true nor false")
        table["registered"] = table["registered"].str.lower().map(_TRUTH)
    folder = manifest.absolute().parent
    paths = table["path"].map(lambda path: str(folder / path.replace("\\", "/")))
    refuse(paths.duplicated(), "path", "is listed twice")
    if missing := [f"{path} (line {line})" for line, path in paths.items() if not os.path.isfile(path)]:  # noqa: PTH113
        raise DataError(
            f"{manifest} lists files that do not exist: {name_some(missing)}. "
            "Restore them, or delete their rows"
        )
    return table.assign(path=paths)
