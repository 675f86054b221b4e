"""One placing of a hand before the camera: where it lies, how its skin stretches and how it is lit."""

import numpy as np

from palmlib.simulation.anatomy import bounded_normal

FRAME_SHAPE = (416, 512)
"""Rows and columns of a simulated frame."""

_PIXELS_PER_MM = 2.25
_FRAME_CENTRE = (np.array(FRAME_SHAPE[::-1]) - 1) / 2
_HAND_CENTRE = np.array([12.0, -18.5])

# Plane waves of stretch, in radians a millimetre: 40 to 70 mm long, in four directions.
_WAVES = np.array([[0.09, 0, 0.11, 0.11], [0, 0.09, 0.11, -0.11]])

# How many numbers each part of a pose has, and their spread between sessions and within one.
_VARIATION = {
    "shift": (2, 1.6, 1.0),  # mm
    "turn": (1, 0.03, 0.018),  # radians
    "zoom": (1, 0.012, 0.006),
    "strain": (2, 0.005, 0.003),
    "fan": (1, 0.025, 0.015),  # spread of the fingers
    "stretch": (16, 0.055, 0.07),  # mm, for each wave
    "lean": (2, 0.05, 0.03),  # radians between the palm's normal and the light
    "gradient": (2, 0.0003, 0.00015),  # share of the light a millimetre
    "gain": (1, 0.007, 0.004),
}
_COUNTS, _BETWEEN, _WITHIN = zip(*_VARIATION.values(), strict=True)
_SPREADS = np.repeat([_BETWEEN, _WITHIN], _COUNTS, axis=1)
_PARTS = {name: slice(sum(_COUNTS[:i]), sum(_COUNTS[: i + 1])) for i, name in enumerate(_VARIATION)}


class Pose:
    """A session's habit plus one sample's departure from it.

    `build` scales the hand's x and y; a negative y mirrors it into the other hand.
    """

    def __init__(self, build: np.ndarray, session: np.random.Generator, sample: np.random.Generator) -> None:
        count = _SPREADS.shape[1]
        values = _SPREADS[0] * bounded_normal(session, count) + _SPREADS[1] * bounded_normal(sample, count)
        self._parts = parts = {name: values[part] for name, part in _PARTS.items()}
        cos, sin = np.cos(parts["turn"][0]), np.sin(parts["turn"][0])
        squash, shear = parts["strain"]
        linear = np.array([[cos + squash, shear - sin], [shear + sin, cos - squash]]) * build
        self._forward = linear.T * _PIXELS_PER_MM * (1 + parts["zoom"][0])
        self._backward = np.linalg.inv(self._forward)
        self._origin = _FRAME_CENTRE + parts["shift"] * _PIXELS_PER_MM - _HAND_CENTRE @ self._forward

    @property
    def lean(self) -> list[float]:
        """The light's lean along the hand's x and y, which brightens the slopes that face it."""
        return self._parts["lean"].tolist()

    def to_hand(self, pixels: np.ndarray) -> np.ndarray:
        """Return the points of the hand that frame pixels (N, 2) show."""
        rigid = (pixels - self._origin) @ self._backward
        return rigid + self._stretch(rigid)

    def to_frame(self, points: np.ndarray) -> np.ndarray:
        """Return the frame pixels that show points (N, 2) of the hand."""
        rigid = points
        for _ in range(3):
            rigid = points - self._stretch(rigid)
        return rigid @ self._forward + self._origin

    def illumination(self, pixels: np.ndarray) -> np.ndarray:
        """Return the ring light's strength at frame pixels (N, 2): about 1 on the palm, less further out."""
        offset = (pixels - _FRAME_CENTRE) / _PIXELS_PER_MM - (23, 0)
        squared = offset[:, 0] ** 2 + offset[:, 1] ** 2
        # The beams overlap in a broad hot spot, and the lens darkens the corners.
        falloff = (0.92 + 0.09 * np.exp(-squared / 32**2)) / (1 + squared / 300**2) ** 2
        return falloff * (1 + self._parts["gain"] + offset @ self._parts["gradient"])

    def _stretch(self, points: np.ndarray) -> np.ndarray:
        phase = points @ _WAVES
        moved = np.hstack([np.sin(phase), np.cos(phase)]) @ self._parts["stretch"].reshape(8, 2)
        beyond_palm = np.minimum(points[:, 0], 0)
        moved[:, 1] += self._parts["fan"] * points[:, 1] * beyond_palm**2 / (900 - 40 * beyond_palm)
        return moved
