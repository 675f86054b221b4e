"""Tilt an ROI, real or simulated, under a near light. The tilt is synthetic: the palm is taken as a plane."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..geometry import ROI_SIZE
from .distortions import digitize, one_roi

MAX_TILT = 60


def tilt(roi: ArrayLike, degrees: float, *, distance: float = 3.0, axis: str = "vertical") -> np.ndarray:
    """Return one ROI as it would look if the palm turned about an axis through the ROI's centre.

    The palm is a matt plane, lit by a point source at a pinhole camera whose exposure stays fixed. The
    result is the largest centred square of the foreshortened ROI, enlarged to 128×128 as an extractor
    would do, so no pixel is invented.

    Parameters
    ----------
    roi : array, shape (128, 128)
    degrees
        From -60 to 60. A positive angle turns the right (or bottom) edge away from the camera.
    distance
        From the camera and light to the palm, in ROI widths, at least 1: 3 is 15 cm for a 5 cm ROI.
    axis
        "vertical" or "horizontal", as seen in the picture.

    Returns
    -------
    ndarray, shape (128, 128)
        uint8, unless 0° returns a float ROI untouched.
    """
    if not abs(degrees) <= MAX_TILT:
        raise InputError(f"the tilt must be from -{MAX_TILT}° to {MAX_TILT}°, not {degrees}")
    if not 1 <= distance < np.inf:
        raise InputError(f"distance is in ROI widths and must be finite and at least 1, not {distance}")
    if axis not in ("vertical", "horizontal"):
        raise InputError(f"axis must be 'vertical' or 'horizontal', not {axis!r}")
    image = one_roi(roi)
    if degrees == 0:
        return image.copy()
    if axis == "horizontal":
        return tilt(image.T, degrees, distance=distance).T.copy()

    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    across, along = _points_seen(sine, cosine, distance)
    column, row = ((np.stack([across, along]) + 0.5) * (ROI_SIZE - 1)).astype(np.float32)
    # Lanczos keeps the fine grain that NIQE measures; bilinear sampling would add a blur of its own.
    seen = cv2.remap(image.astype(np.float32), column, row, cv2.INTER_LANCZOS4, None, cv2.BORDER_REFLECT)
    # Irradiance is cos(incidence) / range² = distance · cos(tilt) / range³. The ROI already carries the
    # light of the level palm, so only the ratio to that is applied.
    level_range_squared = distance**2 + across**2 + along**2
    tilted_range_squared = level_range_squared + 2 * distance * across * sine
    return digitize(seen * cosine * (level_range_squared / tilted_range_squared) ** 1.5)


def _points_seen(sine: float, cosine: float, distance: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the point of the palm, in ROI widths from its centre, that each pixel of the result shows."""
    edges = np.array([-0.5, 0.5])
    magnification = distance / (distance + edges * sine)
    left, right = edges * cosine * magnification
    steps = np.linspace(-0.5, 0.5, ROI_SIZE) * min(right - left, magnification.min())
    x, y = np.meshgrid(steps + (left + right) / 2, steps)
    across = x * distance / (distance * cosine - x * sine)
    return across, y * (distance + across * sine) / distance
