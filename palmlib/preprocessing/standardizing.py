"""Remove an ROI's overall brightness and contrast."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..compiled import kernel
from ..images import as_rois

MEAN, DEVIATION = 128.0, 20.0


def standardize(rois: ArrayLike, *, mean: float = MEAN, deviation: float = DEVIATION) -> np.ndarray:
    """Give each ROI the same mean and standard deviation, as the illumination paper does.

    Parameters
    ----------
    rois : shape (N, 128, 128) or (128, 128)

    Returns
    -------
    ndarray of float32, shape (N, 128, 128) or (128, 128)
        Not clipped to 0-255. A flat ROI has no contrast to scale and becomes `mean` everywhere.
    """
    stack = as_rois(rois)
    result = np.empty(stack.shape, np.float32)
    _rescale(_flat(stack), _scaling(stack, mean, deviation), _flat(result))
    return result[0] if len(stack) == 1 and np.ndim(rois) == 2 else result


def standard_scaling(rois: ArrayLike) -> np.ndarray:
    """Return the gain and the offset, shape (N, 2), by which `standardize` would change each ROI."""
    return _scaling(as_rois(rois), MEAN, DEVIATION)


def _flat(stack: np.ndarray) -> np.ndarray:
    return stack.reshape(-1, stack.shape[1] ** 2)


def _scaling(stack: np.ndarray, mean: float, deviation: float) -> np.ndarray:
    centre, variance = _moments(_flat(stack), np.int32 if stack.dtype == np.uint8 else np.float64)
    gain = np.divide(deviation, np.sqrt(variance), out=np.zeros(len(stack)), where=variance > 1e-12)
    return np.column_stack([gain, mean - centre * gain])


@kernel(fastmath={"reassoc"})
def _moments(rois: np.ndarray, kind: Any) -> np.ndarray:
    """Return each ROI's mean and variance. The sums are of type `kind`; int32 is exact for bytes."""
    pixels = rois.shape[1]
    moments = np.empty((2, len(rois)))
    for n in range(len(rois)):
        first = kind(rois[n, 0])  # taken from every pixel, so that a flat ROI's sums are exactly zero
        total = squares = kind(0)
        for i in range(pixels):
            change = kind(kind(rois[n, i]) - first)
            total, squares = kind(total + change), kind(squares + change * change)
        moments[0, n] = first + total / pixels
        moments[1, n] = max(0, squares / pixels - (total / pixels) ** 2)
    return moments


@kernel()
def _rescale(rois: np.ndarray, scaling: np.ndarray, result: np.ndarray) -> None:
    for n in range(len(rois)):
        gain, offset = scaling[n]
        for i in range(rois.shape[1]):
            result[n, i] = rois[n, i] * gain + offset
