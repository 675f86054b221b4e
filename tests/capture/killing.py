"""Kill a capturing process at random moments, and audit what it left. A benchmark uses this too."""

import os
import signal
import time
from pathlib import Path

import numpy as np
from capture.bench import LIGHT_BITS

from palmlib.capture import open_rig, save_cube
from palmlib.datasets.cubes import read_cubes
from palmlib.images import find_pictures, read_image


def kill_repeatedly(rig_file, out, kills, seed=0):
    """Return the folders that the killed processes had reported as stored."""
    import harvesters.core  # noqa: F401 - once, rather than in each child

    finished = []
    for share in np.random.default_rng(seed).uniform(0, 1.5, kills):
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                rig = open_rig(rig_file)
                while True:
                    os.write(writing, f"{save_cube(rig.take(), out, palm='007', session=1)}\n".encode())
            finally:
                os._exit(1)
        os.close(writing)
        with os.fdopen(reading) as reports:
            first = reports.readline()  # wait until the child is under way
            start = time.monotonic()
            first += reports.readline()
            time.sleep(share * (time.monotonic() - start))  # any moment of a cube, however slow the computer
            os.kill(child, signal.SIGKILL)
            assert first and os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
            finished += map(Path, (first + reports.read()).splitlines())
    return finished


def audit(out, finished):
    """Count the cubes that load, the finished ones that do not, and loaded ones that are not whole."""
    frames = read_cubes(out, find_pictures(out))
    frames["right"] = [
        round(read_image(path, bit_depth=12)[0, 0] * 4095 / 255) == LIGHT_BITS[light]
        for path, light in zip(frames["path"], frames["light"], strict=True)
    ]
    loaded = {Path(path).parent for path in frames["path"]}
    return {
        "loaded": len(loaded),
        "lost": len(set(finished) - loaded) + len(finished) - len(set(finished)),
        "partial": int((frames.groupby("sample")["right"].sum() != 7).sum()),
        "killed while writing": len(list(out.glob(".partial-*"))),
    }
