"""Time `extract_roi` on one thread, from a small frame to a 48-megapixel photograph.

    python benchmarks/roi_speed.py [FOLDER ...]

Frames are decoded beforehand. Those of each FOLDER are timed at their own size, after a simulated hand.
"""

import sys
import time
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

import palmlib as pl
from palmlib.images import find_pictures
from palmlib.simulation import Palm

SIZES = [(352, 288), (800, 600), (2000, 1500), (4000, 3000), (8000, 6000)]


def report(name: str, frames: list[np.ndarray]) -> None:
    times = []
    for frame in [frames[0], *frames]:
        start = time.process_time()
        with suppress(pl.RoiError):
            pl.extract_roi(frame)
        times.append(1000 * (time.process_time() - start))
    height, width = frames[0].shape[:2]
    print(
        f"{name:20} {width}×{height}: median {np.median(times[1:]):.1f} ms, mean {np.mean(times[1:]):.1f} ms"
    )


def main(*folders: str) -> None:
    cv2.setNumThreads(1)
    hand = Palm(0).shot(1, 1).frame("green")
    for width, height in SIZES:
        report("simulated", [cv2.resize(hand, (width, height))] * (50 if width < 1000 else 7))
    for folder in map(Path, folders):
        names = find_pictures(folder)
        report(folder.name, [pl.read_image(folder / name) for name in names[:: max(1, len(names) // 100)]])


if __name__ == "__main__":
    main(*sys.argv[1:])
