"""Drawing on the flattened hand.

Hand coordinates are millimetres: x runs from the root of the fingers to the wrist, and y from the thumb's
side to the little finger's. A stroke is an array of (x, y, half-width, strength) rows. What is drawn at a
point does not depend on the canvas, so an ROI needs only a small one.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from palmlib.compiled import kernel

RESOLUTION = 3
"""Canvas pixels to the millimetre."""


@dataclass(frozen=True)
class Canvas:
    """A rectangle of the hand, in whole millimetres."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def shape(self) -> tuple[int, int]:
        return (self.bottom - self.top) * RESOLUTION, (self.right - self.left) * RESOLUTION

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """Return the canvas pixels (x, y) of points of the hand."""
        return (points - (self.left, self.top)) * RESOLUTION

    def axes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the x of each column, shape (1, W), and the y of each row, shape (H, 1)."""
        y, x = (np.arange(n, dtype=np.float32) / RESOLUTION for n in self.shape)
        return x[None] + self.left, y[:, None] + self.top

    def draw(self, *groups: np.ndarray) -> np.ndarray:
        """Return a float32 picture of groups of strokes, each of shape (strokes, points, 4)."""
        picture = np.zeros(self.shape, np.float32)
        for strokes in groups:
            scaled = (strokes - (self.left, self.top, 0, 0)) * (RESOLUTION, RESOLUTION, RESOLUTION, 1)
            _draw(picture, np.ascontiguousarray(scaled))
        return picture

    def fill(self, outline: np.ndarray) -> np.ndarray:
        """Return a uint8 mask of the inside of an outline."""
        corners = np.rint(self.pixels(outline) * 16).astype(np.int32)
        return cv2.fillPoly(np.zeros(self.shape, np.uint8), [corners], 1, shift=4)

    def noise(self, rng: np.random.Generator, grain: float) -> np.ndarray:
        """Return smooth noise of about unit variance whose blobs are `grain` millimetres across."""
        step = grain * RESOLUTION
        rows, columns = (int(n / step) + 2 for n in WHOLE_HAND.shape)
        knots = rng.random((rows, columns), np.float32)
        x, y = WHOLE_HAND.pixels(np.array([self.left, self.top]))
        to_knots = np.array([[1, 0, x], [0, 1, y]]) / step
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        field = cv2.warpAffine(knots, to_knots, self.shape[::-1], flags=flags, borderMode=cv2.BORDER_REFLECT)
        return (field - 0.5) * 4


WHOLE_HAND = Canvas(-96, -102, 144, 78)


def blur(picture: np.ndarray, sigma: float) -> np.ndarray:
    """Return a canvas picture under a Gaussian blur of `sigma` millimetres."""
    size = 2 * int(3 * sigma * RESOLUTION + 0.5) + 1
    return cv2.GaussianBlur(picture, (size, size), sigma * RESOLUTION, borderType=cv2.BORDER_REPLICATE)


def spline(knots: np.ndarray, points: int) -> np.ndarray:
    """Return `points` points of the Catmull-Rom curve through knots of shape (..., K, D)."""
    return _spline_weights(knots.shape[-2], points) @ knots


def heading(angle: np.ndarray | float) -> np.ndarray:
    """Return the unit vectors (x, y) at angles in radians."""
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


def stroke(path: np.ndarray, half_width: np.ndarray | float, strength: np.ndarray | float) -> np.ndarray:
    """Return strokes along paths of shape (..., points, 2)."""
    return np.stack(np.broadcast_arrays(path[..., 0], path[..., 1], half_width, strength), axis=-1)


@cache
def _spline_weights(knots: int, points: int) -> np.ndarray:
    position = np.linspace(0, knots - 1, points)
    span = np.minimum(position.astype(int), knots - 2)
    t = (position - span)[:, None]
    value = np.eye(knots)
    slope = np.gradient(value, axis=0)
    return (1 - t) ** 2 * ((1 + 2 * t) * value[span] + t * slope[span]) + t**2 * (
        (3 - 2 * t) * value[span + 1] + (t - 1) * slope[span + 1]
    )


@kernel()
def _draw(picture: np.ndarray, strokes: np.ndarray) -> None:
    rows, columns = picture.shape
    for s in range(strokes.shape[0]):
        for p in range(strokes.shape[1] - 1):
            a, b = strokes[s, p], strokes[s, p + 1]
            dx, dy = b[0] - a[0], b[1] - a[1]
            per_length = 1 / (dx * dx + dy * dy + 1e-9)
            # The bell (1 - r²)³ falls to half at 0.454 of its reach.
            reach = (a[2] + b[2]) / 2 / 0.454
            per_reach = 1 / (reach * reach)
            left, right = int(min(a[0], b[0]) - reach), int(max(a[0], b[0]) + reach) + 1
            top, bottom = int(min(a[1], b[1]) - reach), int(max(a[1], b[1]) + reach) + 1
            for y in range(max(top, 0), min(bottom, rows)):
                for x in range(max(left, 0), min(right, columns)):
                    t = min(max(((x - a[0]) * dx + (y - a[1]) * dy) * per_length, 0.0), 1.0)
                    u, v = x - a[0] - t * dx, y - a[1] - t * dy
                    bell = max(1 - (u * u + v * v) * per_reach, 0.0)
                    picture[y, x] = max(picture[y, x], (a[3] + t * (b[3] - a[3])) * bell * bell * bell)
