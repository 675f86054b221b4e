"""Take multispectral palm cubes with a GenICam camera and LEDs, check them and store them."""

from .camera import find_cameras
from .collecting import Attempt, collect
from .devices import Camera, Cube, Frame, Leds
from .inspection import Verdict, inspect
from .opening import open_rig
from .rig import Rig
from .settings import RigSettings, read_settings
from .storage import save_cube

__all__ = [
    "Attempt",
    "Camera",
    "Cube",
    "Frame",
    "Leds",
    "Rig",
    "RigSettings",
    "Verdict",
    "collect",
    "find_cameras",
    "inspect",
    "open_rig",
    "read_settings",
    "save_cube",
]
