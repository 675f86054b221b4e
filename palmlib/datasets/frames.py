"""Cut the ROIs of a set of whole frames, cube by cube, and keep account of the failures."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from .. import preprocessing
from ..errors import DataError, RoiError
from ..geometry import cut_roi
from ..lights import locating_light
from ..parallel import blocks, parallel_map
from .samples import CUBE, KEY
from .stores import CroppedStore, Picture, Pictures, RoiStore, Store, digest

Sketch = Callable[[np.ndarray, "preprocessing.PalmLocation | None"], np.ndarray]


class Crop(NamedTuple):
    """The ROI of one frame, whether it lines up with the rest of its cube, and the hand's misfit."""

    roi: np.ndarray
    registered: bool
    misfit: float


class Band(NamedTuple):
    """One frame of a cube: its position in the sample table, its reader, and its file if it has one."""

    row: int
    read: Picture
    path: str


class Outcome(NamedTuple):
    """What became of one frame."""

    row: int
    crop: Crop | RoiError
    frame_id: tuple[str, bytes] | None = None
    sketch: np.ndarray | None = None


def crop_cube(bands: Mapping[str, Band], sketch: Sketch | None = None) -> list[Outcome]:
    """Return for each band of a cube its crop, or the reason why there is none."""
    outcomes, frames = [], {}
    for light, band in bands.items():
        try:
            frames[light] = band.read()
        except DataError as error:
            outcomes.append(Outcome(band.row, RoiError("read", str(error).removeprefix(f"{band.path}: "))))
    found, registered = _locate_bands(frames, bands)
    for light, frame in frames.items():
        crop: Crop | RoiError
        if isinstance(place := found[light], RoiError):
            crop, location = place, None
        else:
            crop, location = Crop(cut_roi(frame, place.transform), light in registered, place.misfit), place
        frame_id = light, digest(frame[::3, ::3].copy())
        outcomes.append(
            Outcome(bands[light].row, crop, frame_id, sketch(frame, location) if sketch else None)
        )
    return outcomes


def _locate_bands(
    frames: dict[str, np.ndarray], bands: Mapping[str, Band]
) -> tuple[dict[str, preprocessing.PalmLocation | RoiError], set[str]]:
    """Return where the palm lies in each band, and the bands that line up with each other."""
    found: dict[str, preprocessing.PalmLocation | RoiError] = {}
    registered = set(frames) if len(frames) == 1 else set()
    # Bands that cannot be registered, as when the hand was placed anew for each, still count alone.
    while left := {light: frame for light, frame in frames.items() if light not in found}:
        light = locating_light(left)
        try:
            found[light] = location = preprocessing.locate_in_grey(left[light], bands[light].path)
        except RoiError as error:
            found[light] = error
            continue
        if not registered:
            followed = preprocessing.follow_bands(frames, light, location)
            lined_up = {band: place for band, place in followed.items() if not isinstance(place, RoiError)}
            if len(lined_up) > 1:
                found, registered = found | lined_up, set(lined_up)
    return found, registered


def _crop_block(cubes: list[dict[str, Band]], sketch: Sketch | None) -> list[Outcome]:
    return [outcome for cube in cubes for outcome in crop_cube(cube, sketch)]


def crop_frames(samples: pd.DataFrame, pictures: Pictures, sketch: Sketch | None = None) -> Iterator[Outcome]:
    """Yield the outcome of every row of a sample table, cube by cube, using all cores."""
    lights = samples["light"].tolist()
    bands = list(map(Band, range(len(samples)), pictures(samples), samples["path"].tolist(), strict=True))
    groups = samples.groupby(CUBE, sort=False).indices.values()
    cubes = [{lights[row]: bands[row] for row in rows} for rows in groups]
    tasks = [cubes[block] for block in blocks(len(cubes), min(16, 1 + len(cubes) // 64))]
    earlier: dict[tuple[str, bytes] | None, np.ndarray] = {}
    for block in parallel_map(partial(_crop_block, sketch=sketch), tasks, progress="Finding ROIs"):
        for outcome in block:
            crop = outcome.crop
            # A frame copied into another cube must give the same ROI, or no one could tell that it is a copy.
            if isinstance(crop, Crop):
                roi = earlier.setdefault(outcome.frame_id, crop.roi)
                crop = crop if np.array_equal(roi, crop.roi) else crop._replace(roi=roi, registered=False)
            yield outcome._replace(crop=crop)


def none_located(step: str, cause: str, file: str) -> RoiError:
    """Return the error for a set in which every frame failed, from its first failure."""
    return RoiError(step, f"{cause}; no other frame gave an ROI either", file)


def crop_samples(samples: pd.DataFrame, pictures: Pictures) -> tuple[pd.DataFrame, Store, pd.DataFrame]:
    """Return the rows that gave an ROI, their store, and the rows that failed with the step and cause."""
    outcomes = sorted(outcome[:2] for outcome in crop_frames(samples, pictures))
    errors = {row: outcome for row, outcome in outcomes if isinstance(outcome, RoiError)}
    crops = {row: outcome for row, outcome in outcomes if not isinstance(outcome, RoiError)}
    failures = samples.iloc[list(errors)][[*KEY, "path"]].assign(
        step=[error.step for error in errors.values()], cause=[error.cause for error in errors.values()]
    )
    if not crops:
        raise none_located(*failures.iloc[0][["step", "cause", "path"]])
    located = samples.iloc[list(crops)].assign(registered=[crop.registered for crop in crops.values()])
    store = CroppedStore(located, pictures, [crop.roi for crop in crops.values()])
    return located, store, failures.reset_index(drop=True)


def _readable(pictures: list[Picture]) -> Iterator[np.ndarray]:
    """Yield the pictures that can be read; the others are named when their light is read."""
    for read in pictures:
        with suppress(DataError):
            yield read()


def holds_frames(samples: pd.DataFrame, pictures: Pictures) -> bool | None:
    """Tell from a few pictures whether a set shows whole hands rather than ROIs; None if none is readable."""
    some = samples.iloc[np.unique(np.linspace(0, len(samples) - 1, 5).astype(int))]
    votes = [preprocessing.is_frame(picture) for picture in _readable(pictures(some))]
    return 2 * sum(votes) > len(votes) if votes else None


def store_pictures(
    samples: pd.DataFrame, pictures: Pictures, holds: str = "either"
) -> tuple[pd.DataFrame, Store, pd.DataFrame | None]:
    """Return the usable rows of a set of ROIs or frames, their store, and any failures to acquire."""
    if holds == "frames" or (holds == "either" and holds_frames(samples, pictures)):
        return crop_samples(samples, pictures)
    return samples, RoiStore(samples, pictures, any_shape=holds == "rois"), None
