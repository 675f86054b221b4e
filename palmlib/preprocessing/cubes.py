"""Cut every band of a cube with one coordinate system."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..images import as_grey
from ..geometry import cut_roi as cut
from .locating import PalmLocation, locate_palm


class CubeRois(NamedTuple):
    rois: dict[str, np.ndarray]
    location: PalmLocation
    motion: dict[str, float]


def extract_cube(frames: Mapping[str, np.ndarray], locate_on: str) -> CubeRois:
    location = locate_palm(frames[locate_on])
    rois = {light: cut(as_grey(frame), location.transform) for light, frame in frames.items()}
    return CubeRois(rois, location, dict.fromkeys(frames, 0.0))
