"""Crop a folder of whole hands into a folder of ROIs that `load` reads, failures and all."""

import os
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from ..errors import DataError, RoiError
from ..images import PICTURE_SUFFIXES, find_pictures
from ..lights import UNKNOWN
from .frames import crop_frames, holds_frames, none_located
from .layouts import UnknownLayoutError, find_samples
from .review import ContactSheets, sketch
from .roi_folder import REVIEW, STAGING, earlier_files, publish, write_tables
from .samples import KEY
from .stores import file_pictures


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
    earlier_files(target)
    is_new = not target.exists()
    target.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=STAGING, dir=target) as staging:
            table = _crop(samples, _relative_names(source, samples["path"]), Path(staging))
            table = table if labelled else table.drop(columns=[*KEY, "registered", "source"])
            write_tables(table, Path(staging))
            publish(Path(staging), target)
    finally:
        if is_new and not any(target.iterdir()):
            target.rmdir()
    return table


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
        raise none_located(*table.iloc[0][["step", "cause", "frame"]])
    return table


def _write_roi(roi: np.ndarray, file: Path) -> None:
    if roi.dtype != np.uint8:  # a deep frame keeps its depth
        roi = (roi.clip(0, 255) * 257).round().astype(np.uint16)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(cv2.imencode(".png", roi)[1].tobytes())
