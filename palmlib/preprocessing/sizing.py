"""Size the ROI by the palm's width, which changes less than the valleys' distance when the fingers move."""

import cv2
import numpy as np

from .views import view_around

_SPAN, _REACH = 100, 80  # pixels between the valleys, and searched beyond each
_DEPTHS = np.arange(25, 61)  # towards the wrist: past the fingers' roots, and mostly short of the thumb
_PLACES = np.add.outer(1j * np.arange(-_REACH, _SPAN + _REACH + 1), _DEPTHS)
_START = 10  # pixels beyond a valley, where there is surely skin
# In spans. A nearer side is likely the edge of the picture or of a rig's window, and a farther one the thumb.
_NEAREST_SIDE, _FARTHEST_SIDE = 0.4, 0.65
_USUAL_WIDTH = 1.9
_WIDTH_WEIGHT = 0.7  # against the span, in a geometric mean


def palm_size(picture: np.ndarray, tips: np.ndarray, sign: int) -> float:
    """Return the ROI's unit of length in spans: 1 for a palm of the usual width, and always 0.96 to 1.15.

    The arguments are those of `refine`.
    """
    step = -1j * (tips[1] - tips[0]) / _SPAN
    places = tips[0] + _PLACES * step
    view = view_around(picture, places[0, 0], step, places.shape[::-1]).astype(np.float32)
    height, width = picture.shape
    in_view = (abs(2 * places.real + 1 - width) < width) & (abs(2 * places.imag + 1 - height) < height)
    lines = cv2.GaussianBlur((view if sign > 0 else 255 - view) * in_view, (0, 0), 1.5)[:, 5:-1:5]
    outward = np.stack([lines[_REACH - _START :: -1], lines[_REACH + _SPAN + _START :]], axis=1)
    skin = np.median(outward[:10], axis=0)
    # Whatever is bright beyond the first edge is not the palm.
    falling = np.minimum.accumulate(np.minimum(outward, skin))
    level = (falling - falling[-1]) / (skin - falling[-1] + 1e-3)
    sides = (_START + ((level - 0.3) / 0.2).clip(0, 1).sum(axis=0)) / _SPAN
    widths = 1 + sides.clip(_NEAREST_SIDE, _FARTHEST_SIDE).sum(axis=0)
    return float(np.median(widths) / _USUAL_WIDTH) ** _WIDTH_WEIGHT
