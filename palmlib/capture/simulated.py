"""A rig whose camera and LEDs are simulated, and which supplies its own hands."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from ..lights import WAVELENGTHS
from ..simulation import Palm, Sensor
from .rig import Rig
from .settings import RigSettings

_UNIT_EXPOSURE_MS = 10.0
_RETAKE_STEP = 1_000_000  # keeps the placing of a retake apart from those of later samples


class Bench:
    """The simulated hand, LEDs and camera. It serves as both `Camera` and `Leds`.

    Attributes
    ----------
    dead : set of str
        Channels that do not light, to try the checks.
    drift : float
        Pixels by which the hand slides between one frame and the next.
    defocus : float
        The lens's blur in pixels, beyond its usual.
    """

    bit_depth = 12
    exposure_range: tuple[float, float] | None = (0.05, 1000.0)

    def __init__(self) -> None:
        self.description: dict[str, Any] = {"model": "palmlib simulator"}
        self.dead: set[str] = set()
        self.drift = self.defocus = 0.0
        self._levels: dict[str, float] = {}
        self._exposure_ms = _UNIT_EXPOSURE_MS
        self._palm = lru_cache(1)(Palm)
        self.place("calibration", 1, 1)

    def place(self, palm: str, session: int, placing: int) -> None:
        """Lay down the hand that the ID `palm` always stands for."""
        index = int.from_bytes(hashlib.sha256(palm.encode()).digest()[:8])
        self._shot = self._palm(index).shot(session, placing)
        self._noise = np.random.default_rng([index, session, placing])
        self._slid = 0.0

    def shine(self, levels: Mapping[str, float]) -> None:
        """Set the LEDs."""
        self._levels = dict(levels)

    def set_exposure(self, milliseconds: float) -> float:
        """Set the exposure, to whole microseconds."""
        self._exposure_ms = round(milliseconds, 3)
        return self._exposure_ms

    def prepare(self) -> None:
        """Do nothing: no frames queue here."""

    def grab(self) -> np.ndarray:
        """Photograph the hand under whichever LEDs are on."""
        scene = self._shot.radiance({led: x for led, x in self._levels.items() if led not in self.dead})
        if self.drift:
            self._slid += self.drift
            shift = np.array([[1, 0, 0], [0, 1, self._slid]], float)
            scene = cv2.warpAffine(scene, shift, scene.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        sensor = Sensor(bit_depth=self.bit_depth, blur=Sensor.blur + self.defocus)
        return sensor.expose(scene, exposure=self._exposure_ms / _UNIT_EXPOSURE_MS, rng=self._noise)

    def close(self) -> None:
        """Do nothing: there is nothing to release."""


class SimulatedRig(Rig):
    """The paper's seven lights and NIR, already calibrated. Its `bench` can be made to misbehave."""

    source = "simulated"

    def __init__(self) -> None:
        self.bench = Bench()
        self._tries: Counter[tuple[str, int, int]] = Counter()
        lines = {led: f"Line{number}" for number, led in enumerate(WAVELENGTHS, start=1)}
        described = {"settle_ms": 0, "leds": {"controller": "camera", "channels": lines}}
        super().__init__(self.bench, self.bench, RigSettings.model_validate(described))
        self.calibrate()

    def expect(self, palm: str, session: int, sample: int) -> None:
        """Place the simulated hand of this ID anew. Asking again for the same sample gives a new placing."""
        self._tries[palm, session, sample] += 1
        self.bench.place(palm, session, sample + _RETAKE_STEP * (self._tries[palm, session, sample] - 1))
