"""A camera and its LEDs, working together to take cubes."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import numpy as np

from ..errors import CaptureError, InputError
from ..images import as_grey
from ..lights import light_name, locating_light
from .calibration import Calibration
from .devices import Camera, Cube, Frame, Leds, Source
from .radiometry import correct, dark_at, find_exposure, flat_gains, highlights
from .safety import Pause, off_afterwards
from .settings import RigSettings

_FLAT_FRAMES = 8


class Rig:
    """Takes one frame for each light. `open_rig` makes one from a rig file.

    The LEDs are on only inside a call, so a rig can stay open between the cells of a notebook.

    Parameters
    ----------
    camera, leds
        Open devices, which the rig closes when it is closed.
    settings
        The lights and their timing.
    calibration_file
        Where calibration is kept between runs.
    """

    source: Source = "real"

    def __init__(
        self, camera: Camera, leds: Leds, settings: RigSettings, calibration_file: Path | None = None
    ) -> None:
        self.camera, self.leds, self.settings = camera, leds, settings
        self._calibration_file = calibration_file
        self._calibration = (
            Calibration.load(calibration_file, self._setups()) if calibration_file else Calibration()
        )
        self._full_scale = 2**camera.bit_depth - 1
        self._dark_since = self._steady_since = time.monotonic()
        self._pause: Pause = time.sleep
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Switch the LEDs off, and release the controller and the camera. Closing twice does nothing."""
        if self._closed:
            return
        self._closed = True
        with closing(self.camera), closing(self.leds), suppress(CaptureError):
            # For LEDs lit through `leds`. The rig's own calls have switched off, or said that they could not.
            self.leds.shine({})

    @property
    def exposures(self) -> dict[str, float | None]:
        """Each light's exposure in milliseconds: from ``[exposure_ms]``, calibration or ``[camera]``."""
        known = self._calibration.exposures | self.settings.exposure_ms
        return {light: known.get(light, self.settings.camera.exposure_ms) for light in self.settings.lights}

    def expect(self, palm: str, session: int, sample: int) -> None:
        """Learn whose hand is placed next. Only the simulated rig, which supplies the hand, needs to."""

    def check_calibrated(self) -> None:
        """Raise `CaptureError` unless every light has its exposure, and its flat field if one is wanted."""
        unknown = [light for light, exposure in self.exposures.items() if exposure is None]
        if unknown and self.camera.exposure_range:
            raise CaptureError(
                f"no exposure is known for {', '.join(unknown)} on this rig: calibrate it "
                "(palmlib capture --rig FILE --calibrate), or give exposure_ms in the rig file"
            )
        unknown = [light for light in self.settings.lights if light not in self._calibration.flats]
        if unknown and self.settings.flat_field:
            raise CaptureError(
                f"flat_field: none is known for {', '.join(unknown)} on this rig: measure it "
                "(palmlib capture --rig FILE --measure-flat)"
            )

    def preview(self, light: str | None = None) -> np.ndarray:
        """Return one picture on the 0-255 scale, for aiming and focusing. It needs no calibration.

        By default the light is the one in which the palm is located.
        """
        light = light_name(light) if light else locating_light(self.settings.lights)
        if light not in self.settings.lights:
            raise InputError(f"this rig has no light '{light}'; it has {', '.join(self.settings.lights)}")
        with self._lighting():
            frame = self._photograph(self.settings.levels(light), self.exposures[light])
        return as_grey(frame.raw, bit_depth=self.camera.bit_depth)

    def show_led(self, channel: str, seconds: float = 2.0) -> None:
        """Light one channel for a person to see its colour: no monochrome camera can tell swapped wires."""
        if channel not in (channels := self.settings.leds.channels):
            raise InputError(f"this rig has no channel '{channel}'; it has {', '.join(channels)}")
        used = [self.settings.levels(light).get(channel, 0) for light in self.settings.lights]
        with self._lighting():
            self._shine({channel: max(used) or 1.0})
            self._pause(seconds)

    def take(self) -> Cube:
        """Photograph the hand in the dark and under every light. `inspect` tells whether the cube is good."""
        self.check_calibrated()
        settings, exposures = self.settings, self.exposures
        known = [exposure for exposure in exposures.values() if exposure is not None]
        extremes: Sequence[float | None] = sorted({min(known), max(known)}) if known else [None]
        with self._lighting():
            self._shine({})
            darks = [self._expose({}, exposure) for exposure in extremes]
            frames = {
                light: self._photograph(settings.levels(light), exposures[light]) for light in exposures
            }
            probes = [self._photograph(levels, exposure) for levels, exposure in _probes(frames)]
        if settings.dark_frame or settings.flat_field:
            for light, frame in frames.items():
                gains = self._calibration.flats[light] if settings.flat_field else None
                corrected = correct(frame.raw, dark_at(darks, frame.exposure_ms), gains, self._full_scale)
                frames[light] = replace(frame, corrected=corrected)
        device = {
            "camera": self.camera.description,
            "leds": self.leds.description,
            "settle_ms": settings.settle_ms,
            "dark_frame": settings.dark_frame or settings.flat_field,
            "flat_field": settings.flat_field,
        }
        return Cube(frames, self.camera.bit_depth, self.source, device, darks, probes)

    def calibrate(self) -> dict[str, float | None]:
        """Find and keep each light's exposure, with a hand in view, and return `exposures`.

        Use the palest hand that you expect: its highlights are put at 70% of full scale.
        """
        if self.camera.exposure_range is None:
            raise CaptureError("this camera's exposure cannot be set, so there is nothing to calibrate")
        with self._lighting():
            wanted = [light for light in self.settings.lights if light not in self.settings.exposure_ms]
            found = {light: self._find_exposure(light) for light in wanted}
        self._calibration.exposures = {light: exposure for light, exposure in found.items() if exposure}
        self._save_calibration()
        return self.exposures

    def measure_flat_field(self) -> None:
        """Measure and keep each light's unevenness, with a plain white card filling the view."""
        flats = {}
        with self._lighting():
            for light in self.settings.lights:
                exposure = self._find_exposure(light)
                card = self._average(self.settings.levels(light), exposure)
                flats[light] = flat_gains(card - self._average({}, exposure), light)
        self._calibration.flats = flats
        self._save_calibration()

    @contextmanager
    def _lighting(self) -> Iterator[None]:
        if self._closed:
            raise CaptureError("this rig is closed, perhaps because another was opened: open it again")
        with off_afterwards(self.leds) as self._pause:
            yield
        self._dark_since = time.monotonic()

    def _find_exposure(self, light: str) -> float | None:
        """Return the exposure that suits what is in view; None if the camera has no choice."""
        if self.camera.exposure_range is None:
            return None
        levels = self.settings.levels(light)
        self._shine(levels)
        exposure = find_exposure(
            lambda exposure: highlights(self._expose(levels, exposure).raw) / self._full_scale,
            self.camera.exposure_range,
            light,
        )
        lit = self._expose(levels, exposure)
        if highlights(self._photograph({}, exposure).raw) > highlights(lit.raw) / 2:
            raise CaptureError(f"{light} adds little to the stray light: check its LED, and shield the rig")
        return lit.exposure_ms

    def _average(self, levels: Mapping[str, float], exposure: float | None) -> np.ndarray:
        self._shine(levels)
        total = np.zeros((), np.float32)
        for _ in range(_FLAT_FRAMES):
            total = total + self._expose(levels, exposure).raw
        return total / _FLAT_FRAMES

    def _photograph(self, levels: Mapping[str, float], exposure: float | None) -> Frame:
        self._shine(levels)
        return self._expose(levels, exposure)

    def _shine(self, levels: Mapping[str, float]) -> None:
        """Switch the LEDs. Their settling time starts now, unless they have been off all along."""
        self.leds.shine(levels)
        now = time.monotonic()
        self._dark_since = float("inf") if levels else min(self._dark_since, now)
        self._steady_since = min(self._dark_since, now)

    def _expose(self, levels: Mapping[str, float], exposure: float | None) -> Frame:
        taken = None if exposure is None else self.camera.set_exposure(exposure)
        self.camera.prepare()
        self._pause(self._steady_since + self.settings.settle_ms / 1000 - time.monotonic())
        return Frame(self.camera.grab(), dict(levels), taken, datetime.now(UTC))

    def _setups(self) -> dict[str, str]:
        camera = {key: value for key, value in self.camera.description.items() if key != "triggered"}
        setups = {}
        for light in self.settings.lights:
            wiring = {
                name: [self.settings.leds.channels[name], x]
                for name, x in self.settings.levels(light).items()
            }
            setups[light] = json.dumps({"camera": camera, "leds": wiring}, sort_keys=True)
        return setups

    def _save_calibration(self) -> None:
        if self._calibration_file:
            self._calibration.save(self._calibration_file, self._setups())


def _probes(frames: Mapping[str, Frame]) -> list[tuple[dict[str, float], float | None]]:
    """Return the level and exposure at which to try each channel that no light shows alone."""
    alone = [set(frame.levels) for frame in frames.values() if len(frame.levels) == 1]
    probes = {}
    for frame in sorted(frames.values(), key=lambda frame: frame.exposure_ms or 0):
        for channel, level in frame.levels.items():
            if {channel} not in alone:
                probes[channel] = ({channel: level}, frame.exposure_ms)
    return list(probes.values())
