"""Store a cube whole or not at all, and never over an earlier one."""

import errno
import json
import os
import shutil
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..datasets.cubes import FORMAT, RECORD, VERSION, palm_folder, read_record
from ..errors import CaptureError, InputError
from .devices import Cube, Source

MAX_ID_LENGTH = 200
MAX_SESSION = 10**9

_STAGING = ".partial-"
_ABANDONED_SECONDS = 3600


def session_folder(out: str | os.PathLike[str], palm: str, session: int) -> Path:
    """Return the folder for a palm's cubes of one session."""
    if not (isinstance(palm, str) and 0 < len(palm) <= MAX_ID_LENGTH and palm.isprintable()):
        raise InputError(f"a palm ID must be text of 1 to {MAX_ID_LENGTH} printable characters, like '007'")
    if palm != palm.strip():
        raise InputError(
            f"the palm ID '{palm}' begins or ends with a space, which would make it another palm"
        )
    if not (isinstance(session, int | np.integer) and 1 <= session < MAX_SESSION):
        raise InputError(f"the session must be a whole number from 1 to {MAX_SESSION - 1}, not {session!r}")
    if not os.fspath(out):
        raise InputError("the path of the database's folder is empty")
    return Path(out).expanduser() / palm_folder(palm) / f"session-{session:d}"


def next_sample(folder: Path) -> int:
    """Return the number after the highest sample in a session's folder."""
    numbers = (path.name.removeprefix("sample-") for path in folder.glob("sample-*"))
    return max((int(number) for number in numbers if number.isdecimal()), default=0) + 1


def check_folder(out: str | os.PathLike[str], source: Source) -> None:
    """Make `out`, and refuse it if it cannot be written or would mix simulated palms with real ones."""
    out = Path(out).expanduser()
    try:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out, prefix=".").close()
    except OSError as error:
        raise CaptureError(f"cannot store cubes in {out}: {error.strerror}") from error
    earlier = next(out.glob(f"palm-*/session-*/sample-*/{RECORD}"), None)
    if earlier and (held := read_record(earlier.parent)["source"]) != source:
        raise CaptureError(f"{out} holds {held} palms, so {source} ones need another folder")


def save_cube(
    cube: Cube,
    out: str | os.PathLike[str],
    *,
    palm: str,
    session: int,
    checks: Mapping[str, Any] | None = None,
) -> Path:
    """Store `cube` as the palm's next sample of this session, and return its folder.

    Parameters
    ----------
    cube
        From `Rig.take`.
    out
        The database's folder, which `palmlib.load` reads.
    palm, session
        The palm's ID, as text, and the session's number.
    checks
        What `inspect` measured, for the record.
    """
    home = session_folder(out, palm, session)
    check_folder(out, cube.source)
    root = home.parent.parent
    staging = None
    try:
        _sweep_abandoned(root)
        # Readers skip hidden folders, and one rename then shows the whole cube.
        staging = Path(tempfile.mkdtemp(prefix=_STAGING, dir=root))
        record = {
            "format": FORMAT,
            "version": VERSION,
            "palm": palm,
            "session": int(session),
            "sample": 0,
            "source": cube.source,
            "bit_depth": cube.bit_depth,
            "frames": _write_frames(cube, staging),
            "device": cube.device,
            "checks": dict(checks or {}),
            "software": f"palmlib {version('palmlib')}",
        }
        for folder in (home.parent, home):
            folder.mkdir(mode=0o700, exist_ok=True)
            _sync_folder(folder.parent)
        return _publish(staging, home, record)
    except OSError as error:
        cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror
        raise CaptureError(f"cannot store the cube in {root}: {cause}. Earlier cubes are intact") from error
    finally:
        if staging is not None:
            shutil.rmtree(staging, ignore_errors=True)


def _write_frames(cube: Cube, folder: Path) -> list[dict[str, Any]]:
    entries = []
    for light, frame in cube.frames.items():
        name = f"{light}.png"
        if frame.corrected is not None:
            (folder / "raw").mkdir(mode=0o700, exist_ok=True)
            _write_png(folder / "raw" / name, frame.raw)
        entries.append(
            {
                "light": light,
                "file": name,
                "bytes": _write_png(folder / name, frame.pixels),
                "levels": frame.levels,
                "exposure_ms": frame.exposure_ms,
                "time": frame.time.isoformat(timespec="milliseconds"),
            }
        )
    _sync_folder(folder / "raw")
    return entries


def _write_png(path: Path, counts: np.ndarray) -> int:
    encoded = cv2.imencode(".png", counts)[1].tobytes()
    write_private(path, encoded)
    return len(encoded)


def write_private(path: Path, content: bytes) -> None:
    """Write a file that only its owner can read, through to the disk."""
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _publish(staging: Path, home: Path, record: dict[str, Any]) -> Path:
    sample = 0
    while True:
        record["sample"] = sample = max(sample + 1, next_sample(home))
        write_private(staging / RECORD, json.dumps(record, indent=1).encode())
        _sync_folder(staging)
        target = home / f"sample-{sample:03d}"
        try:
            staging.rename(target)  # refused if the target holds anything
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):  # else another process took this number
                raise
        else:
            _sync_folder(home)
            return target


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network disks cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _sweep_abandoned(root: Path) -> None:
    """Delete what killed runs left half-written, so that no hidden palm pictures linger."""
    for staging in root.glob(_STAGING + "*"):
        with suppress(FileNotFoundError):
            if time.time() - staging.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(staging, ignore_errors=True)
