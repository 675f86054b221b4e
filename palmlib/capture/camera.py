"""A GenICam camera, through harvesters and any GenTL producer."""

import os
import signal
import threading
from contextlib import ExitStack, suppress
from typing import Any, ClassVar

import numpy as np

from ..errors import CaptureError
from .features import Features, camera_errors
from .pixels import BIT_DEPTHS, choose_format
from .producers import choose_camera, find_producers, list_cameras, start_harvester
from .settings import CameraSettings
from .stream import FreshFrames

# Counts must be proportional to light, and must not depend on the frames before.
_PLAIN_CAMERA = {
    "AcquisitionMode": "Continuous",
    "ExposureMode": "Timed",
    "ExposureAuto": "Off",
    "GainAuto": "Off",
    "GammaEnable": False,
    "Gamma": 1.0,
}
_EXPOSURE_STEP_US = 50  # a sensor rounds its exposure to whole rows
_GAIN_STEP_DB = 0.5


class GenICamCamera:
    """An open camera; see `Camera` for its attributes.

    A process can load a producer only once, so opening a camera closes the one opened before. That is
    what lets a notebook cell run twice.
    """

    current: ClassVar[GenICamCamera | None] = None

    def __init__(self, settings: CameraSettings) -> None:
        self.producers = find_producers(settings.producer)
        if GenICamCamera.current is not None:
            GenICamCamera.current.close()
        harvester = start_harvester(self.producers)
        with ExitStack() as undo, camera_errors("open"):
            undo.callback(_release, harvester.reset)
            self.neighbours = list_cameras(harvester)
            index = choose_camera(self.neighbours, settings.serial, self.producers)
            acquirer = _create_acquirer(harvester, index)
            undo.callback(_release, acquirer.destroy)
            self.features = Features(acquirer.remote_device.node_map)
            undo.callback(self.features.close)
            self.description: dict[str, Any] = self.neighbours[index] | self._configure(settings)
            self._frames = FreshFrames(
                acquirer,
                self.features,
                self.description["pixel_format"],
                triggered=self.description["triggered"],
                skip=settings.skip_frames,
                timeout=settings.timeout_ms / 1000,
            )
            self._undo = undo.pop_all()
        GenICamCamera.current = self

    def _configure(self, settings: CameraSettings) -> dict[str, Any]:
        features = self.features
        for name, value in _PLAIN_CAMERA.items():
            features.prefer(name, value)
        for name, value in settings.features.items():
            try:
                features.set(name, value)
            except CaptureError as error:
                raise CaptureError(f"camera.features.{name}: {error}") from error
        pixel_format = choose_format(features.choices("PixelFormat"), settings.pixel_format)
        features.set("PixelFormat", pixel_format)
        self.bit_depth = BIT_DEPTHS[pixel_format]
        # Without a setting, the least gain: one left by another program would differ between sessions.
        if settings.gain_db is not None:
            gain = features.set("Gain", settings.gain_db, tolerance=_GAIN_STEP_DB)
        elif features.has("Gain"):
            if "Gain" not in settings.features:
                features.prefer("Gain", max(0.0, features.limits("Gain")[0]))
            gain = features.get("Gain")
        else:
            gain = None
        triggered = self._arm_trigger(settings.trigger)
        self._exposure_name = features.first("ExposureTime", "ExposureTimeAbs")
        self._exposure_ms = 0.0
        self.exposure_range: tuple[float, float] | None = None
        if self._exposure_name:
            shortest, longest = features.limits(self._exposure_name)
            self.exposure_range = (shortest / 1000, longest / 1000)
            self._exposure_ms = features.get(self._exposure_name) / 1000
        return {
            "pixel_format": pixel_format,
            "gain_db": gain,
            "triggered": triggered,
            "features": settings.features,
        }

    def _arm_trigger(self, wanted: bool | None) -> bool:
        features = self.features
        selectors = features.choices("TriggerSelector")
        for selector in selectors:  # a trigger left on by another program would block every frame
            features.set("TriggerSelector", selector)
            features.prefer("TriggerMode", "Off")
        if start := next((name for name in ("FrameStart", "ExposureStart") if name in selectors), None):
            features.set("TriggerSelector", start)
        possible = (
            (start is not None or not selectors)
            and "On" in features.choices("TriggerMode")
            and "Software" in features.choices("TriggerSource")
        )
        if wanted and not possible:
            raise CaptureError("camera.trigger: this camera has no software trigger; remove the key")
        if wanted is False or not possible:
            features.prefer("TriggerMode", "Off")
            return False
        features.set("TriggerSource", "Software")
        features.set("TriggerMode", "On")
        return True

    def set_exposure(self, milliseconds: float) -> float:
        """Set the exposure, and return the one that the camera took."""
        if self._exposure_name is None:
            raise CaptureError("this camera's exposure cannot be set: remove exposure_ms from the rig file")
        # Whole microseconds suit float and integer features alike.
        shortest, longest = self.features.limits(self._exposure_name)
        microseconds = round(milliseconds * 1000)
        if not shortest - 1 <= microseconds <= longest + 1:
            raise CaptureError(
                f"exposure_ms: this camera takes {shortest / 1000:g} to {longest / 1000:g} ms, "
                f"not {milliseconds:g}"
            )
        within = min(max(microseconds, shortest), longest)
        self._exposure_ms = self.features.set(self._exposure_name, within, tolerance=_EXPOSURE_STEP_US) / 1000
        return self._exposure_ms

    def prepare(self) -> None:
        """Drop old frames now, so that `grab` need not wait for them."""
        self._stream().prepare()

    def grab(self) -> np.ndarray:
        """Return a frame, uint8 or uint16, whose exposure began after this call."""
        return self._stream().take(self._exposure_ms / 1000)

    def _stream(self) -> FreshFrames:
        self.features.has("Width")  # raises if the camera is closed, before a freed stream is touched
        return self._frames

    def close(self) -> None:
        """Release the camera and its producer. Closing twice does nothing."""
        self._undo.close()
        if GenICamCamera.current is self:
            GenICamCamera.current = None


def find_cameras(producer: str | os.PathLike[str] | None = None) -> list[dict[str, str]]:
    """Return the vendor, model, serial number and interface of each camera that can be reached.

    Parameters
    ----------
    producer
        A ``.cti`` file or a folder of them; by default, the folders on ``GENICAM_GENTL64_PATH``.
    """
    producers = find_producers(producer)
    current = GenICamCamera.current
    if current is not None and set(current.producers) & set(producers):
        return current.neighbours  # a second look would find the producer busy, and so no cameras
    with start_harvester(producers) as harvester:
        return list_cameras(harvester)


def _create_acquirer(harvester: Any, index: int) -> Any:
    """Open a camera, undoing harvesters' own Ctrl-C handler: it frees the camera under a running fetch."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        return harvester.create(index)
    finally:
        if threading.current_thread() is threading.main_thread() and handler is not None:
            signal.signal(signal.SIGINT, handler)


def _release(step: Any) -> None:
    """Run a step of closing, which an unplugged camera may refuse."""
    with suppress(CaptureError), camera_errors("close"):
        step()
