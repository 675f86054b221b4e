"""Dense line features that can be turned without filtering again.

A pixel's feature is four numbers: two complex responses, each an angular harmonic of one band of
frequencies. Turning the picture only turns a response's phase, by the angle times the harmonic's order.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from ...compiled import kernel
from ...geometry import ROI_SIZE

DETAIL_SIDE = 96
"""Side of the picture that a template keeps; it holds all that the finest band passes."""

CHANNELS = 4
AMPLITUDE = 44
"""Length of the strongest feature. Sixteen products of two features fit in 16 bits."""

MARGIN = 8
"""Zeros round a field, as wide as a search window."""

_FLAT_WINDOW = 9
_FLAT_SHARE = 0.08
_STEEP_RATIO = 6  # to the median spread of grey levels in a window
_LEAST_CONTRAST = 0.3  # grey levels; rounding a smooth slope to whole levels leaves nearly as much
_SHADING_WIDTH = 9
_FALSE_LINE = 4  # times the contrast
_RIM = _SHADING_WIDTH - 2
_BORDERS = (
    (np.s_[0], np.s_[:_RIM]),
    (np.s_[:, -1], np.s_[:, -_RIM:]),
    (np.s_[-1], np.s_[-_RIM:]),
    (np.s_[:, 0], np.s_[:, :_RIM]),
)
_DETAIL_GAIN = 32
_COVERED = -128
_BANDWIDTH = 0.55
_SOFTNESS = 0.3


class Bands(NamedTuple):
    """Bands of frequencies that are sampled on one grid."""

    wavelengths: tuple[tuple[float, float], ...]  # of each band's two responses, in ROI pixels
    orders: tuple[int, int]  # of their harmonics: 2 tells a line's direction, 4 its crossings and sharpness
    side: int  # field pixels across the ROI
    stride: int  # field pixels from one of a gallery's cells to the next

    @property
    def cells(self) -> int:
        """The number of cells across the ROI."""
        return self.side // self.stride


COARSE = Bands(((28, 13),), orders=(2, 2), side=64, stride=4)
# At equal wavelengths the fourth harmonic would reach much farther than the second.
FINE = Bands(((12, 9.2), (6.5, 5)), orders=(2, 4), side=DETAIL_SIDE, stride=3)


def detail(roi: np.ndarray) -> np.ndarray:
    """Return an ROI without its shading, at even contrast and with covered parts marked: (96, 96) int8."""
    size = (DETAIL_SIDE, DETAIL_SIDE)
    seen = (cv2.resize(_covered(roi), size, interpolation=cv2.INTER_NEAREST_EXACT) == 0).astype(np.float32)
    # Blurring and then interpolating shrinks twice as fast as INTER_AREA does at this ratio.
    grey = cv2.resize(cv2.GaussianBlur(roi.astype(np.float32), (3, 3), 0.5), size)
    lines = grey - _smooth(grey * seen, _SHADING_WIDTH) / (_smooth(seen, _SHADING_WIDTH) + 1e-6)
    inner = (slice(_SHADING_WIDTH, -_SHADING_WIDTH),) * 2
    contrast = cv2.meanStdDev(lines[inner], mask=seen[inner].astype(np.uint8))[1].item()
    # Light that falls off towards a border leaves a false line there, which blank pictures would share.
    for border, rim in _BORDERS:
        if np.vdot(abs(lines[border]), seen[border]) > _FALSE_LINE * contrast * DETAIL_SIDE:
            seen[rim] = 0
    area = seen.sum()
    if contrast < _LEAST_CONTRAST or area == 0:
        return np.full(size, _COVERED, np.int8)
    lines = (lines - (lines * seen).sum() / area) * seen
    energy = _smooth(lines * lines, 5)
    lines *= _DETAIL_GAIN / np.sqrt(energy + 0.1 * energy.sum() / area)
    return np.where(seen, np.rint(lines).clip(-127, 127), _COVERED).astype(np.int8)


def _smooth(picture: np.ndarray, width: int) -> np.ndarray:
    return cv2.blur(cv2.blur(picture, (width, width)), (width, width))


def _covered(roi: np.ndarray) -> np.ndarray:
    """Mark what is far flatter than skin (saturated, blacked out) or far steeper (an outline), with a rim."""
    spread = cv2.morphologyEx(roi, cv2.MORPH_GRADIENT, np.ones((_FLAT_WINDOW,) * 2, np.uint8))
    flat = spread <= _FLAT_SHARE * cv2.mean(spread)[0]
    others = np.sort(spread[::4, ::4][~flat[::4, ::4]])
    steep = spread > _STEEP_RATIO * float(others[len(others) // 2]) if len(others) else flat
    steep = steep & (_widen(flat, 2 * _FLAT_WINDOW + 1) == 0)  # a flat part's outline needs no wider rim
    return _widen(flat | steep, _FLAT_WINDOW + 4)


def _widen(marked: np.ndarray, width: int) -> np.ndarray:
    return cv2.dilate(marked.view(np.uint8), np.ones((width, width), np.uint8))


def fields(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the `COARSE` and `FINE` features of a `detail` picture.

    Each is int8 of shape (bands, side + 2 MARGIN, side + 2 MARGIN, 4), and zero where nothing is seen.
    """
    seen = picture != _COVERED
    spectrum = fft.fft2((picture * seen).astype(np.float32), s=(_padded(DETAIL_SIDE),) * 2)

    def field(bands: Bands) -> np.ndarray:
        kept, filters = _filters(bands)
        responses = fft.ifft2(spectrum.take(kept) * filters, overwrite_x=True)
        return _normalise(responses.view(np.float32), seen, bands.side)

    return field(COARSE), field(FINE)


def _padded(side: int) -> int:
    return side * 9 // 8


@cache
def _filters(bands: Bands) -> tuple[np.ndarray, np.ndarray]:
    """Return the spectrum's entries that the bands' grid holds, and log-normal filters over them."""
    size, whole = _padded(bands.side), _padded(DETAIL_SIDE)
    cycles = np.rint(fft.fftfreq(size) * size).astype(np.intp)
    frequency = (cycles + 1j * cycles[:, None]) / _padded(ROI_SIZE)
    filters = [
        [
            np.exp(-0.5 * (np.log(abs(frequency) * length + 1e-9) / _BANDWIDTH) ** 2)
            * np.exp(1j * order * np.angle(frequency))
            for order, length in zip(bands.orders, lengths, strict=True)
        ]
        for lengths in bands.wavelengths
    ]
    return cycles[:, None] % whole * whole + cycles % whole, np.array(filters, np.complex64)


@kernel()
def _normalise(responses: np.ndarray, seen: np.ndarray, side: int) -> np.ndarray:
    """Bring strong features to one length and leave weak ones shorter, so that they count for less."""
    field = np.zeros((len(responses), side + 2 * MARGIN, side + 2 * MARGIN, CHANNELS), np.int8)
    nearest = np.arange(side) * DETAIL_SIDE // side
    weight = np.empty((side, side), np.float32)
    for y in range(side):
        for x in range(side):
            weight[y, x] = AMPLITUDE * seen[nearest[y], nearest[x]]
    energy = np.empty_like(weight)
    for band in range(len(responses)):
        total = np.float32(0)
        for y in range(side):
            first, second = responses[band, 0, y], responses[band, 1, y]
            for x in range(side):
                a, b, c, d = first[2 * x], first[2 * x + 1], second[2 * x], second[2 * x + 1]
                energy[y, x] = a * a + b * b + c * c + d * d
                total += energy[y, x] * weight[y, x]
        floor = np.float32(_SOFTNESS * total / (weight.sum() + 1) + 0.01)
        for y in range(side):
            first, second = responses[band, 0, y], responses[band, 1, y]
            row = field[band, y + MARGIN, MARGIN:].ravel().view(np.int32)
            for x in range(side):
                gain = weight[y, x] / np.sqrt(energy[y, x] + floor)
                a, b, c, d = first[2 * x], first[2 * x + 1], second[2 * x], second[2 * x + 1]
                row[x] = _pack(a * gain, b * gain, c * gain, d * gain)
    return field


@kernel(inline="always")
def unpack(feature: int) -> tuple[np.float32, ...]:
    """Return the four numbers of a feature that is held as one little-endian int32."""
    return (
        np.float32(np.int8(feature)),
        np.float32(np.int8(feature >> 8)),
        np.float32(np.int8(feature >> 16)),
        np.float32(np.int8(feature >> 24)),
    )


@kernel()
def turn(features: np.ndarray, orders: tuple[int, int], angle: float, turned: np.ndarray) -> None:
    """Fill the bytes `turned` with what int32 `features` become when their picture is turned by `angle`."""
    cos1, sin1 = np.float32(np.cos(orders[0] * angle)), np.float32(np.sin(orders[0] * angle))
    cos2, sin2 = np.float32(np.cos(orders[1] * angle)), np.float32(np.sin(orders[1] * angle))
    words = turned.view(np.int32)
    for i in range(len(features)):
        a, b, c, d = unpack(features[i])
        words[i] = _pack(cos1 * a - sin1 * b, sin1 * a + cos1 * b, cos2 * c - sin2 * d, sin2 * c + cos2 * d)


@kernel(inline="always")
def _pack(a: float, b: float, c: float, d: float) -> np.int32:
    """Round four numbers into one feature; the inverse of `unpack`."""
    low = np.int32(np.rint(a)) & 255 | (np.int32(np.rint(b)) & 255) << 8
    return np.int32(low | (np.int32(np.rint(c)) & 255) << 16 | np.int32(np.rint(d)) << 24)
