"""From a picture of a hand to a standardised ROI."""

from .cubes import CubeRois, extract_cube, follow_bands
from .locating import PalmLocation, extract_roi, is_frame, locate_in_grey, locate_palm
from .standardizing import standardize

__all__ = [
    "CubeRois",
    "PalmLocation",
    "extract_cube",
    "extract_roi",
    "follow_bands",
    "is_frame",
    "locate_in_grey",
    "locate_palm",
    "standardize",
]
