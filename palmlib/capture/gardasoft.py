"""LEDs on a Gardasoft RT-series controller, over RS-232.

The commands are those of the RTxxx user manual, sections 12 and 13. Nothing is saved in the controller.
"""

import re
from collections.abc import Mapping

from ..errors import CaptureError
from .serial_link import SerialLink

BAUD = 115200

_ERRORS = {
    1: "a parameter is invalid; does the controller have these channels?",
    2: "the command is unknown; is this an RT-series controller?",
    5: "a value was out of range and has been changed",
    19: "a light has no rating; set one on the controller",
    44: "the controller is too hot",
}


class GardasoftLeds:
    """Each channel is an output in continuous mode, at a percentage of its light's rating."""

    def __init__(self, link: SerialLink, outputs: Mapping[str, int]) -> None:
        self._link, self._outputs = link, dict(outputs)
        version = self._command("VR", rb"([^>]*[^>\s][^>]*)>").removeprefix("VR").strip()
        self._version = re.escape(version.encode("ascii", "replace"))
        self._in_step = True
        self.description = {"controller": "gardasoft", "version": version, "channels": self._outputs}
        self.shine({})

    def shine(self, levels: Mapping[str, float]) -> None:
        """Set the named channels to levels of 0-1 and all others to 0; return once that is confirmed."""
        percent = {
            output: round(100 * levels.get(channel, 0), 1) for channel, output in self._outputs.items()
        }
        line = ";".join(f"RS{output},{setting:g}" for output, setting in percent.items())
        # All prompts look alike, so a late one would confirm the next command, and so on for ever.
        # After a miss, the version marks the right reply; otherwise it marks a late one.
        was_in_step, self._in_step = self._in_step, False
        if was_in_step:
            self._command(line, rb"(?:^|>)((?:(?!%b)[^>])*)>" % self._version)
        else:
            self._command(line + ";VR", rb"([^>]*%b[^>]*)>" % self._version)
        self._in_step = True

    def _command(self, line: str, answer: bytes) -> str:
        reply = self._link.ask(line.encode() + b"\r", answer)[1].decode("ascii", "replace").strip()
        if error := re.search(r"Err\s*(\d+)", reply):
            meaning = _ERRORS.get(int(error[1]), "see the error codes in its manual")
            raise CaptureError(f"{self._link.name} answered {line} with {error[0]}: {meaning}")
        return reply

    def close(self) -> None:
        """Release the port."""
        self._link.close()
