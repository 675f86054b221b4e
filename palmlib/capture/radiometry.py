"""The arithmetic of exposure, dark frames and flat fields."""

from collections.abc import Callable, Sequence

import numpy as np

from ..errors import CaptureError
from .devices import Frame

TARGET = 0.7
"""Where calibration puts a light's highlights, as a share of full scale. The rest is room for paler hands."""

LONGEST_EXPOSURE_MS = 200.0
"""Beyond this, calibration gives up: no hand keeps still through seven such frames."""

_MOST_GAIN = 4.0


def highlights(counts: np.ndarray) -> float:
    """Return the count that 1% of the pixels exceed: the brightest skin, but not a glint or hot pixel."""
    return float(np.percentile(counts[::2, ::2], 99))


def find_exposure(brightness: Callable[[float], float], limits: tuple[float, float], light: str) -> float:
    """Return the exposure in milliseconds at which `brightness`, a share of full scale, meets `TARGET`."""
    shortest, longest = limits[0], min(limits[1], LONGEST_EXPOSURE_MS)
    exposure = min(max(10.0, shortest), longest)
    for _ in range(20):
        level = brightness(exposure)
        if abs(level - TARGET) < 0.02:
            return exposure
        # A saturated frame does not say by how much, and a black one is mostly noise.
        factor = 0.25 if level > 0.95 else TARGET / max(level, TARGET / 8)
        if exposure == longest and factor > 1:
            if level > TARGET / 2:
                return exposure
            raise CaptureError(
                f"{light} is too dark even at {longest:g} ms. Is a hand in view and does the LED light? "
                "If so, open the aperture or raise camera.gain_db"
            )
        if exposure == shortest and factor < 1:
            if level < 0.9:
                return exposure
            raise CaptureError(f"{light} is too bright even at {shortest:g} ms: close the aperture")
        exposure = min(max(exposure * factor, shortest), longest)
    raise CaptureError(f"the brightness of {light} does not settle: keep the hand still, and avoid flicker")


def dark_at(darks: Sequence[Frame], exposure_ms: float | None) -> np.ndarray:
    """Return the frame that the LEDs-off rig would give at this exposure.

    The black level is constant, while stray light and dark current grow with time, so two frames give all.
    """
    short, long = darks[0], darks[-1]
    if exposure_ms is None or short.exposure_ms is None or long.exposure_ms in (None, short.exposure_ms):
        return long.raw.astype(np.float32)
    share = np.float32((exposure_ms - short.exposure_ms) / (long.exposure_ms - short.exposure_ms))
    return short.raw * (1 - share) + long.raw * share


def flat_gains(card: np.ndarray, light: str) -> np.ndarray:
    """Return the gain that evens out each pixel, from a picture of a plain card less its dark frame."""
    low, middle, high = np.percentile(card, [20, 50, 90])
    if low <= high / _MOST_GAIN:
        raise CaptureError(
            f"under {light}, the view is too uneven for a flat field: fill it with a plain card"
        )
    return (middle / np.maximum(card, middle / _MOST_GAIN)).astype(np.float32)


def correct(raw: np.ndarray, dark: np.ndarray, gains: np.ndarray | None, full_scale: int) -> np.ndarray:
    """Return ``(raw - dark) * gains`` as counts. Saturated pixels stay so, to be recognised as such."""
    if gains is not None and gains.shape != raw.shape:
        raise CaptureError("the flat field is of another frame size: measure it again")
    signal = (raw - dark) * (1 if gains is None else gains)
    return np.where(raw >= full_scale, raw, np.rint(signal).clip(0, full_scale).astype(raw.dtype))
