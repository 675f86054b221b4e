"""LEDs on the pins of an Arduino that runs StandardFirmata.

The messages are those of the Firmata protocol 2.5, https://github.com/firmata/protocol.
"""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress

from ..errors import CaptureError
from .serial_link import SerialLink

BAUD = 57600

_ANALOG, _SYSEX, _SET_MODE, _SET_PIN, _END, _VERSION = 0xE0, 0xF0, 0xF4, 0xF5, 0xF7, 0xF9
_ASK_CAPABILITIES, _ASK_STATE, _STATE, _EXTENDED_ANALOG = 0x6B, 0x6D, 0x6E, 0x6F
_OUTPUT, _PWM = 1, 3
_BOOT_ASKS = 4


class FirmataLeds:
    """Each channel is a pin: switched, or driven by PWM if it is among `dimmed`. Writes are read back."""

    def __init__(self, link: SerialLink, pins: Mapping[str, int], dimmed: Collection[str]) -> None:
        self._link, self._pins = link, dict(pins)
        version = self._await_boot()
        if version < (2, 5):
            raise CaptureError(f"{link.name} speaks a Firmata older than 2.5: upload a newer StandardFirmata")
        self.description = {
            "controller": "firmata",
            "version": "{}.{}".format(*version),
            "channels": self._pins,
        }
        self._modes = {channel: _PWM if channel in dimmed else _OUTPUT for channel in pins}
        capabilities = self._ask_capabilities()
        self._full: dict[str, int] = {}
        for channel, pin in pins.items():
            mode = self._modes[channel]
            able = [number for number, modes in enumerate(capabilities) if mode in modes]
            if pin not in able:
                raise CaptureError(
                    f"leds.channels.{channel}: pin {pin} of this board cannot "
                    f"{'dim' if mode == _PWM else 'be an output'}; these can: {', '.join(map(str, able))}"
                )
            self._full[channel] = 2 ** capabilities[pin][mode] - 1 if mode == _PWM else 1
        self._write({}, first=b"".join(bytes([_SET_MODE, pins[name], self._modes[name]]) for name in pins))

    def _await_boot(self) -> tuple[int, int]:
        # Opening the port resets most boards, which then ignore everything for a few seconds.
        for _ in range(_BOOT_ASKS):
            with suppress(CaptureError):
                version = self._link.ask(
                    bytes([_VERSION]), rb"\xf9([\0-\x7f]{2})", timeout=2 * self._link.timeout
                )
                return version[1][0], version[1][1]
        raise CaptureError(f"{self._link.name} did not answer. Check leds.port, and upload StandardFirmata")

    def _ask_capabilities(self) -> list[dict[int, int]]:
        """Return for each pin the resolution in bits of each of its modes."""
        reply = self._link.ask(bytes([_SYSEX, _ASK_CAPABILITIES, _END]), rb"\xf0\x6c([\0-\x7f]*)\xf7")
        return [dict(zip(pin[::2], pin[1::2], strict=False)) for pin in reply[1].split(b"\x7f")]

    def shine(self, levels: Mapping[str, float]) -> None:
        """Set the named channels to levels of 0-1 and all others to 0; return once that is confirmed."""
        self._write(levels)

    def _write(self, levels: Mapping[str, float], first: bytes = b"") -> None:
        writes, queries, states = [], [], []
        for channel, pin in self._pins.items():
            mode, value = self._modes[channel], round(levels.get(channel, 0) * self._full[channel])
            low, high = value & 0x7F, value >> 7
            if mode == _OUTPUT:
                writes += [_SET_PIN, pin, value]
            elif pin < 16:
                writes += [_ANALOG + pin, low, high]
            else:
                writes += [_SYSEX, _EXTENDED_ANALOG, pin, low, high, _END]
            queries += [_SYSEX, _ASK_STATE, pin, _END]
            state = bytes([_SYSEX, _STATE, pin, mode, low, *([high] if high else [])])
            states.append(re.escape(state) + rb"\0*\xf7")
        # The board streams its analogue inputs, so other messages may come between the answers.
        self._link.ask(first + bytes(writes + queries), b".*?".join(states))

    def close(self) -> None:
        """Release the port."""
        self._link.close()
