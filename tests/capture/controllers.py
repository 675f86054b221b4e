"""Play an LED controller at the far end of a pseudo-terminal."""

import os
import pty
import re
import select
import threading
import tty


class Controller:
    """Keeps every byte `received`, and tells `on_change` the level of each output after each command."""

    def __init__(self, on_change=lambda outputs: None):
        self._master, self._slave = pty.openpty()
        tty.setraw(self._slave)
        self.port = os.ttyname(self._slave)
        self.received, self.outputs, self.silent = b"", {}, False
        self._on_change = on_change
        self._plugged = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        """Obey what was sent so far, then close the port."""
        if self._plugged:
            self._plugged = False
            self._thread.join()
            os.close(self._master)
            os.close(self._slave)

    def take_received(self):
        received, self.received = self.received, b""
        return received

    def _serve(self):
        waiting = b""
        while self._plugged or select.select([self._master], [], [], 0.05)[0]:
            if select.select([self._master], [], [], 0.01)[0]:
                data = os.read(self._master, 1024)
                self.received += data
                waiting += data
                while match := re.match(self.message, waiting, re.DOTALL):
                    waiting = waiting[match.end() :]
                    reply = self.obey(match[0])
                    self._on_change(self.outputs)
                    if not self.silent:
                        os.write(self._master, reply)


class Arduino(Controller):
    """StandardFirmata on a board of 46 pins, which streams an analogue input between its answers."""

    message = rb"\xf9|[\xe0-\xef\xf4\xf5]..|\xf0[^\xf7]*\xf7"
    pwm_pins = (3, 5, 6, 9, 10, 11, 44)

    def __init__(self, *args, version=(2, 5), asks_while_booting=0):
        self.version, self.asks_while_booting = version, asks_while_booting
        self.modes, self.stuck = {}, False
        super().__init__(*args)

    def obey(self, message):
        match list(message):
            case [0xF9] if self.asks_while_booting:
                self.asks_while_booting -= 1
            case [0xF9]:
                return bytes([0xF9, *self.version])
            case [0xF0, 0x6B, 0xF7]:
                pins = [
                    b"\x00\x01\x01\x01" * (pin > 1) + b"\x03\x08" * (pin in self.pwm_pins) + b"\x7f"
                    for pin in range(46)
                ]
                return b"\xf0\x6c" + b"".join(pins) + b"\xf7"
            case [0xF4, pin, mode]:
                self.modes[pin], self.outputs[pin] = mode, 0
            case [0xF5, pin, value] if self.modes[pin] == 1 and not self.stuck:
                self.outputs[pin] = value
            case [0xF0, 0x6F, pin, low, high, 0xF7] if self.modes[pin] == 3:
                self.outputs[pin] = low | high << 7
            case [command, low, high] if command >> 4 == 0xE and self.modes[command & 15] == 3:
                self.outputs[command & 15] = low | high << 7
            case [0xF0, 0x6D, pin, 0xF7]:
                high, low = divmod(self.outputs[pin], 128)
                return bytes([0xF0, 0x6E, pin, self.modes[pin], low, *[high] * bool(high), 0xF7, 0xE0, 10, 2])
        return b""


class Gardasoft(Controller):
    """An RT controller with four channels."""

    message = rb"[^\r]*\r"

    def obey(self, message):
        reply = b""
        for command in message.decode().strip().split(";"):
            if command == "VR":
                reply += b"RT460-20 (HW02) V031\r\n"
            elif setting := re.fullmatch(r"RS([1-4]),([\d.]+)", command):
                self.outputs[int(setting[1])] = float(setting[2])
            else:
                reply += b"Err 1\r\n"
        return reply + b">"
