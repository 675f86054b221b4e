"""Look at a frame from the hand's point of view. Places are complex numbers x + iy."""

import cv2
import numpy as np


def as_points(places: np.ndarray) -> np.ndarray:
    """Return complex places as rows of (x, y)."""
    return np.column_stack([places.real, places.imag])


def shrink(picture: np.ndarray, zoom: float) -> np.ndarray:
    """Reduce a picture without aliasing, so that a point p goes to ``(p + 0.5) * zoom - 0.5``."""
    while zoom <= 0.5:
        picture, zoom = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), zoom * 2
    if zoom == 1:
        return picture
    return cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)


def view_around(picture: np.ndarray, origin: complex, step: complex, size: tuple[int, int]) -> np.ndarray:
    """Resample `picture` so that the result's pixel z shows the mean around ``origin + z * step``."""
    fineness = min(int(np.ceil(abs(step) - 0.2)), 6) or 1
    step /= fineness
    origin -= step * (1 + 1j) * (fineness - 1) / 2
    matrix = np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine_size = size[0] * fineness, size[1] * fineness
    fine = cv2.warpAffine(picture, matrix, fine_size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(fine, size, interpolation=cv2.INTER_AREA)
