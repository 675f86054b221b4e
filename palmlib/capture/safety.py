"""Switch the LEDs off on every way out of a block."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import CaptureError
from .devices import Leds

_ENDINGS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")


@contextmanager
def off_afterwards(leds: Leds) -> Iterator[None]:
    """Switch `leds` off when the block ends, be it by returning, an error, Ctrl-C or termination.

    A signal stops the block, waits until the LEDs are off, and then takes its usual course.
    """
    received: list[int] = []
    armed = True

    def stop(number: int, _: object) -> None:
        nonlocal armed
        received.append(number)
        if armed:  # at most once, so that a second Ctrl-C cannot cut the switching off short
            armed = False
            raise KeyboardInterrupt

    numbers = [getattr(signal, name) for name in _ENDINGS if hasattr(signal, name)]
    on_main_thread = threading.current_thread() is threading.main_thread()
    handlers = {n: signal.getsignal(n) for n in numbers if on_main_thread}
    handlers = {n: handler for n, handler in handlers.items() if handler not in (None, signal.SIG_IGN)}
    cause = ""
    try:
        try:
            for number in handlers:
                signal.signal(number, stop)
            yield
        except CaptureError as error:
            cause = str(error)
            raise
        finally:
            armed = False
    finally:
        try:
            leds.shine({})
        except CaptureError as error:
            raise CaptureError(f"{cause or error}. THE LEDS MAY STILL BE ON: cut their power") from error
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            # Termination first: the KeyboardInterrupt of a Ctrl-C would end this loop.
            for number in sorted(set(received), key=lambda number: number == signal.SIGINT):
                signal.raise_signal(number)
