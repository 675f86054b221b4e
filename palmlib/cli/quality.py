"""``palmlib quality``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from .options import BitDepth

if TYPE_CHECKING:
    import pandas as pd


def run(
    paths: Annotated[list[str], typer.Argument(metavar="PATH ...", help="Pictures, or folders of them.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Save the table instead of printing it.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own model for Qn and Qh, from train-quality.")
    ] = None,
    bit_depth: BitDepth = None,
) -> None:
    """Score ROIs or whole hands, and say what to change about those that are rejected.

    Higher utility (0-100) is better; lower Qm, Qn, Qh and Q are better. A picture that cannot be scored
    gets the worst scores and its reason.
    """
    from ..datasets.scoring import COLUMNS, assess_files
    from ..quality import QualityModel, causes
    from ..tables import write_csv

    if out:
        _check_out(out, ",".join(COLUMNS))
    table = assess_files(paths, model=QualityModel.load(model) if model else None, bit_depth=bit_depth)
    if out:
        write_csv(table, out)
    else:
        _print(table)
    rejections = causes(table["reason"][~table["accept"]]).value_counts()
    counts = "".join(f"; {cause}: {count:,}" for cause, count in rejections.items())
    print(f"Accepted {table['accept'].sum():,} of {len(table):,}{counts}" + (f". Saved {out}" if out else ""))


def _check_out(out: Path, header: str) -> None:
    if out.suffix.lower() != ".csv":
        raise InputError(f"--out must name a .csv file, not {out}")
    if out.name.lower() == "manifest.csv":
        raise InputError(f"--out would put scores in the place of a data set's labels: rename {out}")
    if out.is_file() and out.read_bytes().splitlines()[:1] not in ([], [header.encode()]):
        raise InputError(f"{out} holds something other than quality scores; choose another --out")


def _print(table: pd.DataFrame) -> None:
    names = [path if path.isprintable() else ascii(path) for path in table["path"]]
    width = max(map(len, [*names, "path"]))
    print(f"{'path':{width}} {'qm':>6} {'qn':>7} {'qh':>7} {'q':>7} utility accept reason")
    for name, row in zip(names, table.itertuples(), strict=True):
        scores = f"{row.qm:6.3f} {row.qn:7.2f} {row.qh:7.2f} {row.q:7.2f} {row.utility:7.1f}"
        print(f"{name:{width}} {scores} {'yes' if row.accept else 'no':6} {row.reason}".rstrip())
