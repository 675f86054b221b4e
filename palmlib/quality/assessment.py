"""Every quality score of an ROI in one table."""

import pandas as pd
from numpy.typing import ArrayLike

from ..images import as_rois
from .indices import quality_indices
from .model import QualityModel
from .utility import utility_scores


def assess(
    rois: ArrayLike,
    *,
    model: QualityModel | None = None,
    alpha: float | None = None,
    beta: float | None = None,
) -> pd.DataFrame:
    """Score vein or print ROIs, and accept or reject each. No score depends on the other ROIs in the call.

    Parameters
    ----------
    rois : array, shape (N, 128, 128) or (128, 128), or a list of pictures
        As captured, on the 0-255 scale. Other square sizes from 32×32 up are resized.
    model, alpha, beta
        As for `quality_indices`. They bear on ``qn``, ``qh`` and ``q`` only.

    Returns
    -------
    DataFrame, a row an ROI
        ``qm``, ``qn``, ``qh``, ``q``: the vein-quality paper's indices; lower is better, and infinite where
        a picture is too flat to fit. ``utility``: how well the ROI is expected to match, from 0 to 100;
        higher is better. ``accept``: whether it is fit to keep. ``reason``: "" if so, and otherwise the
        cause and what to change.

    Examples
    --------
    >>> import numpy as np
    >>> assess(np.zeros((128, 128)))["reason"].item()
    'too dark: add light or lengthen the exposure'
    """
    rois = as_rois(rois)
    return quality_indices(rois, model=model, alpha=alpha, beta=beta).join(utility_scores(rois))
