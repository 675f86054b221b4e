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

_INVISIBLE = 2e-4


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
            _draw(picture, np.ascontiguousarray(scaled, np.float32))
        return picture

    def fill(self, outline: np.ndarray) -> np.ndarray:
        """Return the share of each pixel that lies inside an outline, as float32."""
        fine = 4
        corners = np.rint((self.pixels(outline) + 0.5) * fine - 0.5).astype(np.int32)
        mask = cv2.fillPoly(np.zeros(np.multiply(self.shape, fine), np.uint8), [corners], 255)
        return cv2.resize(mask, self.shape[::-1], interpolation=cv2.INTER_AREA) / np.float32(255)

    def noise(self, rng: np.random.Generator, grain: float) -> np.ndarray:
        """Return smooth noise of about unit variance whose blobs are `grain` millimetres across."""
        step = max(round(grain * RESOLUTION), 1)
        knots = rng.random([n // step + 6 for n in WHOLE_HAND.shape], np.float32)
        x, y = WHOLE_HAND.pixels(np.array([self.left, self.top]))
        rows, columns = self.shape
        near = knots[y // step : (y + rows) // step + 5, x // step : (x + columns) // step + 5]
        field = cv2.resize(near, None, fx=step, fy=step, interpolation=cv2.INTER_CUBIC)
        field = field[2 * step + y % step :, 2 * step + x % step :][:rows, :columns]
        return (field - 0.5) * 4


WHOLE_HAND = Canvas(-96, -108, 144, 78)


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
    zero, one = np.float32(0), np.float32(1)
    for s in range(strokes.shape[0]):
        for p in range(strokes.shape[1] - 1):
            x0, y0, width0, strength0 = strokes[s, p, 0], strokes[s, p, 1], strokes[s, p, 2], strokes[s, p, 3]
            x1, y1, rise = strokes[s, p + 1, 0], strokes[s, p + 1, 1], strokes[s, p + 1, 3] - strength0
            # The bell (1 - r²)³ falls to half at 0.454 of its reach.
            reach = (width0 + strokes[s, p + 1, 2]) / np.float32(2 * 0.454)
            left, right = max(int(min(x0, x1) - reach), 0), min(int(max(x0, x1) + reach) + 1, columns)
            top, bottom = max(int(min(y0, y1) - reach), 0), min(int(max(y0, y1) + reach) + 1, rows)
            if left >= right or max(strength0, strength0 + rise) < _INVISIBLE:
                continue
            dx, dy = x1 - x0, y1 - y0
            per_length, per_reach = one / (dx * dx + dy * dy + np.float32(1e-9)), one / (reach * reach)
            for y in range(top, bottom):
                row, down = picture[y, left:right], np.float32(y) - y0
                for i in range(len(row)):
                    along = np.float32(np.int32(left + i)) - x0
                    t = min(max((along * dx + down * dy) * per_length, zero), one)
                    u, v = along - t * dx, down - t * dy
                    bell = max(one - (u * u + v * v) * per_reach, zero)
                    row[i] = max(row[i], (strength0 + t * rise) * bell * bell * bell)
