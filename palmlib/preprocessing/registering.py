"""Follow a hand from the band in which it was located into another band of its cube."""

import cv2
import numpy as np

from ..errors import RoiError
from .views import as_points, view_around

_SPAN = 56  # pixels between the key points in the views
_CORNER, _EXTENT = -0.5 - 0.55j, 1.85 + 2.1j  # in spans: the palm, its sides and the roots of the fingers
_REACH = 18  # pixels of the view by which the hand may have moved, a third of a span
_LEAST_LIKENESS = 0.6
_PART = 10  # half the side of the patches, one on each valley, that must agree with the whole
_MAX_DISAGREEMENT = 1.5
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 2e-4)


class Tracker:
    """Finds the key points of one picture in others of the same placing, under any light.

    It goes mostly by the outline: creases are dark in blue light but can be bright in infrared.

    References
    ----------
    Evangelidis and Psarakis, "Parametric image alignment using enhanced correlation coefficient
    maximization", IEEE TPAMI 30(10), 2008, through OpenCV's ``findTransformECC``.
    """

    def __init__(self, grey: np.ndarray, key_points: np.ndarray) -> None:
        upper, lower = key_points @ (1, 1j)
        self._step = -1j * (lower - upper) / _SPAN
        self._origin = upper + (_CORNER * _SPAN - _REACH * (1 + 1j)) * self._step
        self._size = round(_EXTENT.real * _SPAN) + 2 * _REACH, round(_EXTENT.imag * _SPAN) + 2 * _REACH
        self._valleys = (np.array([0, 1j]) - _CORNER) * _SPAN
        self._template = self._features(grey)[_REACH:-_REACH, _REACH:-_REACH].copy()

    def follow(self, grey: np.ndarray) -> np.ndarray:
        """Return where the key points lie in `grey`, shape (2, 2), or raise `RoiError`."""
        features = self._features(grey)
        _, _, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(features, self._template, cv2.TM_CCOEFF_NORMED))
        warp = np.array([[1, 0, x], [0, 1, y]], np.float32)
        try:
            likeness, _ = cv2.findTransformECC(
                self._template,
                features,
                warp,
                cv2.MOTION_EUCLIDEAN,
                _STOP,
                np.ones_like(features, np.uint8),
                1,
            )
        except cv2.error:  # OpenCV's way to say that the pictures have nothing in common
            likeness = 0
        moved = complex(*warp[:, 2]) + complex(*warp[:, 0]) * self._valleys
        if likeness < _LEAST_LIKENESS or self._disagreement(features, moved) > _MAX_DISAGREEMENT:
            raise RoiError("register", "it does not show the same hand in the same pose")
        return as_points(self._origin + moved * self._step)

    def _features(self, grey: np.ndarray) -> np.ndarray:
        """Return the logarithm's local contrast, which puts an edge at its foot however skin is shaded."""
        seen = view_around(grey, self._origin, self._step, self._size).astype(np.float32).clip(0)
        logs = cv2.log(seen + np.float32(0.15 * seen.mean() + 1))
        return cv2.GaussianBlur(logs, (0, 0), 0.7) - cv2.GaussianBlur(logs, (0, 0), 2.0)

    def _disagreement(self, features: np.ndarray, moved: np.ndarray) -> float:
        """Return how far the valleys, each matched alone, lie from where the whole puts them."""
        worst, slack = 0.0, 4
        for valley, place in zip(as_points(self._valleys), as_points(moved), strict=True):
            part = cv2.getRectSubPix(self._template, (2 * _PART + 1,) * 2, tuple(valley))
            around = cv2.getRectSubPix(features, (2 * (_PART + slack) + 1,) * 2, tuple(place))
            _, _, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(around, part, cv2.TM_CCOEFF_NORMED))
            worst = max(worst, np.hypot(x - slack, y - slack))
        return worst
