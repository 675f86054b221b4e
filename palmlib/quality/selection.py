"""Choose good training images by a rule that needs no model. The paper does not say how it chose its own."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import InputError
from ..images import as_rois
from ..parallel import blocks, parallel_map
from .haar import haar_responses
from .indices import unevenness
from .model import BLOCK

_MAX_CLIPPED = 0.01


def _measure(rois: np.ndarray) -> np.ndarray:
    clipped = ((rois <= 0) | (rois >= 255)).mean(axis=(1, 2))
    contrast = np.abs(haar_responses(rois)).mean(axis=(1, 2, 3)) / rois.mean(axis=(1, 2)).clip(1)
    return np.stack([clipped, unevenness(rois), contrast])


def choose_good(rois: ArrayLike, palms: ArrayLike, count: int = 120) -> np.ndarray:
    """Return the sorted positions of `count` good ROIs, given (N, 128, 128) ROIs and each one's palm.

    An ROI qualifies if at most 1% of its pixels are clipped and its Qm is no worse than the median. Those
    with the most vein contrast (mean magnitude of the Haar responses, over the mean grey) are taken, but
    no palm gives a second image until every qualifying palm has given one.
    """
    rois, palms = as_rois(rois), np.asarray(palms)
    if palms.shape != (len(rois),):
        raise InputError(f"expected a palm for each of {len(rois)} ROIs, but got shape {palms.shape}")
    if not 0 < count <= len(rois):
        raise InputError(f"cannot choose {count} of {len(rois)} images")
    parts = parallel_map(_measure, [rois[block] for block in blocks(len(rois), BLOCK)], progress="choosing")
    clipped, qm, contrast = np.hstack(list(parts))
    qualified = np.flatnonzero((clipped <= _MAX_CLIPPED) & (qm <= np.median(qm)) & (contrast > 0))
    if len(qualified) < count:
        raise InputError(
            f"cannot choose {count} images: only {len(qualified)} of {len(rois)} are evenly lit and unclipped"
        )
    ranked = qualified[np.argsort(-contrast[qualified], kind="stable")]
    turn = pd.Series(ranked).groupby(palms[ranked]).cumcount().to_numpy()
    return np.sort(ranked[np.argsort(turn, kind="stable")[:count]])
