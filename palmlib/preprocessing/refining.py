"""Settle the key points to a fraction of a pixel, in a view of fixed size and angle.

The key points' distance and direction come from the inner corners of the two gaps, whose walls belong to the
middle and ring fingers and move least when the hand opens. Their place along that line comes from the gaps'
deepest points, which follow the palm when it swings sideways against the fingers.
"""

import cv2
import numpy as np

from .views import view_around

_SPAN, _HALF = 100, 22  # pixels between the key points, and from a view's centre to its edge
_GRID = np.add.outer(1j * np.arange(-_HALF, _HALF + 1), np.arange(-_HALF, _HALF + 1))
_GAP = np.s_[_HALF - 5 : _HALF + 6, _HALF - 8 : _HALF + 3]
_SKIN = np.s_[_HALF - 8 : _HALF + 9, _HALF + 6 : _HALF + 14]
_WALL_REACH = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_EDGE = 0.45  # height of the gap's edge, from its floor to the top of the nearby wall
_SOFTNESS = 1.5  # pixels over which a place's weight falls by a factor of e
_WIDEST_CORNER = 8  # pixels from a gap's deepest point; further off, the corner is a shadow on the finger


def _moments(target: complex) -> np.ndarray:
    """Return weights w, w x and w y, which favour a gap's pixels nearest to `target`, a point in the palm."""
    weights = np.exp((abs(target) - np.abs(_GRID - target)) / _SOFTNESS)
    return np.stack([weights, weights * _GRID.real, weights * _GRID.imag]).reshape(3, -1)


# By gap, then for its inner corner and its deepest point.
_MOMENTS = np.array([[_moments(40 * np.exp(1j * np.radians(angle))), _moments(200)] for angle in (35, -35)])


def refine(picture: np.ndarray, tips: np.ndarray, sign: int) -> np.ndarray | None:
    """Return the two valleys as complex x + iy, or None if a gap is too faint.

    `sign` is 1 if the hand is brighter than its ground in `picture`, and -1 if it is darker.
    """
    for _ in range(2):
        step = -1j * (tips[1] - tips[0]) / _SPAN
        gaps = [_gap(view_around(picture, tip + _GRID[0, 0] * step, step, _GRID.shape), sign) for tip in tips]
        if gaps[0] is None or gaps[1] is None:
            return None
        total, x, y = np.array([_MOMENTS[0] @ gaps[0].ravel(), _MOMENTS[1] @ gaps[1].ravel()]).T
        corners, deepest = tips + step * ((x + 1j * y) / total + _SOFTNESS)
        inward = corners - deepest
        tips = deepest + inward / np.maximum(np.abs(inward / step) / _WIDEST_CORNER, 1)
    return tips + (deepest - tips).mean()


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
    return openness * cv2.dilate((parts == parts[_GAP][y, x]).view(np.uint8), _NEIGHBOURS)
