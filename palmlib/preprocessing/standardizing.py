"""Remove an ROI's overall brightness and contrast."""

import numpy as np
from numpy.typing import ArrayLike

from ..compiled import kernel
from ..images import as_rois


def standardize(rois: ArrayLike, *, mean: float = 128.0, deviation: float = 20.0) -> np.ndarray:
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
    _rescale(stack.reshape(-1, stack.shape[1] ** 2), mean, deviation, result.reshape(-1, stack.shape[1] ** 2))
    return result[0] if len(stack) == 1 and np.ndim(rois) == 2 else result


@kernel(fastmath={"reassoc"})
def _rescale(rois: np.ndarray, mean: float, deviation: float, result: np.ndarray) -> None:
    pixels = rois.shape[1]
    for n in range(len(rois)):
        roi = rois[n]
        total = squares = 0.0
        for i in range(pixels):
            total += roi[i]
        centre = total / pixels
        for i in range(pixels):
            squares += (roi[i] - centre) ** 2
        spread = np.sqrt(squares / pixels)
        gain = deviation / spread if spread > 1e-6 else 0.0
        for i in range(pixels):
            result[n, i] = (roi[i] - centre) * gain + mean
