"""The four indices of Wang et al., Eqs. 1-8. Lower is better for each."""

import math
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import InputError
from ..images import as_rois
from ..parallel import blocks, parallel_map
from .haar import haar_features
from .model import BLOCK, QualityModel
from .niqe import niqe_distances, patch_features, patch_means

INDICES = ("qm", "qn", "qh", "q")


def unevenness(rois: np.ndarray) -> np.ndarray:
    """Return Qm (Eqs. 1 and 2) of (N, 128, 128) ROIs; 1, the worst, for a black one."""
    means = patch_means(rois)
    overall = means.mean(axis=1)
    return np.divide(np.ptp(means, axis=1), overall, out=np.ones(len(rois)), where=overall > 0).clip(max=1)


def _score_block(rois: np.ndarray, model: QualityModel) -> np.ndarray:
    qn = niqe_distances(patch_features(rois), model.niqe)
    return np.stack([unevenness(rois), qn, model.haar.mahalanobis(haar_features(rois))])


def quality_indices(
    rois: ArrayLike,
    *,
    model: QualityModel | None = None,
    alpha: float | None = None,
    beta: float | None = None,
) -> pd.DataFrame:
    """Return the paper's indices for each ROI. To accept or reject an image, use `assess` instead.

    Parameters
    ----------
    rois : array, shape (N, 128, 128) or (128, 128)
        As captured: standardising changes Qm.
    model
        What good images look like; `QualityModel.default` if not given.
    alpha, beta
        The weights of Qn and Qh. They add up to 1, so giving either is enough; both are 0.5 by default.

    Returns
    -------
    DataFrame, a row an ROI
        ``qm`` (uneven light, 0 to 1), ``qn`` (NIQE), ``qh`` (Haar statistics) and
        ``q = qm * (alpha * qn + beta * qh)``. Lower is better. Where a picture is too flat for Qn or Qh
        to be fitted, that index and Q are infinite.

    References
    ----------
    Wang, Sun, Dong, Zhu, Zheng and Zeng, "Quality Assessment of Palm Vein Image Using Natural Scene
    Statistics".

    Examples
    --------
    >>> quality_indices(np.full((128, 128), 90))
        qm   qn   qh    q
    0  0.0  inf  inf  inf
    """
    if alpha is None:
        alpha = 0.5 if beta is None else 1 - beta
    if beta is None:
        beta = 1 - alpha
    if not (0 <= alpha <= 1 and math.isclose(alpha + beta, 1)):
        raise InputError(f"alpha and beta must lie from 0 to 1 and add up to 1, not {alpha:g} and {beta:g}")
    if not isinstance(model, QualityModel | None):
        raise InputError(f"model must be a QualityModel, not {type(model).__name__}: see QualityModel.load")
    rois = as_rois(rois)
    score = partial(_score_block, model=model or QualityModel.default())
    parts = parallel_map(score, [rois[block] for block in blocks(len(rois), BLOCK)], progress="quality")
    qm, qn, qh = np.hstack([np.empty((3, 0)), *parts])
    with np.errstate(invalid="ignore"):
        q = np.where(np.isfinite(qn + qh), qm * (alpha * qn + beta * qh), np.inf)
    return pd.DataFrame(dict(zip(INDICES, (qm, qn, qh, q), strict=True)))
