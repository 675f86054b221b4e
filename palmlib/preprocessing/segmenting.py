"""Propose silhouettes of the hand, the likeliest first; the hand's shape decides between them."""

from collections.abc import Callable, Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import cv2
import numpy as np

from ..compiled import kernel
from ..errors import RoiError
from .views import shrink

# Pixels, and thresholds for each shade. The second size is for a hand that is small in the picture.
_SEARCHES = ((110_000, 6), (440_000, 2))
_MIN_CONTRAST = 6
_TILE = 12


class Silhouette(NamedTuple):
    """A guess at which pixels are hand.

    `mask` is a threshold of `shade`, in which the hand is bright. Both are `zoom` times the frame's size.
    `sign` is 1 or -1 for a hand brighter or darker than its ground, and 0 where neither tells them apart.
    """

    mask: np.ndarray
    shade: np.ndarray
    zoom: float
    sign: int


def silhouettes(grey: np.ndarray, colour: Callable[[], np.ndarray | None]) -> Iterator[Silhouette]:
    """Yield guesses at the hand's silhouette. `colour` gives the RGB frame, and is called only if needed."""
    for pixels, tries in _SEARCHES:
        zoom = min(1.0, (pixels / grey.size) ** 0.5)
        small = cv2.GaussianBlur(shrink(grey, zoom), (3, 3), 0)
        darkest, brightest, _, _ = cv2.minMaxLoc(small)
        if brightest - darkest < _MIN_CONTRAST and not _colour_shades(colour(), zoom):
            raise RoiError("segment", "the picture is blank")
        shade = _stretch(small)
        bright = _thresholds(shade, zoom, 1)
        yield from islice(bright, tries // 2)
        others = [_thresholds(~shade, zoom, -1), bright, _thresholds(_likeness(shade[..., None]), zoom, 0)]
        others[:0] = [_thresholds(skin, zoom, 0) for skin in _colour_shades(colour(), zoom)]
        yield from filter(None, chain.from_iterable(islice(zip_longest(*others), tries)))
        if zoom == 1:
            return


def _colour_shades(rgb: np.ndarray | None, zoom: float) -> list[np.ndarray]:
    """Return pictures of likeness to the centre's colour and of skin's hues, which shadows spare."""
    if rgb is None:
        return []
    smooth = cv2.GaussianBlur(shrink(rgb, zoom), (3, 3), 0).astype(np.float32)
    logs = cv2.log(smooth.clip(0) + 20)
    redness, warmth = logs[..., 0] - logs[..., 1], logs[..., 0] - logs[..., 2]
    if np.ptp(redness) + np.ptp(warmth) < 0.1:
        return []
    likeness = _likeness(np.dstack([redness, warmth / 2, logs[..., 1] / 5]))
    pinkness = 2 * redness - warmth  # wood and cardboard are as warm as skin, but yellower
    return [likeness, *map(_stretch, (redness.clip(0, 0.6), warmth.clip(0, 1), pinkness.clip(-0.2, 0.2)))]


def _likeness(features: np.ndarray) -> np.ndarray:
    """Return how like the middle of the picture each pixel is, for a hand between light and dark things."""
    height, width, _ = features.shape
    middle = features[3 * height // 8 : 5 * height // 8 + 1, 3 * width // 8 : 5 * width // 8 + 1]
    offsets = features - np.median(middle[::2, ::2], axis=(0, 1)).astype(np.float32)
    distance = np.sqrt(np.einsum("yxc,yxc->yx", offsets, offsets))
    return _stretch(-distance.clip(0, 2 * distance.mean()))


def _stretch(picture: np.ndarray) -> np.ndarray:
    return cv2.normalize(picture, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


@kernel()
def _survey_edges(shade: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how much sharp edge each grey level's contours follow, and each tile's edge weight and grey."""
    logs = np.log(np.arange(256) + 24.0)  # relative contrast, so that dim fingers count like the bright palm
    changes = np.zeros(256)
    tiles = np.zeros((shade.shape[0] // _TILE + 1, shade.shape[1] // _TILE + 1, 2), np.float32)
    for y in range(0, shade.shape[0] - 2, 2):
        for x in range(0, shade.shape[1] - 2, 2):
            here = shade[y, x]
            for there in (shade[y, x + 2], shade[y + 2, x]):
                step = logs[there] - logs[here]
                if abs(step) > 0.05:
                    strength = step * min(abs(step), 0.3)
                    changes[here] += strength
                    changes[there] -= strength
                    weight = min(abs(step), 0.5) ** 3
                    tiles[y // _TILE, x // _TILE, 0] += weight
                    tiles[y // _TILE, x // _TILE, 1] += weight * (float(here) + float(there)) / 2
    return np.cumsum(changes), tiles


def _thresholds(shade: np.ndarray, zoom: float, sign: int) -> Iterator[Silhouette]:
    """Cut at the grey of the nearby edges, then at well-separated levels, those along sharp edges first."""
    strengths, tiles = _survey_edges(shade)
    nearby = cv2.GaussianBlur(tiles, (0, 0), 2.0) + 0.1 * tiles.mean(axis=(0, 1)) + 1e-9
    levels = cv2.convertScaleAbs(nearby[..., 1] / nearby[..., 0])
    levels = cv2.resize(levels, None, fx=_TILE, fy=_TILE)[: shade.shape[0], : shade.shape[1]]
    yield Silhouette((shade > levels).view(np.uint8), shade, zoom, sign)
    roots = np.sqrt(np.arange(256) + 4.0)
    while strengths.max() > 1e-3:
        level = strengths.argmax()
        yield Silhouette((shade > np.uint8(level)).view(np.uint8), shade, zoom, sign)
        strengths[np.abs(roots - roots[level]) < 1.1] = 0
