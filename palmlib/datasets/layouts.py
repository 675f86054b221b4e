"""Work out how a folder is laid out, and list its samples without reading a picture."""

import os
import re
import warnings
from pathlib import Path

import pandas as pd

from ..errors import DataError
from ..images import PICTURE_SUFFIXES, find_pictures
from .cubes import read_cubes
from .databases import LAYOUTS
from .manifests import read_manifest
from .patterns import labels_by_folders, labels_by_pattern, suggest_pattern
from .samples import KEY, name_some, refuse_respelt_palms, tidy_samples

MANIFEST = "manifest.csv"


class UnknownLayoutError(DataError):
    """A folder holds pictures, but nothing says which palm each shows."""


def find_samples(path: str | os.PathLike[str], pattern: str | None = None) -> pd.DataFrame:
    """Return the sample table of a folder or manifest, with absolute paths.

    A `pattern` is tried alone. Otherwise the order is: a ``manifest.csv``, captured cubes, a public
    database, a folder for each palm. ``attrs["holds"]`` is "frames" or "rois" where the layout says
    so, and otherwise "either".
    """
    if not os.fspath(path):
        raise DataError("the data path is empty")
    root = Path(path).expanduser().absolute()
    if not root.exists():
        raise DataError(f"{path}: no such folder or file")
    if root.is_file() and root.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise DataError(f"{path} is neither a folder nor a CSV manifest")
    if root.is_file():
        return _finish(read_manifest(root))
    pictures = find_pictures(root)
    if not pattern and (manifest := _manifest_in(root, pictures)):
        return _finish(read_manifest(manifest))
    if not pattern and (cubes := read_cubes(root, pictures)) is not None:
        return _finish(cubes, holds="frames")
    if not pictures:
        raise DataError(f"{path} holds no pictures ({', '.join(PICTURE_SUFFIXES)})")
    return _by_names(root, pictures, pattern)


def _manifest_in(root: Path, pictures: list[str]) -> Path | None:
    """Return the manifest in `root`, or in the wrapper folders that hold all of its pictures."""
    wrapper = Path(os.path.commonpath([pictures[0], pictures[-1]]) if len(pictures) > 1 else "")
    folders = [root / folder for folder in (*reversed(wrapper.parents), wrapper)]
    return next(
        (file for folder in folders for file in folder.glob("*") if file.name.lower() == MANIFEST), None
    )


def _by_names(root: Path, pictures: list[str], pattern: str | None) -> pd.DataFrame:
    prefix = root.as_posix().rstrip("/") + "/"
    paths = [prefix + picture for picture in pictures]
    labels: pd.DataFrame | None
    if pattern:
        labels, layout = labels_by_pattern(paths, pattern), f"pattern '{pattern}'"
        if labels.empty:
            raise _unknown_layout(f"no picture in {root} fits the {layout}", pictures)
    elif (database := _public_database(paths)) is not None:
        return database
    else:
        labels, layout = labels_by_folders(pictures), "folder for each palm"
        if labels is None:
            raise _unknown_layout(f"cannot tell which palm each picture in {root} shows", pictures)
        labels["path"] = prefix + labels["path"]
    _warn_of_strays(set(paths) - set(labels["path"]), layout)
    return _finish(labels)


def _public_database(paths: list[str]) -> pd.DataFrame | None:
    tails = ["/" + "/".join(path.rpartition(".")[0].lower().split("/")[-3:]) for path in paths]
    spread = tails[:: max(1, len(tails) // 50)]
    for database in dict.fromkeys(layout.database for layout in LAYOUTS):
        layouts = {layout: re.compile(layout.tail + "$") for layout in LAYOUTS if layout.database == database}
        anyhow = re.compile("|".join(expression.pattern for expression in layouts.values()))
        if 2 * sum(bool(anyhow.search(tail)) for tail in spread) <= len(spread):
            continue
        for layout, expression in layouts.items():
            matches = list(zip(paths, tails, map(expression.search, tails), strict=True))
            if rows := [(*layout.labels(match), path) for path, _, match in matches if match]:
                strays = {path for path, tail, match in matches if not match and not anyhow.search(tail)}
                _warn_of_strays(strays, f"layout of {database}")
                return _finish(pd.DataFrame(rows, columns=[*KEY, "path"]), holds=layout.holds)
    return None


def _finish(labels: pd.DataFrame, holds: str = "either") -> pd.DataFrame:
    if holds == "either":  # typed by hand, rather than by an owner or by our rig
        refuse_respelt_palms(labels["palm"])
    samples = tidy_samples(labels)
    samples.attrs = {"holds": holds}
    return samples


def _warn_of_strays(strays: set[str], layout: str) -> None:
    if strays:
        warnings.warn(f"left out, as they do not fit the {layout}: {name_some(sorted(strays))}", stacklevel=2)


def _unknown_layout(problem: str, pictures: list[str]) -> DataError:
    examples = list(dict.fromkeys(pictures[i * (len(pictures) - 1) // 3] for i in range(4)))
    guess = suggest_pattern(pictures)
    return UnknownLayoutError(
        f"{problem}. It holds {len(pictures)} pictures, such as\n    "
        + "\n    ".join(examples)
        + f"\nSay how they are named, perhaps with  --pattern '{guess}'  (in Python, pattern='{guess}').\n"
        "A pattern may use {palm}, {hand}, {session}, {sample}, {light}, * and /.\n"
        f"Or give each palm a folder, or list the columns path and palm in a {MANIFEST}."
    )
