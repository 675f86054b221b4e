"""Write tables so that users' text stays text in a spreadsheet and in LaTeX."""

import os
import re
from pathlib import Path

import pandas as pd

from .errors import DataError

# Spreadsheets run a cell that starts with one of these as a formula; a leading apostrophe stops that.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": "$<$", ">": "$>$", "≤": r"$\le$", "≥": r"$\ge$", "×": r"$\times$", "±": r"$\pm$", "−": "$-$"}
    | {"²": "$^2$", "′": "$'$", "°": r"$^\circ$", "α": r"$\alpha$", "β": r"$\beta$", "σ": r"$\sigma$"}
    | {"γ": r"$\gamma$", "η": r"$\eta$", "ρ": r"$\rho$", "τ": r"$\tau$", "[": "{[}", "]": "{]}"}
)


def _guard(value: object) -> object:
    return "'" + value if isinstance(value, str) and _FORMULA.match(value) else value


def unguard(text: str) -> str:
    """Undo the apostrophe with which `write_csv` protects text that looks like a formula."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write `table` without its index, whole or not at all."""
    path = Path(path)
    text_columns = table.select_dtypes(exclude=["number", "bool"])
    guarded = table.copy()
    guarded[text_columns.columns] = text_columns.astype(object).map(_guard)
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        guarded.rename(columns=_guard).to_csv(partial, index=False, errors="surrogateescape")
        partial.replace(path)
    except OSError as error:
        if partial.exists():
            partial.unlink()
        raise DataError(f"cannot write {path}: {error.strerror}") from error


def escape_latex(text: str) -> str:
    """Return `text` as LaTeX that prints it."""
    return text.translate(_LATEX)


def as_text(table: pd.DataFrame, decimals: int) -> pd.DataFrame:
    """Return `table` with every cell as it should be printed."""

    def show(value: object) -> str:
        if pd.isna(value):
            return "–"
        return f"{value:z.{decimals}f}" if isinstance(value, float) else str(value)

    return table.astype(object).map(show)


def to_latex(table: pd.DataFrame, *, caption: str, label: str, decimals: int) -> str:
    """Return `table` as a LaTeX float that needs the booktabs and adjustbox packages."""
    alignment = "".join("r" if pd.api.types.is_numeric_dtype(kind) else "l" for kind in table.dtypes)
    rows = [[str(name).replace("_", " ") for name in table.columns], *as_text(table, decimals).to_numpy()]
    header, *body = (" & ".join(map(escape_latex, row)) + r" \\" for row in rows)
    lines = [
        r"% Needs \usepackage{booktabs,adjustbox}",
        r"\begin{table}\centering",
        rf"\caption{{{escape_latex(caption)}}}\label{{tab:{label}}}",
        rf"\begin{{adjustbox}}{{max width=\linewidth}}\begin{{tabular}}{{{alignment}}}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}\end{adjustbox}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
