"""Every quality score of an ROI in one table."""

import pandas as pd
from numpy.typing import ArrayLike

from ..images import as_rois
from .utility import utility_scores


def assess(rois: ArrayLike) -> pd.DataFrame:
    """Score ROIs, a row each."""
    return utility_scores(as_rois(rois))
