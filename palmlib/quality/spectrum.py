"""Measure how evenly an ROI's spectrum is filled: interference adds peaks, and motion empties sectors."""

import cv2
import numpy as np

_SIDE, _SECTORS = 64, 8
_RINGS = {"coarse": (4, 11), "fine": (11, 26)}  # in cycles across the ROI

SPECTRAL_MEASURES = tuple(f"{name}_{ring}" for ring in _RINGS for name in ("peak", "fullest", "emptiest"))
"""Each ring's strongest frequency, strongest sector and weakest sector, in stops from its mean."""

_CYCLES = np.fft.fftfreq(_SIDE, 1 / _SIDE)
_FREQUENCY = (_CYCLES[:, None] + 1j * _CYCLES).ravel()
_PLACES = [
    np.flatnonzero((low <= abs(_FREQUENCY)) & (abs(_FREQUENCY) < high)) for low, high in _RINGS.values()
]
_SECTOR = np.rint(np.angle(_FREQUENCY) / np.pi * _SECTORS).astype(int) % _SECTORS
_TAPER = np.sin(np.pi * (np.arange(_SIDE) + 0.5) / _SIDE)
_WINDOW = np.outer(_TAPER, _TAPER).astype(np.float32)


def measure_spectrum(halved: np.ndarray) -> np.ndarray:
    """Return the `SPECTRAL_MEASURES` of a float32 ROI at half size, shape (64, 64)."""
    # The Laplacian levels a palm's falling spectrum, so that all frequencies of a ring count alike.
    parts = cv2.dft(cv2.Laplacian(halved, -1) * _WINDOW, flags=cv2.DFT_COMPLEX_OUTPUT)
    spectrum = parts.view(np.complex64).ravel()
    measures = []
    for places in _PLACES:
        power, sector = abs(spectrum[places]) ** 2 + 0.01, _SECTOR[places]
        sectors = np.bincount(sector, power) / np.bincount(sector)
        measures.append(np.array([power.max(), sectors.max(), sectors.min()]) / sectors.mean())
    return np.log2(measures).ravel()
