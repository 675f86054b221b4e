"""The asymmetric generalised Gaussian distribution (Eqs. 4 and 5), whose one fit serves Qn and Qh."""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .moments import SUMS, sum_sides

AGGD_PARAMETERS = ("shape", "left", "right", "eta")
_SHAPES = np.arange(200, 10_001) / 1000


@cache
def _tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the moment ratios midway between the shapes, and each shape's factors for β and η."""
    first, second, third = (np.array(list(map(math.gamma, (k / _SHAPES).tolist()))) for k in (1, 2, 3))
    ratios = second**2 / (first * third)
    return (ratios[1:] + ratios[:-1]) / 2, np.sqrt(first / third), second / first


def fit_sums(sums: np.ndarray) -> np.ndarray:
    """Turn (..., SUMS) from `sum_sides` into (..., 4) `AGGD_PARAMETERS`; NaN where a side is empty."""
    left_share, right_share, left_squares, right_squares, magnitude = np.moveaxis(sums, -1, 0)
    boundaries, scale_factors, mean_factors = _tables()
    with np.errstate(invalid="ignore"):
        left, right = np.sqrt(left_squares / left_share), np.sqrt(right_squares / right_share)
        skew = left / right
        ratio = magnitude**2 / (left_squares + right_squares)
        ratio *= (skew * skew * skew + 1) * (skew + 1) / (skew**2 + 1) ** 2
    nearest = np.searchsorted(boundaries, ratio)
    left, right = left * scale_factors[nearest], right * scale_factors[nearest]
    fits = np.stack([_SHAPES[nearest], left, right, (right - left) * mean_factors[nearest]], axis=-1)
    fits[np.isnan(ratio)] = np.nan
    return fits


def fit_aggd(values: ArrayLike) -> np.ndarray:
    """Fit an AGGD to the last axis of `values` by matching moments.

    Returns
    -------
    ndarray, shape (..., 4)
        The shape γ (0.2 to 10, in steps of 0.001), the left and right scales β, and the mean η. Zeros
        count on neither side; without both negative and positive values, all four are NaN.

    References
    ----------
    Lasmar, Stitou and Berthoumieu, "Multiscale skewed heavy tailed model for texture analysis", ICIP 2009.
    """
    values = np.ascontiguousarray(values, np.float64)
    if not values.size or not np.isfinite(values).all():
        raise InputError("an AGGD needs at least one value, and none that is NaN or infinite")
    return fit_sums(side_sums(values.reshape(-1, values.shape[-1]))).reshape(*values.shape[:-1], 4)


def side_sums(rows: np.ndarray) -> np.ndarray:
    """Return `sum_sides` of each row of a contiguous float64 array, as (rows, SUMS)."""
    sums = np.empty((len(rows), SUMS))
    for row, row_sums in zip(rows, sums, strict=True):
        sum_sides(row, row_sums)
    return sums


def aggd_density(x: ArrayLike, fit: ArrayLike) -> np.ndarray:
    """Return the density of Eq. 4 at `x`, for the four parameters that `fit_aggd` gives."""
    x = np.asarray(x, np.float64)
    shape, left, right, _ = np.asarray(fit)
    peak = shape / ((left + right) * math.gamma(1 / shape))
    return peak * np.exp(-((np.abs(x) / np.where(x <= 0, left, right)) ** shape))
