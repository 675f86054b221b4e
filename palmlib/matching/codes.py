"""The texture codes that palmprint papers compare against."""

from numbers import Real

import numpy as np

from ..errors import InputError
from ..orientation import ANGLES, LINE_SHAPE, FilterBank, SmoothBank, line_bank, turned_grid, winners
from . import bitplanes
from .base import Index
from .texture import TextureCode


def _length(name: str, value: float, least: float) -> float:
    if not (isinstance(value, Real) and least <= value <= 64):
        raise InputError(f"{name} must be a number from {least:g} to 64, not {value!r}")
    return float(value)


class PalmCode(TextureCode):
    """PalmCode: the signs of one complex 17×17 Gabor filter at 45°, with its mean removed.

    References
    ----------
    D. Zhang, W.-K. Kong, J. You and M. Wong, "Online palmprint identification", IEEE TPAMI, 2003.
    """

    def bank(self) -> FilterBank:
        sigma, frequency = 5.6179, 0.0916
        across, along = turned_grid(np.pi / 4, radius=8)
        gabor = np.exp(-(across**2 + along**2) / (2 * sigma**2) + 2j * np.pi * frequency * across)
        gabor -= gabor.mean()
        return SmoothBank([gabor.real, gabor.imag])

    def bits(self, responses: np.ndarray) -> np.ndarray:
        return responses >= 0


class _LineCode(TextureCode):
    """A code of the six Gabor line filters; `palmlib.orientation.line_filters` explains their settings."""

    def __init__(
        self,
        reach: int = 2,
        sigma: float = LINE_SHAPE[0],
        wavelength: float = LINE_SHAPE[1],
        elongation: float = LINE_SHAPE[2],
    ) -> None:
        super().__init__(reach)
        self.sigma = _length("sigma", sigma, 2)
        self.wavelength = _length("wavelength", wavelength, 8)
        self.elongation = _length("elongation", elongation, 1)

    def bank(self) -> FilterBank:
        shape = self.sigma, self.wavelength, self.elongation
        return line_bank() if shape == LINE_SHAPE else line_bank(*shape)


class CompCode(_LineCode):
    """Competitive Code: the darkest of six line orientations, compared by angular distance.

    References
    ----------
    A. W.-K. Kong and D. Zhang, "Competitive coding scheme for palmprint verification", ICPR, 2004.
    """

    def bits(self, responses: np.ndarray) -> np.ndarray:
        # Bit k is set for orientations k + 1 to k + 3, so that differing bits count steps of 30°.
        return winners(responses)[:, None] - np.arange(1, 4, dtype=np.uint8)[:, None, None] < 3

    def _levels(self, bits: np.ndarray) -> np.ndarray:
        count = bits.sum(axis=0)
        return np.where(bits[0], count, -count % 6) / 6


class BOCV(_LineCode):
    """Binary Orientation Co-occurrence Vector: the sign of each of the six line filters.

    References
    ----------
    Z. Guo, D. Zhang, L. Zhang and W. Zuo, "Palmprint verification using binary orientation
    co-occurrence vector", Pattern Recognition Letters, 2009.
    """

    def bits(self, responses: np.ndarray) -> np.ndarray:
        return responses < 0


class OrdinalCode(TextureCode):
    """Ordinal Code: which of two perpendicular Gaussian bars is brighter, at 0°, 30° and 60°.

    References
    ----------
    Z. Sun, T. Tan, Y. Wang and S. Z. Li, "Ordinal palmprint representation for personal
    identification", CVPR, 2005.
    """

    def bank(self) -> FilterBank:
        length, width = 9, 3  # pixels to 1/e
        grids = map(turned_grid, ANGLES)
        bars = np.array([np.exp(-((along / length) ** 2) - (across / width) ** 2) for across, along in grids])
        return SmoothBank(bars[:3] - bars[3:])

    def bits(self, responses: np.ndarray) -> np.ndarray:
        return responses > 0


class RLOC(TextureCode):
    """Robust Line Orientation Code: the darkest of six 16×4 bars, matched pixel to area.

    A cell matches if the other code has its orientation in the same cell or one of the four beside it.
    The distance is the share of cells that do not, in the better of the two directions.

    References
    ----------
    W. Jia, D.-S. Huang and D. Zhang, "Palmprint verification based on robust line orientation code",
    Pattern Recognition, 2008.
    """

    def bank(self) -> FilterBank:
        """Return the modified finite Radon transform: 4 pixels of each row, or column, of a 16×16 window."""
        y, x = np.mgrid[:16, :16] - 7.5
        offsets = [
            (x * np.cos(angle) + y * np.sin(angle)) / max(abs(np.cos(angle)), np.sin(angle))
            for angle in ANGLES
        ]
        return FilterBank(np.abs(offsets) < 2)

    def bits(self, responses: np.ndarray) -> np.ndarray:
        return winners(responses)[:, None] == np.arange(len(ANGLES), dtype=np.uint8)[:, None, None]

    def index(self, gallery: np.ndarray) -> Index:
        return Index(self, gallery)  # the coarse stage ranks by plain Hamming distance

    def _levels(self, bits: np.ndarray) -> np.ndarray:
        return bits.argmax(axis=0) / 6

    def _compare(self, pair: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        (probes, gallery), shifts = pair, bitplanes.shifts_within(self.reach)
        forward = bitplanes.compare(probes, bitplanes.pack(self._areas(gallery)), shifts, probe_leads=True)
        backward = bitplanes.compare(self._areas(probes), bitplanes.pack(gallery), shifts, probe_leads=False)
        return np.minimum(forward, backward)

    @staticmethod
    def _areas(codes: np.ndarray) -> np.ndarray:
        """Spread each cell's orientation to the four cells beside it."""
        lines = codes[:, 1:]
        areas = lines | lines << 1 | lines >> 1
        areas[..., 1:] |= lines[..., :-1]
        areas[..., :-1] |= lines[..., 1:]
        return np.concatenate([codes[:, :1], areas], axis=1)
