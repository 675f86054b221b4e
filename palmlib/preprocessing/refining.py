"""Settle the key points to a fraction of a pixel, in a view of fixed size and angle.

A key point is the end of its gap, taken a little towards the middle of the hand: that wall of the gap
belongs to the middle or ring finger, which move least when the hand opens.
"""

import cv2
import numpy as np

from .views import view_around

_SPAN, _HALF = 100, 22  # pixels between the key points, and from a view's centre to its edge
_GRID = np.add.outer(1j * np.arange(-_HALF, _HALF + 1), np.arange(-_HALF, _HALF + 1))
_GAP = np.s_[_HALF - 5 : _HALF + 6, _HALF - 8 : _HALF + 3]
_SKIN = np.s_[_HALF - 8 : _HALF + 9, _HALF + 6 : _HALF + 14]
_WALL_REACH = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
_EDGE = 0.45  # height of the gap's edge, from its floor to the top of the nearby wall
_SOFTNESS = 1.5  # pixels over which a place's weight falls by a factor of e

# Each gap's pixels are weighed by their nearness to a point in the palm, so the gap's end dominates the mean.
_TARGETS = 40 * np.exp(1j * np.radians([35, -35]))
_WEIGHTS = np.exp(-np.abs(_GRID - _TARGETS[:, None, None]) / _SOFTNESS).reshape(2, -1, 1)
_MOMENTS = _WEIGHTS * np.column_stack([np.ones(_GRID.size), _GRID.real.ravel(), _GRID.imag.ravel()])


def refine(picture: np.ndarray, tips: np.ndarray, sign: int) -> np.ndarray | None:
    """Return the two valleys as complex x + iy, or None if a gap is too faint.

    `sign` is 1 if the hand is brighter than its ground in `picture`, and -1 if it is darker.
    """
    for _ in range(2):
        step = -1j * (tips[1] - tips[0]) / _SPAN
        gaps = [_gap(view_around(picture, tip + _GRID[0, 0] * step, step, _GRID.shape), sign) for tip in tips]
        if gaps[0] is None or gaps[1] is None:
            return None
        total, x, y = np.array([gaps[0].ravel() @ _MOMENTS[0], gaps[1].ravel() @ _MOMENTS[1]]).T
        tips = tips + step * ((x + 1j * y) / total + _SOFTNESS)
    return tips


def _gap(view: np.ndarray, sign: int) -> np.ndarray | None:
    """Return how much each pixel belongs to the gap that ends at the view's centre, from 0 to 1."""
    patch = cv2.GaussianBlur(view * np.float32(sign), (7, 7), 1.0)
    ground, _, (x, y), _ = cv2.minMaxLoc(patch[_GAP])
    patch -= ground
    skin = cv2.mean(patch[_SKIN])[0]
    if skin < 2:
        return None
    # Against the nearby walls, so that the edge does not move with the shading of the fingers.
    walls = np.maximum(cv2.dilate(patch, _WALL_REACH), 0.3 * skin)
    openness = np.minimum(np.maximum(2.5 - 2 / _EDGE * patch / walls, 0), 1)
    _, parts = cv2.connectedComponents((openness > 0.25).view(np.uint8))
    return openness * cv2.dilate((parts == parts[_GAP][y, x]).view(np.uint8), None)
