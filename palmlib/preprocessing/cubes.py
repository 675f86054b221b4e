"""Cut every band of a cube with one coordinate system."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, RoiError
from ..geometry import cut_roi
from ..images import as_grey
from ..lights import locating_light
from .locating import PalmLocation, locate_palm, require_in_view
from .registering import Tracker

_STILL = 0.7  # ROI pixels; a smaller motion cannot be told from the way that bands differ


class CubeRois(NamedTuple):
    """The ROIs of one placing of a hand, which line up pixel for pixel.

    Attributes
    ----------
    rois : dict
        The (128, 128) ROI of each light.
    location : PalmLocation
        Where the palm lies in the band in which it was located.
    motion : dict
        For each light, how far the ROI's corners had moved from there, at most, in pixels of the ROI.
    """

    rois: dict[str, np.ndarray]
    location: PalmLocation
    motion: dict[str, float]


def extract_cube(frames: Mapping[str, ArrayLike], locate_on: str | None = None) -> CubeRois:
    """Locate the palm in one band, and cut the same skin from every band.

    Parameters
    ----------
    frames
        The whole frame of each light, all from one placing of the hand before one camera.
    locate_on
        The light in which to find the hand: by default blue as in the paper, or the nearest to it.

    Raises
    ------
    RoiError
        As `extract_roi` does, and at the step "register" if a band does not line up with the others.
    """
    if not frames or (locate_on is not None and locate_on not in frames):
        raise InputError(f"the cube has no light {locate_on or 'at all'}; it has {list(frames)}")
    locate_on = locate_on or locating_light(frames)
    location = locate_palm(frames[locate_on])
    greys = {light: as_grey(frame) for light, frame in frames.items()}
    cube = CubeRois({}, location, {})
    for light, found in follow_bands(greys, locate_on, location).items():
        if isinstance(found, RoiError):
            raise found
        cube.rois[light] = cut_roi(greys[light], found.transform)
        cube.motion[light] = _motion(location, found)
    return cube


def follow_bands(
    greys: Mapping[str, np.ndarray], located_on: str, location: PalmLocation
) -> dict[str, PalmLocation | RoiError]:
    """Return where the palm of one band lies in each band, or why that band cannot be registered."""
    found: dict[str, PalmLocation | RoiError] = dict.fromkeys(greys, location)
    if len(greys) == 1:
        return found
    tracker = Tracker(greys[located_on], location.key_points)
    for light in greys.keys() - {located_on}:
        try:
            moved = location.moved_to(tracker.follow(greys[light]))
            band = moved if _motion(location, moved) > _STILL else location
            found[light] = require_in_view(band, greys[light].shape)
        except RoiError as error:
            cause = f"the {light} band does not line up with the {located_on} band: {error.cause}"
            found[light] = RoiError("register", cause)
    return found


def _motion(location: PalmLocation, moved: PalmLocation) -> float:
    shifts = moved.corners - location.corners
    return float(np.hypot(*shifts.T).max() / np.hypot(*location.transform[:, 0]))
