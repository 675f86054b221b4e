"""Predict how well an ROI will match, and decide whether to accept it."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..images import as_rois
from .utility_features import FEATURES, measure


def utility_scores(rois: ArrayLike) -> pd.DataFrame:
    """Return ``utility``, ``accept`` and ``reason``, a row an ROI."""
    m = dict(zip(FEATURES, measure(as_rois(rois)).T, strict=True))
    gaussian = np.maximum.reduce([m["sparsity0"], m["sparsity1"], m["sparsity2"]]) < 1.275
    faults = {
        "too dark: add light or lengthen the exposure": (m["level"] < 4.5) | (m["black"] > 0.5),
        "saturated: dim the light or shorten the exposure": m["white"] > 0.3,
        "blurred: refocus, and hold the hand still": m["energy3"] - m["energy2"] > 1.15,
        "no palm texture: place an open palm in view": gaussian
        | (m["energy3"] < 0)
        | (m["streakiness2"] > 0.9)
        | (m["energy3"] - m["energy0"] < -3.5),
        "covered: clear the view of the palm": m["blank"] > 0.2,
    }
    reason = np.select(list(faults.values()), list(faults), "")
    utility = 100 / (1 + np.exp(-m["dark_lines2"] - m["coherence2"])) * (reason == "")
    return pd.DataFrame({"utility": utility, "accept": reason == "", "reason": reason})
