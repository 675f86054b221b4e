"""Open the rig that a rig file describes."""

import atexit
import os
from contextlib import ExitStack
from pathlib import Path

from . import firmata, gardasoft
from .camera import GenICamCamera
from .devices import Leds
from .lines import CameraLineLeds
from .rig import Rig
from .serial_link import SerialLink
from .settings import RigSettings, read_settings

_open_hardware = ExitStack()
atexit.register(_open_hardware.close)


def open_rig(rig: str | os.PathLike[str]) -> Rig:
    """Open a rig, with its LEDs off.

    Opening a real rig closes the one opened before, so a notebook cell can run twice.

    Parameters
    ----------
    rig
        A TOML rig file, or "simulated" for a rig that photographs simulated palms.
    """
    if rig == "simulated":
        from .simulated import SimulatedRig

        return SimulatedRig()
    settings = read_settings(rig)
    _open_hardware.close()
    with ExitStack() as undo:
        # A serial controller comes first, so that LEDs left on go off even if the camera is missing.
        leds = None if settings.leds.controller == "camera" else _open_serial_leds(settings, undo)
        camera = GenICamCamera(settings.camera)
        undo.callback(camera.close)
        if leds is None:
            leds = CameraLineLeds(
                camera.features, settings.leds.channels, active_low=settings.leds.active_low
            )
        opened = Rig(
            camera, leds, settings, Path(rig).expanduser().absolute().with_suffix(".calibration.npz")
        )
        undo.pop_all()
    return _open_hardware.enter_context(opened)


def _open_serial_leds(settings: RigSettings, undo: ExitStack) -> Leds:
    leds = settings.leds
    is_arduino = leds.controller == "firmata"
    device, baud = ("Arduino", firmata.BAUD) if is_arduino else ("Gardasoft controller", gardasoft.BAUD)
    link = SerialLink(str(leds.port), baud, device=device, timeout=leds.timeout_ms / 1000)
    undo.callback(link.close)
    if is_arduino:
        return firmata.FirmataLeds(link, leds.channels, settings.dimmed_channels())
    return gardasoft.GardasoftLeds(link, leds.channels)
