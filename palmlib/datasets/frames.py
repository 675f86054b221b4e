"""Cut the ROIs of a set of whole frames, cube by cube, and keep account of the failures."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from .. import preprocessing
from ..errors import DataError, RoiError
from ..lights import locating_light
from ..parallel import blocks, parallel_map
from .samples import CUBE, KEY
from .stores import CroppedStore, Picture, Pictures, RoiStore, Store

if TYPE_CHECKING:
    from ..preprocessing import PalmLocation


class Crop(NamedTuple):
    """The ROI of one frame, where it lay, and whether it lines up with the rest of its cube."""

    roi: np.ndarray
    location: "PalmLocation"
    registered: bool


def crop_cube(pictures: Mapping[str, Picture]) -> dict[str, Crop | RoiError]:
    """Return for each light of a cube its crop, or the reason why there is none."""
    outcomes: dict[str, Crop | RoiError] = {}
    frames = {}
    for light, read in pictures.items():
        try:
            frames[light] = read()
        except DataError as error:
            outcomes[light] = RoiError("read", str(error.__cause__ or error))
    if len(frames) > 1:
        with suppress(RoiError):
            cube = preprocessing.extract_cube(frames, locating_light(frames))
            return outcomes | {light: Crop(cube.rois[light], cube.location, True) for light in frames}
    # Bands that cannot be registered, as when the hand was placed anew for each, still count alone.
    for light, frame in frames.items():
        try:
            alone = preprocessing.extract_cube({light: frame}, light)
            outcomes[light] = Crop(alone.rois[light], alone.location, len(frames) == 1)
        except RoiError as error:
            outcomes[light] = error
    return outcomes


def cubes_of(samples: pd.DataFrame, pictures: Pictures) -> list[dict[str, tuple[int, Picture]]]:
    """Group a sample table by cube: for each, a light's row position and picture."""
    lights, readers = samples["light"].tolist(), pictures(samples)
    groups = samples.groupby(CUBE, sort=False).indices.values()
    return [{lights[row]: (int(row), readers[row]) for row in rows} for rows in groups]


def _crop_block(cubes: list[dict[str, tuple[int, Picture]]]) -> dict[int, tuple[np.ndarray, bool] | RoiError]:
    return {
        cube[light][0]: crop if isinstance(crop, RoiError) else (crop.roi, crop.registered)
        for cube in cubes
        for light, crop in crop_cube({light: read for light, (_, read) in cube.items()}).items()
    }


def crop_samples(samples: pd.DataFrame, pictures: Pictures) -> tuple[pd.DataFrame, Store, pd.DataFrame]:
    """Return the rows that gave an ROI, their store, and the rows that failed with the step and cause."""
    cubes = cubes_of(samples, pictures)
    tasks = [cubes[block] for block in blocks(len(cubes), 16)]
    done = parallel_map(_crop_block, tasks, progress="Finding ROIs")
    outcomes = sorted((item for block in done for item in block.items()), key=lambda item: item[0])
    errors = {row: outcome for row, outcome in outcomes if isinstance(outcome, RoiError)}
    crops = {row: outcome for row, outcome in outcomes if not isinstance(outcome, RoiError)}
    failures = samples.iloc[list(errors)][[*KEY, "path"]].assign(
        step=[error.step for error in errors.values()], cause=[error.cause for error in errors.values()]
    )
    if not crops:
        first = failures.iloc[0]
        raise RoiError(first["step"], f"{first['cause']}; no other frame gave an ROI either", first["path"])
    located = samples.iloc[list(crops)].assign(registered=[registered for _, registered in crops.values()])
    store = CroppedStore(located, pictures, [roi for roi, _ in crops.values()])
    return located, store, failures.reset_index(drop=True)


def _readable(pictures: list[Picture]) -> Iterator[np.ndarray]:
    """Yield the pictures that can be read; the others are named when their light is read."""
    for read in pictures:
        with suppress(DataError):
            yield read()


def holds_frames(samples: pd.DataFrame, pictures: Pictures) -> bool:
    """Tell from a few pictures whether a set shows whole hands rather than ROIs."""
    some = samples.iloc[np.unique(np.linspace(0, len(samples) - 1, 5).astype(int))]
    votes = [preprocessing.is_frame(picture) for picture in _readable(pictures(some))]
    return 2 * sum(votes) > len(votes)


def store_pictures(
    samples: pd.DataFrame, pictures: Pictures, holds: str = "either"
) -> tuple[pd.DataFrame, Store, pd.DataFrame | None]:
    """Return the usable rows of a set of ROIs or frames, their store, and any failures to acquire."""
    if holds == "frames" or (holds == "either" and holds_frames(samples, pictures)):
        return crop_samples(samples, pictures)
    return samples, RoiStore(samples, pictures, any_shape=holds == "rois"), None
