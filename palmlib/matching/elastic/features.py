"""Dense line features that can be turned without filtering again.

A pixel's feature is four numbers: the complex second and fourth angular harmonics of one band of
frequencies. Turning the picture by an angle only turns their phases, by two and four times as much.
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
_DETAIL_GAIN = 32
_COVERED = -128
_BANDWIDTH = 0.55
_SOFTNESS = 0.3


class Bands(NamedTuple):
    """Bands of frequencies that are sampled on one grid."""

    wavelengths: tuple[float, ...]  # in ROI pixels
    side: int  # field pixels across the ROI
    stride: int  # field pixels from one of a gallery's cells to the next

    @property
    def cells(self) -> int:
        """The number of cells across the ROI."""
        return self.side // self.stride


COARSE = Bands((22,), side=64, stride=4)
FINE = Bands((12, 6.5), side=DETAIL_SIDE, stride=3)


def detail(roi: np.ndarray) -> np.ndarray:
    """Return an ROI without its shading, at even contrast and with covered parts marked: (96, 96) int8."""
    grey = roi.astype(np.float32)
    size = (DETAIL_SIDE, DETAIL_SIDE)
    seen = (cv2.resize(_covered(roi), size, interpolation=cv2.INTER_NEAREST_EXACT) == 0).astype(np.float32)
    # Blurring and then interpolating shrinks twice as fast as INTER_AREA does at this ratio.
    grey = cv2.resize(cv2.GaussianBlur(grey, (3, 3), 0.5), size)
    lines = (grey - _smooth(grey * seen, 9) / (_smooth(seen, 9) + 1e-6)) * seen
    energy = _smooth(lines * lines, 5)
    lines *= _DETAIL_GAIN / np.sqrt(energy + 0.1 * energy.mean() + 1e-3)
    return np.where(seen, np.rint(lines).clip(-127, 127), _COVERED).astype(np.int8)


def _smooth(picture: np.ndarray, width: int) -> np.ndarray:
    return cv2.blur(cv2.blur(picture, (width, width)), (width, width))


def _covered(roi: np.ndarray) -> np.ndarray:
    """Mark what is far flatter than skin, with its rim: saturated, blacked out or outside the frame."""
    spread = cv2.morphologyEx(roi, cv2.MORPH_GRADIENT, np.ones((_FLAT_WINDOW,) * 2, np.uint8))
    flat = spread <= _FLAT_SHARE * cv2.mean(spread)[0]
    return cv2.dilate(flat.view(np.uint8), np.ones((_FLAT_WINDOW + 4,) * 2, np.uint8))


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
            # At equal wavelengths the fourth harmonic would reach much farther than the second.
            for order, length in ((2, wavelength), (4, wavelength / 1.3))
        ]
        for wavelength in bands.wavelengths
    ]
    return cycles[:, None] % whole * whole + cycles % whole, np.array(filters, np.complex64)


@kernel(fastmath=True)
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
            second, fourth = responses[band, 0, y], responses[band, 1, y]
            for x in range(side):
                a, b, c, d = second[2 * x], second[2 * x + 1], fourth[2 * x], fourth[2 * x + 1]
                energy[y, x] = a * a + b * b + c * c + d * d
                total += energy[y, x] * weight[y, x]
        floor = np.float32(_SOFTNESS * total / (weight.sum() + 1) + 0.01)
        for y in range(side):
            second, fourth = responses[band, 0, y], responses[band, 1, y]
            row = field[band, y + MARGIN, MARGIN:].ravel()
            for x in range(side):
                gain = weight[y, x] / np.sqrt(energy[y, x] + floor)
                for part in range(2):
                    row[4 * x + part] = np.int32(np.rint(second[2 * x + part] * gain))
                    row[4 * x + 2 + part] = np.int32(np.rint(fourth[2 * x + part] * gain))
    return field


@kernel(fastmath=True)
def turn(features: np.ndarray, angle: float, turned: np.ndarray) -> None:
    """Fill `turned` with what a flat array of features becomes when its picture is turned by `angle`."""
    cos2, sin2 = np.float32(np.cos(2 * angle)), np.float32(np.sin(2 * angle))
    cos4, sin4 = cos2 * cos2 - sin2 * sin2, np.float32(2) * cos2 * sin2
    for i in range(len(features) // CHANNELS):
        a, b = np.float32(features[4 * i]), np.float32(features[4 * i + 1])
        c, d = np.float32(features[4 * i + 2]), np.float32(features[4 * i + 3])
        turned[4 * i] = np.int32(np.rint(cos2 * a - sin2 * b))
        turned[4 * i + 1] = np.int32(np.rint(sin2 * a + cos2 * b))
        turned[4 * i + 2] = np.int32(np.rint(cos4 * c - sin4 * d))
        turned[4 * i + 3] = np.int32(np.rint(sin4 * c + cos4 * d))
