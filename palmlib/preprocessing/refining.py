"""Settle the key points to a fraction of a pixel, in a view of fixed size and angle."""

import cv2
import numpy as np

from ..errors import RoiError

SPAN = 100
"""Distance between the key points in the views, in pixels."""

P = dict(level=0.45, sigma=1.0, tau=1.5, tilt=35, R=40, n=2, floor=0.3, k=7, lat=0)
_HALF = 22
_GRID = np.add.outer(1j * np.arange(-_HALF, _HALF + 1), np.arange(-_HALF, _HALF + 1))


def view(picture: np.ndarray, origin: complex, step: complex, size: tuple[int, int]) -> np.ndarray:
    """Resample `picture` so that the result's pixel z = x + iy shows the place ``origin + z * step``."""
    matrix = np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _settle(shade: np.ndarray, tip: complex, step: complex, inward: int) -> complex:
    patch = view(shade, tip + _GRID[0, 0] * step, step, _GRID.shape).astype(np.float32)
    patch = cv2.GaussianBlur(patch, (0, 0), P["sigma"])
    ground, _, (x, y), _ = cv2.minMaxLoc(patch[_HALF - 5 : _HALF + 6, _HALF - 8 : _HALF + 3])
    skin = cv2.mean(patch[_HALF - 8 : _HALF + 9, _HALF + 6 : _HALF + 14])[0]
    if skin - ground < 2:
        raise RoiError("valleys", "the gaps between the fingers are too faint")
    walls = np.maximum(
        cv2.dilate(patch, cv2.getStructuringElement(2, (P["k"],) * 2)) - ground, P["floor"] * (skin - ground)
    )
    openness = (2.5 - 2 * (patch - ground) / (P["level"] * walls)).clip(0, 1)
    _, labels = cv2.connectedComponents((openness > 0.25).view(np.uint8))
    if P["lat"] == 0:
        openness *= cv2.dilate((labels == labels[y + _HALF - 5, x + _HALF - 8]).view(np.uint8), None)
    way = np.exp(1j * inward * np.radians(P["tilt"]))
    weights = openness * np.exp(-np.abs(_GRID - P["R"] * way) / P["tau"])
    return tip + step * ((weights * _GRID).sum() / weights.sum() + P["tau"])


def refine(shade: np.ndarray, tips: np.ndarray) -> np.ndarray:
    """Return the two valleys, as complex x + iy, measured on a picture in which the hand is bright."""
    for _ in range(P["n"]):
        step = -1j * (tips[1] - tips[0]) / SPAN
        tips = np.array([_settle(shade, tips[0], step, 1), _settle(shade, tips[1], step, -1)])
    return tips
