"""Crop a folder of whole hands into a folder of ROIs that `load` reads, failures and all."""

import hashlib
import json
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from ..errors import DataError, RoiError
from ..images import PICTURE_SUFFIXES, find_pictures
from ..lights import UNKNOWN
from ..tables import unguard, write_csv
from .frames import crop_frames, holds_frames
from .layouts import MANIFEST, UnknownLayoutError, find_samples
from .review import ContactSheets, sketch
from .samples import KEY
from .stores import file_pictures

FORMAT, VERSION = "palmlib roi", 1
RECORD, FAILURES, REVIEW = "palmlib-roi.json", "failures.csv", "_review"

_STAGING = ".cropping-"
_DROPPINGS = {".DS_Store", "Thumbs.db", "desktop.ini"}  # left by a file manager that showed the folder


def crop_folder(
    path: str | os.PathLike[str],
    out: str | os.PathLike[str],
    pattern: str | None = None,
    *,
    bit_depth: int | None = None,
) -> pd.DataFrame:
    """Write the ROI of every frame at `path` into the folder `out`, as ``palmlib roi`` does.

    `path`, `pattern` and `bit_depth` are as for `load`, but the pictures need no labels. `out` must be new,
    empty, or an earlier result that no one has changed; it is left as it was unless the run succeeds.

    Returns
    -------
    DataFrame
        A row a frame: the ``frame``'s name, the ROI's ``path`` within `out` or else the ``step`` and
        ``cause`` of the failure, and any labels.
    """
    source, target = Path(path).expanduser().absolute(), Path(out).expanduser().resolve()
    samples, labelled = _list_frames(path, pattern, bit_depth)
    _refuse_overlap(source, samples["path"], target)
    _earlier_files(target)
    is_new = not target.exists()
    target.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=_STAGING, dir=target) as staging:
            table = _crop(samples, _relative_names(source, samples["path"]), Path(staging))
            table = table if labelled else table.drop(columns=[*KEY, "registered", "source"])
            _write_tables(table, Path(staging))
            _publish(Path(staging), target)
    finally:
        if is_new and not any(target.iterdir()):
            target.rmdir()
    return table


def earlier_failures(samples: pd.DataFrame) -> pd.DataFrame | None:
    """Return the failures that `crop_folder` listed beside these ROIs, or None if it did not make them."""
    folder = next(
        (parent for parent in Path(samples["path"].iloc[0]).parents if (parent / RECORD).is_file()), None
    )
    if folder is None:
        return None
    _read_record(folder)
    columns = [*KEY, "path", "step", "cause"]
    try:
        table = pd.read_csv(folder / FAILURES, dtype=str, na_filter=False, encoding_errors="surrogateescape")
        table = table.map(unguard).rename(columns={"frame": "path"})
        # Frames that were cropped without labels count as failures of whichever light is evaluated.
        unlabelled = {"palm": table["path"], "session": 1, "sample": 1, "light": samples["light"].iloc[0]}
        table = table if "palm" in table else table.assign(**unlabelled)
        return table[columns].astype({"session": int, "sample": int})
    except (OSError, ValueError, KeyError) as error:
        raise DataError(f"{folder / FAILURES} is missing or damaged; run `palmlib roi` again") from error


def _list_frames(
    path: str | os.PathLike[str], pattern: str | None, bit_depth: int | None
) -> tuple[pd.DataFrame, bool]:
    """Return the sample table, and whether its labels mean anything."""
    source, files = Path(path).expanduser().absolute(), []
    if source.is_file() and source.suffix.lower() in PICTURE_SUFFIXES:
        files = [str(source)]
    else:
        try:
            samples = find_samples(path, pattern)
        except UnknownLayoutError:
            if pattern:
                raise
            files = [str(source / name) for name in find_pictures(source)]
    if files:
        samples = pd.DataFrame({"path": files, "palm": files, "session": 1, "sample": 1, "light": UNKNOWN})
    if bit_depth is not None and "bit_depth" not in samples:
        samples["bit_depth"] = bit_depth
    holds = samples.attrs.get("holds", "either")
    if holds == "rois" or (holds == "either" and holds_frames(samples, file_pictures) is False):
        raise DataError(f"{path} holds ROIs already, not whole hands")
    return samples, not files


def _refuse_overlap(source: Path, files: pd.Series, target: Path) -> None:
    source = source.resolve()
    inputs = (source, *map(Path, map(os.path.realpath, files)))
    if target.is_relative_to(source) or any(file.is_relative_to(target) for file in inputs):
        raise DataError(f"{target} overlaps the input; choose an --out beside it")


def _relative_names(source: Path, files: pd.Series) -> list[Path]:
    paths = [Path(os.path.normpath(file)) for file in files]
    root = os.path.commonpath([os.path.normpath(source if source.is_dir() else source.parent), *paths])
    return [path.relative_to(root) for path in paths]


def _roi_names(names: list[Path]) -> list[str]:
    """Return the names as PNG files; those that would then clash, even in letter case, get a number."""
    taken: Counter[str] = Counter()
    unique = []
    for name in names:
        candidate = stem = name.with_suffix("").as_posix()
        while taken[candidate.casefold()]:
            taken[stem.casefold()] += 1
            candidate = f"{stem}~{taken[stem.casefold()]}"
        taken[candidate.casefold()] += 1
        unique.append(f"{candidate}.png")
    return unique


def _crop(samples: pd.DataFrame, names: list[Path], folder: Path) -> pd.DataFrame:
    sheets, roi_names = ContactSheets(folder / REVIEW), _roi_names(names)
    rows = {}
    for row, crop, _, thumbnail in crop_frames(samples, file_pictures, sketch):
        name = names[row].as_posix()
        if isinstance(crop, RoiError):
            rows[row] = (name, "", False, crop.step, crop.cause)
            sheets.add(thumbnail, name, cause=crop.cause)
        else:
            _write_roi(crop.roi, folder / roi_names[row])
            rows[row] = (name, roi_names[row], crop.registered, "", "")
            sheets.add(thumbnail, name, misfit=crop.misfit)
    sheets.finish()
    table = pd.DataFrame.from_dict(rows, "index", columns=["frame", "path", "registered", "step", "cause"])
    labels = samples[KEY].assign(source=samples.get("source", "real")).reset_index(drop=True)
    table = labels.join(table)
    if (table["path"] == "").all():
        first = table.iloc[0]
        raise RoiError(first["step"], f"{first['cause']}; no other frame gave an ROI either", first["frame"])
    return table


def _write_roi(roi: np.ndarray, file: Path) -> None:
    if roi.dtype != np.uint8:  # a deep frame keeps its depth
        roi = (roi.clip(0, 255) * 257).round().astype(np.uint16)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(cv2.imencode(".png", roi)[1].tobytes())


def _write_tables(table: pd.DataFrame, folder: Path) -> None:
    failed = table["path"] == ""
    write_csv(table[failed].filter(["frame", *KEY, "step", "cause"]), folder / FAILURES)
    if "palm" in table:
        # The depth tells a reader that any 16-bit ROI fills its range, however dark it is.
        manifest = table[~failed][["path", *KEY, "registered", "source", "frame"]].assign(bit_depth=16)
        write_csv(manifest, folder / MANIFEST)
    record = {
        "format": FORMAT,
        "version": VERSION,
        "files": {name: _sha256(folder / name) for name in _files(folder)},
    }
    (folder / RECORD).write_text(json.dumps(record, indent=0), encoding="utf-8")


def _files(folder: Path) -> list[str]:
    """Return everything under `folder` but its folders, without following links."""
    found = (file.relative_to(folder) for file in folder.rglob("*") if file.is_symlink() or not file.is_dir())
    return sorted(
        file.as_posix()
        for file in found
        if file.name not in _DROPPINGS and not file.parts[0].startswith(_STAGING)
    )


def _sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _read_record(folder: Path) -> dict[str, str]:
    """Return the checksums of the files that an earlier run wrote."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record["version"] > VERSION:
            raise DataError(f"{folder} was written by a newer palmlib: upgrade palmlib")
        return dict(record["files"])
    except (ValueError, KeyError, TypeError):
        raise DataError(f"{folder / RECORD} is damaged; run `palmlib roi` again into a new folder") from None


def _earlier_files(target: Path) -> list[str]:
    """Return the files in `target`, having made sure that each is just as an earlier run wrote it."""
    if target.exists() and not target.is_dir():
        raise DataError(f"{target} is a file; --out must be a folder")
    if not (target / RECORD).is_file():
        if target.exists() and any(
            entry.name not in _DROPPINGS and not entry.name.startswith(_STAGING) for entry in target.iterdir()
        ):
            raise DataError(f"{target} is not empty and was not made by `palmlib roi`; choose another --out")
        return []
    ours, files = _read_record(target), _files(target)
    for name in files:
        if name != RECORD and (name not in ours or ours[name] != _sha256(target / name)):
            raise DataError(
                f"{target / name} was added or changed since `palmlib roi` ran; choose another --out"
            )
    return files


def _publish(staging: Path, target: Path) -> None:
    if _earlier_files(target):
        earlier = [entry for entry in target.iterdir() if not entry.name.startswith(_STAGING)]
        for entry in sorted(earlier, key=lambda entry: entry.name == RECORD):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    # With the record first and the failures last, a run that is cut short can be repeated but not loaded.
    for entry in sorted(staging.iterdir(), key=lambda entry: (entry.name != RECORD, entry.name == FAILURES)):
        entry.replace(target / entry.name)
