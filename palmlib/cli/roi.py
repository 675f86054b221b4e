"""``palmlib roi``."""

from pathlib import Path
from typing import Annotated

import typer

from .options import BitDepth, Pattern

_LISTED_FAILURES = 10


def run(
    folder: Annotated[
        str, typer.Argument(metavar="DIR", help="A folder of whole hands, a manifest or one picture.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the ROIs: a new folder, or an earlier result.")
    ],
    pattern: Pattern = None,
    bit_depth: BitDepth = None,
) -> None:
    """Cut the ROI from each picture of a hand, with a list of failures and contact sheets to check."""
    from ..datasets.cropping import crop_folder
    from ..datasets.roi_folder import FAILURES, REVIEW

    table = crop_folder(folder, out, pattern, bit_depth=bit_depth)
    failed = table[table["path"] == ""]
    print(f"Cropped {len(table) - len(failed):,} of {len(table):,} frames into {out}")
    for row in failed.head(_LISTED_FAILURES).itertuples():
        print(f"no ROI in {row.frame}: {row.cause}")
    if len(failed):
        print(f"{len(failed):,} failure(s) to acquire are listed in {out / FAILURES}")
    if "palm" not in table:
        print("The names do not say which palm each picture shows, so evaluating them will need a --pattern.")
    elif alone := (~table["registered"]).sum() - len(failed):
        print(f"{alone:,} frame(s) do not line up with their cube's other lights, and will not be mixed.")
    print(f"Check the crops on the contact sheets in {out / REVIEW}, the doubtful ones first.")
