"""Predict how well an ROI will match, in the sense of ISO/IEC 29794-1, and decide whether to accept it."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..images import as_rois
from ..parallel import blocks, parallel_map
from .acceptance import NO_PALM, reasons
from .utility_features import measure
from .utility_model import UtilityModel, logistic

# Utility is 50 at about the genuine distance that one good pair in twenty exceeds.
_MIDPOINT, _SPREAD = 0.34, 0.035
_BLOCK = 256


def utility_scores(rois: ArrayLike, *, model: UtilityModel | None = None) -> pd.DataFrame:
    """Return the ``utility``, ``accept`` and ``reason`` of `assess` alone, without the paper's indices."""
    rois = as_rois(rois)
    tasks = [rois[block] for block in blocks(len(rois), _BLOCK)] or [rois]
    parts = parallel_map(partial(_score, model=model or UtilityModel.default()), tasks, progress="utility")
    utility, reason = map(np.concatenate, zip(*parts, strict=True))
    return pd.DataFrame({"utility": utility, "accept": reason == "", "reason": reason})


def _score(rois: np.ndarray, model: UtilityModel) -> tuple[np.ndarray, np.ndarray]:
    features, layouts = measure(rois)
    inputs = model.inputs(features, layouts)
    chances, damage = model.chances(inputs), model.damage(inputs)
    utility = 100 * logistic((_MIDPOINT - model.sound_distance(inputs) - damage) / _SPREAD)
    utility *= np.minimum(2 * (1 - chances[:, NO_PALM]), 1)
    reason = reasons(features, chances, damage)
    return np.where(reason == "", utility, utility / 2), reason
