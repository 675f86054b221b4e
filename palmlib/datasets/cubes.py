"""Read the cubes that ``palmlib capture`` stores: a folder each, with a PNG a light and a record."""

import hashlib
import json
import re
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import DataError
from .samples import name_some

FORMAT = "palmlib cube"
VERSION = 1
RECORD = "cube.json"

_CUBE_FOLDER = re.compile(r"(?:^|/)(palm-[^/]+)/session-(\d+)/sample-(\d+)$")
_FIELDS = {"palm": str, "session": int, "sample": int, "source": str, "bit_depth": int, "frames": list}
_FRAME_FIELDS = {"light": str, "file": str, "bytes": int}


def palm_folder(palm: str) -> str:
    """Return the name of a palm's folder.

    An ID that is not plain lower-case gets a hash, so that it can neither leave the database nor share a
    folder with another ID on a disk that ignores letter case. The ID itself is in each cube's record.
    """
    name = re.sub(r"[^a-z0-9_-]", "_", palm.lower())[:40]
    if name != palm:
        name += "~" + hashlib.sha256(palm.encode(errors="replace")).hexdigest()[:12]
    return f"palm-{name}"


def read_cubes(folder: Path, pictures: list[str]) -> pd.DataFrame | None:
    """Return a row for each frame of the cubes under `folder`, or None if it holds no cubes.

    Parameters
    ----------
    folder
        Any folder at or above the cubes.
    pictures
        What `find_pictures` found there.

    Returns
    -------
    DataFrame
        With the columns path, palm, session, sample, light, bit_depth and source.
    """
    folder = folder.absolute()
    # The uncorrected frames of a cube lie in its folder "raw".
    homes = {picture: re.sub(r"(^|/)(raw/)?[^/]+$", "", picture) for picture in pictures}
    cubes = {home for home in set(homes.values()) if (folder / home / RECORD).is_file()}
    cubes |= {home for home in homes.values() if _CUBE_FOLDER.search(home)}
    if not any((folder / cube / RECORD).is_file() for cube in cubes):
        return None
    if strays := [picture for picture, home in homes.items() if home not in cubes]:
        warnings.warn(f"left out, as they belong to no captured cube: {name_some(strays)}", stacklevel=2)
    # A cube that has lost every picture is damaged too.
    records = {folder / cube / RECORD for cube in cubes} | {
        record
        for record in folder.rglob(RECORD)
        if not any(part.startswith(".") for part in record.relative_to(folder).parts)
    }
    return pd.DataFrame([row for record in sorted(records) for row in _rows(record.parent)])


def read_record(cube: Path) -> dict[str, Any]:
    """Return the record of the cube in the folder `cube`."""
    try:
        record = json.loads((cube / RECORD).read_bytes())
    except OSError as error:
        raise _damaged(cube, f"{RECORD}: {error.strerror}") from error
    except ValueError as error:
        raise _damaged(cube, f"{RECORD} is not valid JSON") from error
    _require(record, {"format": str, "version": int}, cube)
    if record["format"] != FORMAT:
        raise _damaged(cube, f"{RECORD} is not of the format '{FORMAT}'")
    if record["version"] > VERSION:
        raise DataError(
            f"the cube {cube} has format version {record['version']}, but this palmlib reads up to "
            f"version {VERSION}: upgrade palmlib"
        )
    _require(record, _FIELDS, cube)
    if record["source"] not in ("real", "simulated") or not record["frames"]:
        raise _damaged(cube, f"{RECORD} has no valid 'source' or 'frames'")
    for frame in record["frames"]:
        _require(frame, _FRAME_FIELDS, cube)
    return record


def _rows(cube: Path) -> list[dict[str, Any]]:
    record = read_record(cube)
    _refuse_renamed(cube, record)
    labels = {key: record[key] for key in ("palm", "session", "sample", "bit_depth", "source")}
    rows = []
    for frame in record["frames"]:
        path = cube / frame["file"]
        if path.parent != cube or not path.is_file():
            raise _damaged(cube, f"{frame['file']} is missing")
        if (size := path.stat().st_size) != frame["bytes"]:
            raise _damaged(cube, f"{frame['file']} has {size} bytes, but was stored with {frame['bytes']}")
        rows.append({"path": str(path), "light": frame["light"].lower(), **labels})
    return rows


def _refuse_renamed(cube: Path, record: dict[str, Any]) -> None:
    """Whoever mends a wrong ID by renaming its folder must not get the old ID in silence."""
    palm, session, sample = palm_folder(record["palm"]), record["session"], record["sample"]
    place = _CUBE_FOLDER.search(cube.as_posix())
    if place and (place[1].lower(), int(place[2]), int(place[3])) != (palm, session, sample):
        raise DataError(
            f"the cube {cube} is of palm '{record['palm']}' by its {RECORD}, and belongs in "
            f"{palm}/session-{session}/sample-{sample:03d}. To relabel it, change both record and folder"
        )


def _require(entry: object, fields: dict[str, type], cube: Path) -> None:
    for key, kind in fields.items():
        if not (isinstance(entry, dict) and isinstance(entry.get(key), kind)):
            raise _damaged(cube, f"{RECORD} has no valid '{key}'")


def _damaged(cube: Path, problem: str) -> DataError:
    return DataError(f"the cube {cube} is damaged: {problem}. Restore it, or move it out of the data folder")
