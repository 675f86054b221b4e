"""Ask a controller on a serial port, and wait a limited time for its answer."""

import re
import time

import serial

from ..errors import CaptureError

_READ_SECONDS = 0.02
_KEPT_BYTES = 4096


class SerialLink:
    """An open port at 8 data bits, no parity and one stop bit."""

    def __init__(self, port: str, baud: int, *, device: str, timeout: float) -> None:
        self.name, self.timeout = f"the {device} on {port}", timeout
        try:
            self._port = serial.Serial(
                port, baud, timeout=_READ_SECONDS, write_timeout=timeout, exclusive=True
            )
        except OSError as error:
            from serial.tools.list_ports import comports

            ports = ", ".join(found.device for found in comports()) or "none"
            raise CaptureError(
                f"leds.port: cannot open {port}: {error.strerror or error}. Serial ports found: {ports}"
            ) from error

    def ask(self, message: bytes, answer: bytes, *, timeout: float | None = None) -> re.Match[bytes]:
        """Send `message`, and return the first reply that fits the regular expression `answer`."""
        timeout = timeout or self.timeout
        received = b""
        if not self._port.is_open:
            raise CaptureError(f"{self.name} is closed")
        try:
            self._port.read(self._port.in_waiting)  # late answers to earlier messages
            self._port.write(message)
            deadline, overdue = time.monotonic() + timeout, False
            while not overdue:
                overdue = time.monotonic() > deadline  # one more read: the delay may be this computer's
                received = received[-_KEPT_BYTES:] + self._port.read(self._port.in_waiting or 1)
                if match := re.search(answer, received, re.DOTALL):
                    return match
        except OSError as error:
            raise CaptureError(f"lost {self.name}, which may be unplugged: {error}") from error
        if received:
            raise CaptureError(f"{self.name} did not confirm a command; it answered {received[-40:]!r}")
        raise CaptureError(f"{self.name} did not answer within {timeout:g} s. Check its power and cable")

    def close(self) -> None:
        """Release the port."""
        self._port.close()
