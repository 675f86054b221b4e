"""Find GenTL producers, the makers' drivers, and the cameras behind them."""

import logging
import os
import warnings
from pathlib import Path
from typing import Any

from ..errors import CaptureError
from .features import camera_errors

SEARCH_PATH = "GENICAM_GENTL64_PATH"

# harvesters prints a traceback for each error that it then raises or swallows; we report them ourselves.
_LOG = logging.getLogger("palmlib.harvesters")
_LOG.addHandler(logging.NullHandler())


def find_producers(producer: str | os.PathLike[str] | None = None) -> list[str]:
    """Return the ``.cti`` file named, those in the folder named, or those on ``GENICAM_GENTL64_PATH``."""
    places = [producer] if producer else os.environ.get(SEARCH_PATH, "").split(os.pathsep)
    paths = [Path(place).expanduser() for place in places if place]
    files = [file for path in paths for file in ([path] if path.is_file() else sorted(path.glob("*.cti")))]
    if not files:
        searched = ", ".join(map(str, paths)) if paths else f"{SEARCH_PATH}, which is not set"
        raise CaptureError(
            f"found no GenTL producer (a .cti file) in {searched}. Install the camera maker's driver, "
            "and give its file as camera.producer"
        )
    return list(dict.fromkeys(str(file.resolve()) for file in files))


def start_harvester(producers: list[str]) -> Any:
    """Return a ``harvesters.core.Harvester`` that has listed the cameras of `producers`."""
    try:
        with warnings.catch_warnings():  # importing it overrides the whole program's warning filters
            from harvesters.core import Harvester
    except ImportError as error:
        raise CaptureError(
            f"cameras need harvesters, which cannot be imported ({error}) and has no build for Intel Macs"
        ) from error

    harvester = Harvester(logger=_LOG)
    for producer in producers:
        try:
            harvester.add_file(producer, check_validity=True)
        except OSError as error:
            # One maker's broken driver must not hide another's camera.
            if producer == producers[-1] and not harvester.files:
                raise CaptureError(f"cannot load the GenTL producer {producer}: {error}") from error
    try:
        with camera_errors("be found"):
            harvester.update()
    except BaseException:
        harvester.reset()  # or the producers stay busy for the rest of the process
        raise
    return harvester


def list_cameras(harvester: Any) -> list[dict[str, str]]:
    """Return the vendor, model, serial number and interface of each camera, in the harvester's order."""
    return [
        {
            "vendor": found["vendor"] or "",
            "model": found["model"] or "",
            "serial": found["serial_number"] or found["id_"],
            "interface": found["tl_type"] or "",
        }
        for found in (device.property_dict for device in harvester.device_info_list)
    ]


def choose_camera(cameras: list[dict[str, str]], serial: str | None, producers: list[str]) -> int:
    """Return the position of the camera with this serial number, or of the only camera."""
    if not cameras:
        raise CaptureError(
            f"found no camera through {', '.join(producers)}. Check its cable and power, that the "
            "producer is its maker's, and that no other program has it open"
        )
    serials = [camera["serial"] for camera in cameras]
    if serial is None and len(set(serials)) == 1:  # two producers may both see the one camera
        return 0
    if serial in serials:
        return serials.index(serial)
    problem = "there are several cameras, so choose one" if serial is None else f"no camera has '{serial}'"
    found = ", ".join(f"'{camera['serial']}' ({camera['model']})" for camera in cameras)
    raise CaptureError(f"camera.serial: {problem}; found {found}")
