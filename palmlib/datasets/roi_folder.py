"""The folder that ``palmlib roi`` writes: its tables, and the record that guards against overwriting."""

import json
import shutil
from pathlib import Path

import pandas as pd

from ..errors import DataError
from ..tables import unguard, write_csv
from .audit import checksum
from .layouts import MANIFEST
from .patterns import labels_by_pattern
from .samples import KEY, tidy_samples

FORMAT, VERSION = "palmlib roi", 1
RECORD, FAILURES, REVIEW = "palmlib-roi.json", "failures.csv", "_review"

STAGING = ".cropping-"
_DROPPINGS = {".DS_Store", "Thumbs.db", "desktop.ini"}  # left by a file manager that showed the folder


def earlier_failures(samples: pd.DataFrame, pattern: str | None = None) -> pd.DataFrame | None:
    """Return the failures that are listed beside these ROIs, or None if ``palmlib roi`` did not make them."""
    folder = next(
        (parent for parent in Path(samples["path"].iloc[0]).parents if (parent / RECORD).is_file()), None
    )
    if folder is None:
        return None
    _read_record(folder)
    try:
        table = pd.read_csv(folder / FAILURES, dtype=str, na_filter=False, encoding_errors="surrogateescape")
        table = table.map(unguard).rename(columns={"frame": "path"})
        if "palm" not in table:
            table = _labelled(table, pattern, samples["light"].iloc[0])
        return table[[*KEY, "path", "step", "cause"]].astype({"session": int, "sample": int})
    except (OSError, ValueError, KeyError) as error:
        raise DataError(f"{folder / FAILURES} is missing or damaged; run `palmlib roi` again") from error


def _labelled(failures: pd.DataFrame, pattern: str | None, light: str) -> pd.DataFrame:
    """Label the frames that were cropped without labels: by a `pattern` given since, or else as `light`."""
    if pattern and len(named := labels_by_pattern(failures["path"].tolist(), pattern)):
        return tidy_samples(named).merge(failures, on="path")
    return failures.assign(palm=failures["path"], session=1, sample=1, light=light)


def write_tables(table: pd.DataFrame, folder: Path) -> None:
    """Write the failures, any manifest, and the record of all files in `folder`."""
    failed = table["path"] == ""
    write_csv(table[failed].filter(["frame", *KEY, "step", "cause"]), folder / FAILURES)
    if "palm" in table:
        # The depth tells a reader that any 16-bit ROI fills its range, however dark it is.
        manifest = table[~failed][["path", *KEY, "registered", "source", "frame"]].assign(bit_depth=16)
        write_csv(manifest, folder / MANIFEST)
    record = {
        "format": FORMAT,
        "version": VERSION,
        "files": {name: checksum(folder / name) for name in _files(folder)},
    }
    (folder / RECORD).write_text(json.dumps(record, indent=0), encoding="utf-8")


def _files(folder: Path) -> list[str]:
    """Return everything under `folder` but its folders, without following links."""
    found = (file.relative_to(folder) for file in folder.rglob("*") if file.is_symlink() or not file.is_dir())
    return sorted(
        file.as_posix()
        for file in found
        if file.name not in _DROPPINGS and not file.parts[0].startswith(STAGING)
    )


def _read_record(folder: Path) -> dict[str, str]:
    """Return the checksums of the files that an earlier run wrote."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record["version"] > VERSION:
            raise DataError(f"{folder} was written by a newer palmlib: upgrade palmlib")
        return dict(record["files"])
    except ValueError, KeyError, TypeError:
        raise DataError(f"{folder / RECORD} is damaged; run `palmlib roi` again into a new folder") from None


def earlier_files(target: Path) -> list[str]:
    """Return the files in `target`, having made sure that each is just as an earlier run wrote it."""
    if target.exists() and not target.is_dir():
        raise DataError(f"{target} is a file; --out must be a folder")
    if not (target / RECORD).is_file():
        if target.exists() and any(
            entry.name not in _DROPPINGS and not entry.name.startswith(STAGING) for entry in target.iterdir()
        ):
            raise DataError(f"{target} is not empty and was not made by `palmlib roi`; choose another --out")
        return []
    ours, files = _read_record(target), _files(target)
    for name in files:
        if name != RECORD and (name not in ours or ours[name] != checksum(target / name)):
            raise DataError(
                f"{target / name} was added or changed since `palmlib roi` ran; choose another --out"
            )
    return files


def publish(staging: Path, target: Path) -> None:
    """Move a finished run from `staging` into `target`, in place of an earlier one."""
    if earlier_files(target):
        earlier = [entry for entry in target.iterdir() if not entry.name.startswith(STAGING)]
        for entry in sorted(earlier, key=lambda entry: entry.name == RECORD):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    # With the record first and the failures last, a run that is cut short can be repeated but not loaded.
    for entry in sorted(staging.iterdir(), key=lambda entry: (entry.name != RECORD, entry.name == FAILURES)):
        entry.replace(target / entry.name)
