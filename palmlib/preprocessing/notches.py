"""Find the concave bends of a silhouette, any of which may be a finger valley."""

import cv2
import numpy as np

from ..compiled import kernel

_ARMS = (3, 6, 12, 24, 42)
_MAX_CONTOURS, _LEAST_CONTOUR = 16, 20
_MAX_NOTCHES = 120


def trace(mask: np.ndarray) -> list[np.ndarray]:
    """Return a silhouette's longest contours, each of shape (N, 2)."""
    # Holes count too: a peg, a ring or touching fingertips close a gap off from the background.
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    longest = sorted(contours, key=len, reverse=True)[:_MAX_CONTOURS]
    return [contour[:, 0] for contour in longest if len(contour) >= _LEAST_CONTOUR]


def find_notches(contours: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the tips of the deepest bends and the vectors out of them, both as complex x + iy.

    A bend appears once for each scale at which it is sharp; its vector's length tells the scale.
    """
    bends = np.concatenate([np.empty((0, 2), complex), *map(_bends, contours)])
    deepest = bends[np.argsort(-np.abs(bends[:, 1]), kind="stable")[:_MAX_NOTCHES]]
    return deepest[:, 0].copy(), deepest[:, 1].copy()


@kernel()
def _bends(contour: np.ndarray) -> np.ndarray:
    count = len(contour)
    points = contour[:, 0] + 1j * contour[:, 1]
    found = np.empty((count, 2), np.complex128)
    total = 0
    outward, depth = np.empty(count, np.complex128), np.empty(count)
    for arm in _ARMS:
        if count < 4 * arm:
            break
        for i in range(count):
            before, after = points[i - arm] - points[i], points[i + arm - count] - points[i]
            turn = before.conjugate() * after
            outward[i] = (before + after) / 2
            is_sharp_and_concave = turn.imag <= 0 and turn.real > 0.6 * turn.imag
            depth[i] = np.sqrt(outward[i].real ** 2 + outward[i].imag ** 2) if is_sharp_and_concave else 0
        for i in range(count):
            is_peak = depth[i] > 0.45 * arm
            if not is_peak:
                continue
            for j in range(1, arm // 2 + 2):
                is_peak = is_peak and depth[i] > depth[i - j] and depth[i] >= depth[i + j - count]
            if is_peak and total < count:
                found[total, 0], found[total, 1] = points[i], outward[i]
                total += 1
    return found[:total]
