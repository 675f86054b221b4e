"""The shape of a hand: its digits, outline, key points and relief, in the coordinates of `canvas`."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from palmlib.simulation.canvas import RESOLUTION, Canvas, blur, heading, spline

# Root (x, y), degrees of spread, length and half-width of a typical thumb and four fingers.
_DIGITS = np.array(
    [
        [57, -56, -42, 49, 11.0],
        [2, -33.3, -12, 70, 9.0],
        [-3, -10.8, -2, 78, 9.0],
        [-1, 10.8, 9, 72, 8.5],
        [7, 31.2, 22, 57, 7.7],
    ]
)
_DIGIT_VARIATION = np.array([[2, 1, 4, 2, 0.4]] + [[1.1, 0, 1.2, 1.8, 0.2]] * 4)
# Half-width along a digit, relative to its root: it narrows between the joints.
_ALONG = np.array([0.08, 0.22, 0.39, 0.56, 0.73, 0.88])
_FINGER_PROFILE = np.array([1.0, 1.03, 1.01, 0.96, 0.92, 0.89])
_THUMB_PROFILE = np.array([1.03, 0.94, 0.93, 0.98, 0.97, 0.9])

_THUMB_SIDE = np.array([[170, -31], [140, -27], [120, -26], [107, -29], [96, -41], [82, -54], [68, -61]])
_THUMB_WEB = np.array([[46, -50], [41, -46.5], [33, -45], [23, -45], [12, -43.5]])
_LITTLE_SIDE = np.array(
    [[19, 39], [34, 41.5], [56, 43], [80, 40], [101, 32], [116, 31], [135, 32], [170, 36]]
)

# Centre (x, y), radii (x, y) and height of the soft tissue's mounds.
_MOUNDS = np.array(
    [
        [76, -27, 20, 15, 11],  # thenar
        [72, 27, 26, 12, 7],  # hypothenar
        [48, -2, 18, 14, -3.5],  # hollow of the palm
        [13, -25, 9, 9, 3],  # pads behind the fingers
        [9, -1, 8, 8, 2.5],
        [17, 23, 8, 10, 3],
    ]
)
_EDGE_RADIUS = 9.5


@dataclass(frozen=True)
class Digit:
    """A finger or the thumb."""

    root: np.ndarray
    direction: np.ndarray
    length: float
    half_width: float

    def at(self, along: np.ndarray | float, across: np.ndarray | float) -> np.ndarray:
        """Return points by their share of the length and of the half-width (+1 on the thumb's side)."""
        normal = np.array([-self.direction[1], self.direction[0]])
        lengthwise = np.multiply.outer(along, self.direction * self.length)
        return self.root + lengthwise + np.multiply.outer(across, normal * self.half_width)

    def outline(self, profile: np.ndarray) -> np.ndarray:
        """Return knots up the thumb's side, round the tip and down the other side."""
        turn = np.radians([5, 48, 90, 132, 175])
        radius = 0.95 * profile[-1]
        cap = 1.2 * radius * self.half_width / self.length
        shaft = _ALONG * (1 - cap)
        along = np.concatenate([shaft, 1 - cap * (1 - np.sin(turn)), shaft[::-1]])
        return self.at(along, np.concatenate([profile, radius * np.cos(turn), -profile[::-1]]))


class Hand:
    """One hand's shape, drawn at random round a typical adult's, with the thumb towards negative y."""

    def __init__(self, rng: np.random.Generator) -> None:
        digits = _DIGITS + _DIGIT_VARIATION * bounded_normal(rng, _DIGITS.shape)
        digits[1:, 2] *= rng.uniform(0.85, 1.15)
        digits[:, 4] *= rng.uniform(0.94, 1.04)
        # The fingers stand side by side, a web's width apart.
        pitch = digits[1:-1, 4] + digits[2:, 4] + rng.uniform(3.8, 5.0, 3)
        digits[1:, 1] = np.cumsum([0, *pitch]) - pitch[0] - pitch[1] / 2
        directions = heading(np.pi - np.radians(digits[:, 2]))
        self.digits = [Digit(d[:2], to, d[3], d[4]) for d, to in zip(digits, directions, strict=True)]
        self._mounds = _MOUNDS + bounded_normal(rng, _MOUNDS.shape) * (3, 2.5, 1.2, 1, 0.8)
        self._side_bulges = bounded_normal(rng, 2) * 1.3

    @cached_property
    def outline(self) -> np.ndarray:
        """The silhouette from one side of the forearm to the other, shape (N, 2)."""
        thumb, *fingers = self.digits
        sides = [finger.outline(_FINGER_PROFILE) for finger in fingers]
        thumb_side = _THUMB_SIDE + np.array([0, self._side_bulges[0]])
        thumb_side[-2:] += np.outer((0.5, 0.9), thumb.at(0.0, 1.0) - thumb_side[-1] + (4, 3))
        knots = [thumb_side, thumb.outline(_THUMB_PROFILE)[1:-1], _THUMB_WEB, sides[0]]
        for before, after, side in zip(fingers, fingers[1:], sides[1:], strict=False):
            knots += [_web(before, after), side]
        joined = np.vstack([*knots, _LITTLE_SIDE + np.array([0, self._side_bulges[1]])])
        return spline(joined, 6 * len(joined))

    @cached_property
    def key_points(self) -> np.ndarray:
        """Where their common tangent touches the index-middle and ring-little valleys, shape (2, 2)."""
        valleys = [spline(_web(*self.digits[i : i + 2]), 81) for i in (1, 3)]
        towards_wrist = np.array([1.0, 0.0])
        for _ in range(3):
            points = np.array([valley[np.argmax(valley @ towards_wrist)] for valley in valleys])
            towards_wrist = (points[1] - points[0])[::-1] * (1, -1)
        return points

    def relief(self, canvas: Canvas) -> tuple[np.ndarray, np.ndarray]:
        """Return the share of each pixel that the hand covers, and its height in millimetres."""
        cover = canvas.fill(self.outline)
        inside = (
            cv2.distanceTransform((cover > 0.5).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
            / RESOLUTION
        )
        rim = np.minimum(inside, _EDGE_RADIUS)
        height = 0.9 * np.sqrt(rim * (2 * _EDGE_RADIUS - rim))
        x, y = canvas.axes()
        for cx, cy, rx, ry, rise in self._mounds.tolist():
            height += rise * np.exp(-0.5 * ((x - cx) / rx) ** 2) * np.exp(-0.5 * ((y - cy) / ry) ** 2)
        return blur(cover, 0.2), blur(height, 0.7)


def bounded_normal(rng: np.random.Generator, shape: int | tuple[int, ...]) -> np.ndarray:
    """Return normal deviates pressed into ±2.5, so that no hand or pose is a freak."""
    return 2.5 * np.tanh(rng.standard_normal(shape) / 2.2)


def _web(before: Digit, after: Digit) -> np.ndarray:
    """Return knots on the half circle of skin that joins two fingers."""
    start, end = before.at(0.01, -1.0), after.at(0.01, 1.0)
    axis = -(before.direction + after.direction)
    axis /= np.hypot(*axis)
    across = np.array([-axis[1], axis[0]])
    turn = heading(np.radians([-80, -42, 0, 42, 80]))
    return (start + end) / 2 + (end - start) @ across / 2 * turn @ np.array([axis, across])
