"""The Haar-like features behind Qh (Eq. 3): how much darker a vein-wide band is than its two sides."""

import numpy as np
from numpy.typing import ArrayLike

from ..images import as_rois
from .aggd import fit_sums, side_sums
from .moments import band_responses

HAAR_ANGLES = (0, 45, 90, 135)
HAAR_FEATURES = 16
_WINDOW = 12
_VEIN_WIDTH = 6


def haar_windows() -> np.ndarray:
    """Return the four windows as (4, 12, 12) booleans, true within 3 pixels of a line through the centre."""
    down, right = np.indices((_WINDOW, _WINDOW)) - (_WINDOW - 1) / 2
    angles = np.radians(HAAR_ANGLES)[:, None, None]
    return np.abs(down * np.cos(angles) + right * np.sin(angles)) < _VEIN_WIDTH / 2


_STARTS = haar_windows().argmax(axis=2)
_BANDS = np.stack([_STARTS, _STARTS + haar_windows().sum(axis=2)], axis=2)


def _responses(roi: np.ndarray) -> np.ndarray:
    return band_responses(roi.astype(np.float64), _BANDS)


def haar_responses(rois: ArrayLike) -> np.ndarray:
    """Return Eq. 3 at every place of each window, as (N, 4, 117, 117); positive on a dark line."""
    return np.array([_responses(roi) for roi in as_rois(rois)])


def haar_features(rois: ArrayLike) -> np.ndarray:
    """Return (N, 16): γ, β left, β right and η of each window's responses; NaN where a fit fails."""
    sums = [side_sums(_responses(roi).reshape(len(HAAR_ANGLES), -1)) for roi in as_rois(rois)]
    return fit_sums(np.array(sums)).reshape(-1, HAAR_FEATURES) if sums else np.empty((0, HAAR_FEATURES))
