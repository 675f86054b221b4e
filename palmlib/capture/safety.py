"""Switch the LEDs off on every way out of a block."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..errors import CaptureError
from .devices import Leds

Pause = Callable[[float], None]

_ENDINGS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
_SUSPEND = "SIGTSTP"
_NAP_SECONDS = 0.02


@contextmanager
def off_afterwards(leds: Leds) -> Iterator[Pause]:
    """Switch `leds` off when the block ends, be it by returning, an error, Ctrl-C or termination.

    The block gets a function that sleeps for some seconds. A signal stops the block there, so never in
    the middle of a message to a device; a second signal stops it at once. When the LEDs are off, the signal
    takes its usual course. Ctrl-Z waits for the block's end.
    """
    received: list[int] = []
    stopping = switching_off = False

    def note(number: int, _: object) -> None:
        nonlocal stopping, switching_off
        received.append(number)
        if signal.Signals(number).name == _SUSPEND:
            return
        if stopping and not switching_off:
            switching_off = True
            raise KeyboardInterrupt
        stopping = True

    def pause(seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not stopping and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, _NAP_SECONDS))
        if stopping:
            raise KeyboardInterrupt

    numbers = [getattr(signal, name) for name in (*_ENDINGS, _SUSPEND) if hasattr(signal, name)]
    on_main_thread = threading.current_thread() is threading.main_thread()
    handlers = {n: signal.getsignal(n) for n in numbers if on_main_thread}
    handlers = {n: handler for n, handler in handlers.items() if handler not in (None, signal.SIG_IGN)}
    cause = ""
    try:
        try:
            for number in handlers:
                signal.signal(number, note)
            yield pause
        except CaptureError as error:
            cause = str(error)
            raise
        finally:
            switching_off = True
    finally:
        try:
            leds.shine({})
        except CaptureError as error:
            alarm = f"{cause or error}. THE LEDS MAY STILL BE ON: cut their power"
            if stopping:  # the signal will end the program before anything shows this error
                print(alarm, file=sys.stderr, flush=True)
            raise CaptureError(alarm) from error
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            # Termination first: the KeyboardInterrupt of a Ctrl-C would end this loop.
            for number in sorted(set(received), key=lambda number: number == signal.SIGINT):
                signal.raise_signal(number)
