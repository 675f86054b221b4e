"""Settle the key points to a fraction of a pixel, in a view of fixed size and angle."""

import cv2
import numpy as np

from ..errors import RoiError

SPAN = 100
"""Distance between the key points in the views, in pixels."""

P = dict(level=0.5, sigma=1.0, width=2.0, tail=6, soft=0.5, edge=1, turn=0.5)
_HALF = 28


def view(picture: np.ndarray, origin: complex, step: complex, size: tuple[int, int]) -> np.ndarray:
    """Resample `picture` so that the result's pixel z = x + iy shows the place ``origin + z * step``."""
    matrix = np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _settle(shade: np.ndarray, tip: complex, step: complex) -> tuple[complex, float]:
    """Return the end of the gap that comes from the left of a view around `tip`, and the gap's contrast."""
    origin = tip - _HALF * (1 + 1j) * step
    patch = view(shade, origin, step, (2 * _HALF + 1, 2 * _HALF + 1)).astype(np.float32)
    patch = cv2.GaussianBlur(patch, (0, 0), P["sigma"])
    ground, _, (x, y), _ = cv2.minMaxLoc(patch[_HALF - 5 : _HALF + 6, _HALF - 12 : _HALF + 1])
    skin = cv2.mean(patch[_HALF - 8 : _HALF + 9, _HALF + 6 : _HALF + 14])[0]
    if skin - ground < 2:
        raise RoiError("valleys", "the gaps between the fingers are too faint")
    near = patch[_HALF - 10 : _HALF + 11, _HALF - 14 : _HALF + 8]
    edges = cv2.Sobel(near, -1, 1, 0) ** 2 + cv2.Sobel(near, -1, 0, 1) ** 2
    edge_grey = float((edges * near).sum() / edges.sum())
    level = (edge_grey - ground) * 2 * P["level"] if P["edge"] else (skin - ground) * P["level"]
    openness = ((1 - (patch - ground) / level) / P["soft"] + 0.5).clip(0, 1)
    _, labels = cv2.connectedComponents((openness > 0.5).view(np.uint8))
    gap = (labels == labels[y + _HALF - 5, x + _HALF - 12]).view(np.uint8)
    openness *= cv2.dilate(gap, np.ones((5, 5), np.uint8))
    widths = openness.sum(axis=0)
    least = min(P["width"], widths.max() / 2)
    last = np.flatnonzero(widths >= least)[-1]
    if last == 2 * _HALF:
        return origin + step * (last + 1j * openness[:, -1].argmax()), skin - ground
    end = last + (widths[last] - least) / (widths[last] - widths[last + 1])
    weights = openness @ (1 - np.abs(np.arange(len(widths)) - end) / P["tail"]).clip(0)
    return origin + step * (end + 1j * (weights @ np.arange(len(weights))) / weights.sum()), skin - ground


def refine(shade: np.ndarray, tips: np.ndarray) -> np.ndarray:
    """Return the two valleys, as complex x + iy, measured on a picture in which the hand is bright."""
    for _ in range(3):
        step = -1j * (tips[1] - tips[0]) / SPAN
        turns = np.exp(1j * P["turn"] * np.array([0.2, -0.2]))
        settled = np.array([_settle(shade, tip, step * turn)[0] for tip, turn in zip(tips, turns, strict=True)])
        moved, tips = np.abs(settled - tips).max() / abs(step), settled
        if moved < 0.5:
            break
    return tips
