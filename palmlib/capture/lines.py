"""LEDs switched by the camera's own output lines, with the features of the GenICam SFNC."""

from collections.abc import Mapping

from ..errors import CaptureError
from .features import Features


class CameraLineLeds:
    """Each channel is an output line, fed by one of the camera's user outputs. Writes are read back."""

    def __init__(self, features: Features, lines: Mapping[str, str], *, active_low: bool) -> None:
        self._features = features
        self._outputs: dict[str, str] = {}
        self.description = {"controller": "camera", "channels": dict(lines)}
        for channel, line in lines.items():
            try:
                self._outputs[channel] = self._connect(line, active_low)
            except CaptureError as error:
                raise CaptureError(f"leds.channels.{channel}: {error}") from error

    def _connect(self, line: str, active_low: bool) -> str:
        features = self._features
        features.set("LineSelector", line)
        features.set("LineMode", "Output")
        if active_low or features.has("LineInverter"):
            features.set("LineInverter", active_low)
        sources = set(features.choices("LineSource")) - set(self._outputs.values())
        output = next((name for name in features.choices("UserOutputSelector") if name in sources), None)
        if output is None:
            raise CaptureError(f"the camera has no user output left that can drive {line}")
        self._switch(output, on=False)
        features.set("LineSource", output)
        return output

    def _switch(self, output: str, *, on: bool) -> None:
        self._features.set("UserOutputSelector", output)
        self._features.set("UserOutputValue", on)

    def shine(self, levels: Mapping[str, float]) -> None:
        """Switch the named channels on and all others off; return once that is confirmed."""
        failures = []
        for channel, output in self._outputs.items():
            try:
                self._switch(output, on=channel in levels)
            except CaptureError as error:  # the other lines must still go off
                failures.append(error)
        if failures:
            raise failures[0]

    def close(self) -> None:
        """Do nothing: the lines go with the camera."""
