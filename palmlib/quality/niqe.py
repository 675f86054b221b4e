"""NIQE, the distance of a picture's local statistics from those of good pictures: the paper's Qn.

References
----------
Mittal, Soundararajan and Bovik, "Making a completely blind image quality analyzer", IEEE Signal Processing
Letters 20(3), 2013. The steps follow the authors' release, and reproduce its scores.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..images import as_grey
from .aggd import fit_sums
from .gaussian import Gaussian
from .moments import halve_transposed, normalize, patch_sums

NIQE_FEATURES = 36
PATCH = 16
_SHARP_SHARE = 0.75


def patch_features(images: Iterable[np.ndarray], patch: int = PATCH) -> np.ndarray:
    """Return (images, patches, 36) for pictures of one size in whole patches; NaN where a fit fails."""
    sums = []
    for image in images:
        full = np.ascontiguousarray(image, np.float64)
        half = halve_transposed(halve_transposed(full))
        sums.append([patch_sums(normalize(full)[0], patch), patch_sums(normalize(half)[0], patch // 2)])
    fits = fit_sums(np.array(sums)).swapaxes(1, 2)  # image, patch, scale, series, parameter
    values, products = fits[..., 0, :], fits[..., 1:, [0, 3, 1, 2]]
    features = [values[..., :1], (values[..., 1:2] + values[..., 2:3]) / 2]
    features.append(products.reshape(*fits.shape[:3], -1))
    return np.concatenate(features, axis=-1).reshape(*fits.shape[:2], NIQE_FEATURES)


def patch_means(images: np.ndarray) -> np.ndarray:
    """Return the mean of each 16×16 patch of (N, height, width) pictures, as (N, patches)."""
    count, height, width = images.shape
    strips = images.reshape(count, height // PATCH, PATCH, width).sum(axis=2, dtype=np.float64)
    return strips.reshape(count, -1, PATCH).sum(axis=2) / PATCH**2


def sharp_patch_features(rois: np.ndarray) -> np.ndarray:
    """Return (patches, 36) for training: the patches nearly as sharp as the sharpest of their ROI."""
    sharpness = patch_means(np.array([normalize(roi.astype(np.float64))[1] for roi in rois]))
    features = patch_features(rois)[sharpness > _SHARP_SHARE * sharpness.max(axis=1, keepdims=True)]
    return features[np.isfinite(features).all(axis=1)]


def niqe_distances(features: np.ndarray, model: Gaussian) -> np.ndarray:
    """Score (images, patches, 36) features; infinity for a picture with fewer than two fitted patches."""
    fitted = np.isfinite(features).all(axis=2, keepdims=True)
    counts = fitted.sum(axis=1, keepdims=True)
    means = np.where(fitted, features, 0).sum(axis=1, keepdims=True) / counts.clip(1)
    centred = np.where(fitted, features - means, 0)
    pooled = (centred.mT @ centred / (counts - 1).clip(1) + model.covariance) / 2
    difference = means - model.mean
    # The model's covariance is positive definite, so solving equals the release's pseudo-inverse.
    squared = (difference @ np.linalg.solve(pooled, difference.mT)).ravel()
    return np.where(counts.ravel() >= 2, np.sqrt(squared), np.inf)


def niqe_score(image: ArrayLike, model: Gaussian, *, patch: int = PATCH) -> float:
    """Return the NIQE of one picture of any size; lower is better.

    Parameters
    ----------
    image : array, shape (height, width) or (height, width, 3)
        It is cropped at the top left to whole patches.
    model
        ``QualityModel.niqe``, or the mean and covariance of the authors' release with ``patch=96``.
    patch
        The side of the patches on which `model` was trained.
    """
    grey = as_grey(image)
    if patch < 8 or patch % 2:
        raise InputError(f"patch must be even and at least 8, not {patch}")
    rows, columns = grey.shape[0] // patch, grey.shape[1] // patch
    if rows * columns < 2:
        size = f"{grey.shape[1]}×{grey.shape[0]}"
        raise InputError(f"a {size} picture is too small: NIQE needs at least two {patch}×{patch} patches")
    return float(niqe_distances(patch_features([grey[: rows * patch, : columns * patch]], patch), model)[0])
