"""Find the palm in a picture of an open hand and cut its ROI."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..errors import RoiError
from ..geometry import ROI_SIZE, cut_roi, roi_corners, roi_transform
from ..images import MAX_ROI_ASPECT, as_grey, read_image
from .notches import trace
from .refining import refine
from .segmenting import Silhouette, silhouettes
from .sizing import palm_size
from .valleys import MIN_SPAN, Valleys, find_valleys
from .views import as_points

Frame = ArrayLike | str | os.PathLike[str]

_CONVINCING = 0.3  # the misfit at which the search stops
# Among many silhouettes, something will resemble a hand by chance; so later ones must fit better.
_FIRST_GUESSES, _ACCEPTABLE_AT_FIRST, _ACCEPTABLE_LATER = 3, 1.2, 0.6
_MAX_CORRECTION = 0.15  # in spans; a valley that refining moves further was not the end of a gap
_SOME_BACKGROUND, _MUCH_BACKGROUND = 0.05, 0.35  # shares of a square picture
_MAX_UNSEEN = 0.03  # share of the ROI that may lie outside the picture, whose edge is then repeated


@dataclass(frozen=True, eq=False)
class PalmLocation:
    """Where a palm lies in its frame. Points are (x, y), with pixel centres at whole numbers.

    Attributes
    ----------
    key_points : ndarray, shape (2, 2)
        The index-middle and ring-little valleys, the upper one first when the fingers point left.
    outline : ndarray, shape (N, 2)
        The hand's outline, with whatever touches the hand and looks like it.
    misfit : float
        How far the shape is from an ordinary open hand: 0 for most, and at most 1.2.
    size : float
        The ROI's unit of length, in distances between the key points. It follows the palm's width.
    """

    key_points: np.ndarray
    outline: np.ndarray
    misfit: float
    size: float

    @property
    def baseline(self) -> np.ndarray:
        """The key points, moved apart or together to the ROI's unit of length."""
        middle = self.key_points.mean(axis=0)
        return middle + self.size * (self.key_points - middle)

    @property
    def transform(self) -> np.ndarray:
        """The 2×3 matrix that takes ROI pixels to frame pixels."""
        return roi_transform(self.baseline)

    @property
    def corners(self) -> np.ndarray:
        """The ROI's corners, shape (4, 2), clockwise from its top left."""
        return roi_corners(self.transform)

    def moved_to(self, key_points: np.ndarray) -> PalmLocation:
        """Return the same hand, shifted, turned and zoomed onto other key points."""
        old, new = self.key_points @ (1, 1j), key_points @ (1, 1j)
        outline = new[0] + (self.outline @ (1, 1j) - old[0]) * np.diff(new) / np.diff(old)
        return PalmLocation(key_points, as_points(outline), self.misfit, self.size)


def extract_roi(frame: Frame) -> np.ndarray:
    """Cut the ROI from a picture of an open hand: either hand, at any angle and distance.

    Parameters
    ----------
    frame
        A picture's path, or a grey, RGB or RGBA array.

    Returns
    -------
    ndarray, shape (128, 128)
        Grey, with the fingers to the left: uint8, or float32 on 0-255 for a deeper picture.

    Raises
    ------
    RoiError
        If there is no hand, its fingers are closed, or the palm is partly out of view.

    References
    ----------
    Zhang, Kong, You and Wong, "Online palmprint identification", IEEE TPAMI 25(9), 2003.
    """
    grey, location = _open_and_locate(frame)
    return cut_roi(grey, location.transform)


def locate_palm(frame: Frame) -> PalmLocation:
    """Return the key points, outline and ROI that `extract_roi` finds; it takes and raises the same."""
    return _open_and_locate(frame)[1]


def locate_in_grey(grey: np.ndarray, file: str = "") -> PalmLocation:
    """Locate the palm in a frame that was read as grey; its `file` is opened if colour is needed."""
    try:
        return _locate(grey, cache(lambda: _read_colours(file) if file else None))
    except RoiError as error:
        raise RoiError(error.step, error.cause, file) from None


def is_frame(image: ArrayLike) -> bool:
    """Tell a scene that must go through `extract_roi` from a ready ROI.

    An oblong picture is a frame. A square one larger than an ROI is a frame if much of it is background,
    or if it holds a hand with open fingers.
    """
    grey = as_grey(image)
    if max(grey.shape) > MAX_ROI_ASPECT * min(grey.shape):
        return True
    if min(grey.shape) <= ROI_SIZE:
        return False
    small = cv2.resize(grey, (24, 24), interpolation=cv2.INTER_AREA)
    skin = np.median(small[6:18, 6:18])
    background = np.mean((small < 0.4 * skin) | (small > skin + 70))
    if background > _MUCH_BACKGROUND:
        return True
    # Dark corners are no proof of a scene, and the search is too slow to spend on every ROI.
    if background > _SOME_BACKGROUND or min(grey.shape) > 3 * ROI_SIZE:
        with suppress(RoiError):
            return bool(locate_palm(image))
    return False


def _open_and_locate(frame: Frame) -> tuple[np.ndarray, PalmLocation]:
    if isinstance(frame, str | os.PathLike):
        grey = read_image(frame)
        return grey, locate_in_grey(grey, os.fspath(frame))
    grey = as_grey(frame)
    return grey, _locate(grey, cache(lambda: _colours(np.asarray(frame))))


def _colours(picture: np.ndarray) -> np.ndarray | None:
    if picture.ndim == 2 or picture.shape[2] == 1:
        return None
    rgb = np.ascontiguousarray(picture[..., :3])
    return rgb if rgb.dtype == np.uint8 else rgb.astype(np.float32) * np.float32(255 / max(rgb.max(), 1))


def _read_colours(path: str | os.PathLike[str]) -> np.ndarray | None:
    picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    return _colours(picture[..., ::-1]) if picture is not None and picture.ndim == 3 else None


def _locate(grey: np.ndarray, colour: Callable[[], np.ndarray | None]) -> PalmLocation:
    """Try silhouettes until one is clearly a hand; failing that, take the best that is acceptable."""
    if min(grey.shape) < 2 * MIN_SPAN:
        raise RoiError("segment", f"a {grey.shape[1]}×{grey.shape[0]} picture is too small to show a hand")
    best, nearest = None, None
    for guess, silhouette in enumerate(silhouettes(grey, colour)):
        contours = trace(silhouette.mask)
        valleys = find_valleys(silhouette.mask, silhouette.shade, contours)
        if valleys is None:
            continue
        if guess < _FIRST_GUESSES and (nearest is None or valleys.misfit < nearest.misfit):
            nearest = valleys
        acceptable = _ACCEPTABLE_AT_FIRST if guess < _FIRST_GUESSES else _ACCEPTABLE_LATER
        if valleys.misfit < min(acceptable, best.misfit if best else acceptable):
            best = _measure(grey, silhouette, contours, valleys) or best
            if best and best.misfit < _CONVINCING:
                break
    if best is None:
        raise _explain(nearest)
    return require_in_view(best, grey.shape)


def require_in_view(location: PalmLocation, shape: tuple[int, ...]) -> PalmLocation:
    """Return `location` if its ROI lies within a frame of that shape."""
    corners = (location.corners + 0.5).astype(np.float32)
    if corners.min() >= 0 and (corners <= shape[::-1]).all():
        return location
    view = (np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * shape[::-1]).astype(np.float32)
    if cv2.intersectConvexConvex(corners, view)[0] < (1 - _MAX_UNSEEN) * cv2.contourArea(corners):
        raise RoiError("crop", "the palm is partly out of view")
    return location


def _explain(nearest: Valleys | None) -> RoiError:
    if nearest and nearest.worst_trait == "unseen palm":
        return RoiError("crop", "the palm is partly out of view")
    return RoiError("valleys", "found no hand with three open gaps between its fingers")


def _measure(
    grey: np.ndarray, silhouette: Silhouette, contours: list[np.ndarray], valleys: Valleys
) -> PalmLocation | None:
    """Refine a silhouette's valleys on the frame itself; return None if they do not hold up."""
    centre = 0.5 + 0.5j
    picture, zoom = (grey, 1.0) if silhouette.sign else (silhouette.shade, silhouette.zoom)
    sign = silhouette.sign or 1
    rough = (valleys.tips + centre) * zoom / silhouette.zoom - centre
    tips = refine(picture, rough, sign)
    if tips is None or np.abs(tips - rough).max() > _MAX_CORRECTION * abs(rough[1] - rough[0]):
        return None
    outline = (_around_palm(contours, valleys) + 0.5) / silhouette.zoom - 0.5
    key_points = as_points((tips + centre) / zoom - centre)
    return PalmLocation(key_points, outline, valleys.misfit, palm_size(picture, tips, sign))


def _around_palm(contours: list[np.ndarray], valleys: Valleys) -> np.ndarray:
    """Return the shortest of the contours that enclose the palm."""
    upper, lower = valleys.tips
    palm = upper + (lower - upper) * (0.5 - 0.5j)
    return max(reversed(contours), key=lambda c: cv2.pointPolygonTest(c, (palm.real, palm.imag), False))
