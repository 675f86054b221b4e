"""``palmlib notebooks``."""

from pathlib import Path
from typing import Annotated

import typer


def run(folder: Annotated[Path, typer.Argument(metavar="DIR")] = Path("notebooks")) -> None:
    """Copy the notebooks into DIR for editing; those already there are kept."""
    from ..reproduce.notebooks import copy_notebooks, find_notebooks

    copied = len(copy_notebooks(folder))
    kept = len(find_notebooks()) - copied
    print(
        f"Copied {copied} notebooks to {folder}" + (f", and kept the {kept} already there." if kept else ".")
    )
    print(f"Open them with 'jupyter lab', or run them with 'palmlib reproduce --notebooks {folder}'.")
