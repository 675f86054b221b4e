"""A monochrome camera: lens blur, shot noise, read noise and quantisation."""

import math
from dataclasses import dataclass
from numbers import Real

import cv2
import numpy as np

from palmlib.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """A linear monochrome camera.

    Parameters
    ----------
    bit_depth : int
        Bits in a pixel, from 8 to 16.
    blur : float
        Standard deviation of the lens's blur, in pixels.
    full_well : float
        Electrons at full scale. Fewer give more shot noise.
    read_noise : float
        Standard deviation of the noise in the dark, in electrons.
    """

    bit_depth: int = 8
    blur: float = 0.42
    full_well: float = 40_000
    read_noise: float = 40

    def __post_init__(self) -> None:
        if self.bit_depth not in range(8, 17):
            raise InputError(f"bit_depth must be a whole number from 8 to 16, not {self.bit_depth!r}")
        require_range("blur", self.blur, 0, 100)
        require_range("full_well", self.full_well, 1, 1e12)
        require_range("read_noise", self.read_noise, 0, 1e12)

    def expose(self, radiance: np.ndarray, *, exposure: float = 1.0, rng: np.random.Generator) -> np.ndarray:
        """Photograph a scene.

        Parameters
        ----------
        radiance : (H, W) array
            Linear light, as `Shot.radiance` gives it.
        exposure : float
            Relative exposure time. A pixel saturates where ``radiance * exposure`` reaches 1.
        rng : numpy.random.Generator
            The source of the noise.

        Returns
        -------
        (H, W) array
            From 0 to ``2**bit_depth - 1``: uint8 at 8 bits, otherwise uint16.
        """
        light = np.asarray(radiance, np.float32)
        if light.ndim != 2 or not light.size or not 0 <= light.min() <= light.max() < math.inf:
            raise InputError("radiance must be a 2-D array of finite values, none negative")
        require_range("exposure", exposure, 0, 1e12)
        if self.blur:
            light = np.asarray(cv2.GaussianBlur(light, (0, 0), self.blur))
        signal = light * np.float32(exposure)
        # With thousands of electrons, Poisson noise is as good as Gaussian.
        variance = signal / np.float32(self.full_well) + np.float32((self.read_noise / self.full_well) ** 2)
        signal += np.sqrt(variance) * rng.standard_normal(signal.shape, np.float32)
        counts = np.rint(signal.clip(0, 1) * (2**self.bit_depth - 1))
        return counts.astype(np.uint8 if self.bit_depth == 8 else np.uint16)


def require_range(name: str, value: object, least: float, most: float) -> None:
    """Raise `InputError` unless a setting is a number from `least` to `most`."""
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}")
