"""The notebooks that ship with palmlib: where they are, and what `reproduce` gives each."""

import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from ..errors import DataError


class Role(NamedTuple):
    """Which of `reproduce`'s data sets a notebook reads, in order of choice, and its simulated size."""

    reads: tuple[str, ...]
    palms: int


STUDIES = {
    "illumination": Role(("data",), 500),
    "quality_model": Role(("vein_data",), 60),
    "tilt": Role(("vein_data",), 60),
    "distortion": Role(("vein_data",), 60),
    "utility": Role(("vein_data", "data"), 100),
    "roi": Role(("data",), 40),
    "matchers": Role(("data",), 100),
    "best_light": Role(("data",), 100),
}
"""The notebooks that a full run executes. The others are interactive."""


def find_notebooks(folder: str | os.PathLike[str] | None = None) -> dict[str, Path]:
    """Return the notebooks in `folder`, or the shipped ones, by their names without the number."""
    if folder is None:
        package = Path(__file__).parents[1]
        # A wheel holds them in the package; a checkout, beside it.
        folder = package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"
    found = {re.sub(r"^\d+_", "", path.stem): path for path in sorted(Path(folder).glob("*.ipynb"))}
    if not found:
        raise DataError(f"{folder} holds no notebooks")
    return found


def copy_notebooks(folder: str | os.PathLike[str]) -> list[Path]:
    """Copy the shipped notebooks into `folder` for editing. Any that are there already stay as they are."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    targets = {source: Path(folder, source.name) for source in find_notebooks().values()}
    return [shutil.copyfile(source, target) for source, target in targets.items() if not target.exists()]
