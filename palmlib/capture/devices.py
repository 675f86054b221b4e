"""What a rig needs of a camera and of an LED controller, and the cube that it takes with them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Protocol

import numpy as np

from ..images import as_grey

Source = Literal["real", "simulated"]


class Camera(Protocol):
    """A monochrome camera.

    Attributes
    ----------
    bit_depth : int
        The bits that it fills in each pixel.
    exposure_range : tuple of float, or None
        The shortest and longest exposure in milliseconds; None if the exposure cannot be set.
    description : dict
        What a cube's record says of it.
    """

    bit_depth: int
    exposure_range: tuple[float, float] | None
    description: dict[str, Any]

    def set_exposure(self, milliseconds: float) -> float:
        """Set the exposure, and return the one that the camera took."""

    def prepare(self) -> None:
        """Do ahead of `grab` what need not wait for the LEDs to settle."""

    def grab(self) -> np.ndarray:
        """Return a frame, uint8 or uint16, whose exposure began after this call."""

    def close(self) -> None:
        """Release the camera."""


class Leds(Protocol):
    """An LED controller; `description` is what a cube's record says of it."""

    description: dict[str, Any]

    def shine(self, levels: Mapping[str, float]) -> None:
        """Set the named channels to levels of 0-1 and all others to 0; return once that is confirmed."""

    def close(self) -> None:
        """Release the controller."""


@dataclass(frozen=True)
class Frame:
    """One exposure.

    Attributes
    ----------
    raw : ndarray, shape (height, width)
        The camera's counts.
    levels : dict
        The level, 0-1, of each channel that was on.
    exposure_ms : float or None
        As read back from the camera; None if it has no exposure control.
    time : datetime
        When it arrived, in UTC.
    corrected : ndarray or None
        The counts after dark-frame or flat-field correction, if the rig asks for one.
    """

    raw: np.ndarray
    levels: dict[str, float]
    exposure_ms: float | None
    time: datetime
    corrected: np.ndarray | None = None

    @property
    def pixels(self) -> np.ndarray:
        """The counts that experiments use."""
        return self.raw if self.corrected is None else self.corrected


@dataclass(frozen=True)
class Cube:
    """One placing of a hand under every light of a rig.

    Attributes
    ----------
    frames : dict
        A `Frame` for each light, in the order taken.
    darks : list of Frame
        With the LEDs off, at the cube's shortest and longest exposure. They are not stored.
    probes : list of Frame
        Of each LED that no light uses alone, to see that it works. They are not stored.
    """

    frames: dict[str, Frame]
    bit_depth: int
    source: Source
    device: dict[str, Any]
    darks: list[Frame] = field(default_factory=list)
    probes: list[Frame] = field(default_factory=list)

    @property
    def full_scale(self) -> int:
        """The count of a saturated pixel."""
        return 2**self.bit_depth - 1

    def pictures(self) -> dict[str, np.ndarray]:
        """Return each light's frame on the 0-255 scale, as `read_image` gives it once stored."""
        return {
            light: as_grey(frame.pixels, bit_depth=self.bit_depth) for light, frame in self.frames.items()
        }
