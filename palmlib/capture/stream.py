"""Take frames from a harvesters stream so that none was exposed before it was asked for.

Frames wait in the host's queue, in the camera's memory and on the cable. Fetched in the obvious way,
they belong to an earlier light, and nothing says so.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..errors import CaptureError
from .features import Features, camera_errors
from .pixels import decode

# The command that latches the camera's clock and the feature that then holds it, by SFNC and by GigE Vision.
_CLOCKS = {"TimestampLatch": "TimestampLatchValue", "GevTimestampControlLatch": "GevTimestampValue"}
_GLANCE_SECONDS = 0.0005  # not 0, which harvesters takes for "wait for ever"
_WAIT_SECONDS = 0.05
_QUIET_SECONDS = 0.1  # longer than a frame takes to cross the cable
_MOST_QUEUED = 64


class _Arrival(NamedTuple):
    pixels: np.ndarray | None  # None for an incomplete buffer
    stamp: int | None


class FreshFrames:
    """A camera's stream, with or without a software trigger.

    Between frames the camera is idle: waiting for a trigger, or stopped if it has none. A frame is asked
    for only once the stream is silent. Without a trigger, the first `skip` frames are dropped too. Where
    the camera's clock can be read, a frame must also be stamped later than the request.
    """

    def __init__(
        self,
        acquirer: Any,
        features: Features,
        pixel_format: str,
        *,
        triggered: bool,
        skip: int,
        timeout: float,
    ) -> None:
        from harvesters.core import Callback

        self._acquirer, self._features, self._pixel_format = acquirer, features, pixel_format
        self._triggered, self._skip, self._timeout = triggered, 0 if triggered else skip, timeout
        self._in_step = self._prepared = False
        self._longest_exposure = 0.0
        self._incomplete: list[None] = []
        # try_fetch answers None for a timeout and for an incomplete buffer alike.
        callback = Callback()
        callback.emit = lambda context: self._incomplete.append(None)
        acquirer.add_callback(acquirer.Events.INCOMPLETE_BUFFER, callback)
        self._latch = next((latch for latch, value in _CLOCKS.items() if features.has(value)), None)
        self._clock_is_proven = False

    def prepare(self) -> None:
        """Wait for the stream to fall silent now, so that `take` has only to see that it still is."""
        with camera_errors("deliver a frame"):
            self._clear()
        self._prepared = True

    def take(self, exposure: float) -> np.ndarray:
        """Return a fresh frame; `exposure`, in seconds, lengthens the deadline."""
        self._longest_exposure = max(self._longest_exposure, exposure)
        with camera_errors("deliver a frame"):
            self._clear()
            self._in_step = self._prepared = (
                False  # until this request is answered, as its frame may come late
            )
            asked = self._read_clock()
            self._features.execute("TriggerSoftware" if self._triggered else "AcquisitionStart")
            pixels, stamp = self._await_fresh(asked if self._clock_is_proven else None, exposure)
            if pixels is None:
                raise CaptureError(
                    "the camera sent an incomplete frame. Check the cable, and lower the data rate "
                    "(a smaller frame, Mono8, or DeviceLinkThroughputLimit under [camera.features])"
                )
            if not self._clock_is_proven and asked is not None and stamp is not None:
                # Some producers stamp frames by the host's clock, which proves nothing.
                self._clock_is_proven = asked <= stamp <= (self._read_clock() or 0)
            self._idle()
        return pixels

    def _idle(self) -> None:
        if not self._triggered:
            self._features.execute("AcquisitionStop")
        self._in_step = True

    def _clear(self) -> None:
        """Leave the camera idle and the stream silent."""
        quiet = _QUIET_SECONDS + self._longest_exposure
        if not self._in_step:
            self._acquirer.stop()
            self._acquirer.start()
            self._idle()
        elif self._clock_is_proven and not self._triggered:
            quiet = _GLANCE_SECONDS  # a frame that comes later is known by its stamp
        elif (self._triggered or self._prepared) and self._is_silent(_GLANCE_SECONDS):
            return  # no frame is owed, so only one that nobody asked for calls for a wait
        if not self._drain(quiet) and self._triggered:
            raise CaptureError("the camera sends frames without being triggered: set camera.trigger = false")

    def _drain(self, quiet: float) -> bool:
        """Drop frames until none has come for `quiet` seconds, and tell whether that happened."""
        deadline = time.monotonic() + self._timeout
        for _ in range(_MOST_QUEUED):
            if self._is_silent(quiet):
                return True
            if time.monotonic() > deadline:
                break
        return False

    def _is_silent(self, seconds: float) -> bool:
        # On a busy computer, harvesters' time can run out before it has looked at the queue.
        return self._fetch(seconds) is None and self._fetch(_GLANCE_SECONDS) is None

    def _await_fresh(self, asked: int | None, exposure: float) -> _Arrival:
        patience = self._timeout + exposure
        deadline = time.monotonic() + patience
        # With a clock, one is enough: some cameras stamp the end of an exposure, not its start.
        to_skip, stale = self._skip if asked is None else min(self._skip, 1), 0
        overdue = False
        while not overdue:
            overdue = time.monotonic() > deadline  # one more look: the delay may be this computer's
            if (arrival := self._fetch(_WAIT_SECONDS)) is None:
                continue
            if asked is not None and arrival.stamp is not None and arrival.stamp < asked:
                stale += 1
            elif to_skip:
                to_skip -= 1
                deadline, overdue = time.monotonic() + patience, False
            else:
                return arrival
        self._features.get("Width")  # an unplugged camera often just falls silent; this tells it apart
        sent = f"only {stale} old frame(s)" if stale else "no frame"
        raise CaptureError(f"timeout: the camera sent {sent} within {patience:.2g} s (camera.timeout_ms)")

    def _read_clock(self) -> int | None:
        if self._latch is None or not self._features.has(self._latch):
            return None
        self._features.execute(self._latch)
        return self._features.get(_CLOCKS[self._latch])

    def _fetch(self, seconds: float) -> _Arrival | None:
        self._incomplete.clear()
        buffer = self._acquirer.try_fetch(timeout=seconds, is_raw=True)
        if buffer is None:
            return _Arrival(None, None) if self._incomplete else None
        try:
            return _Arrival(self._copy_pixels(buffer), _optional(lambda: buffer.timestamp) or None)
        finally:
            buffer.parent.queue_buffer(buffer)

    def _copy_pixels(self, buffer: Any) -> np.ndarray:
        data = np.frombuffer(buffer.raw_buffer, np.uint8)
        return decode(
            data[_optional(lambda: buffer.image_offset) : _optional(lambda: buffer.size_filled) or None],
            self._pixel_format,
            width=_optional(lambda: buffer.width) or self._features.get("Width"),
            height=_optional(lambda: buffer.height) or self._features.get("Height"),
            padding=_optional(lambda: buffer.padding_x),
        )


def _optional(read: Callable[[], int]) -> int:
    """Return a fact about a buffer, or 0 where the producer does not supply it."""
    from genicam import gentl

    try:
        return read()
    except gentl.GenericException:
        return 0
