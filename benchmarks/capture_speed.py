"""Time a cube of seven lights with 100 ms of settling each, through harvesters and the test camera.

    python benchmarks/capture_speed.py

The camera gives 352×288 Mono12 frames, exposed for 10 ms and delivered 5 ms later; without a trigger it
runs at 100 frames a second. Needs a C compiler.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from palmlib.capture import open_rig

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from capture.bench import CLOCK, TRIGGER, Bench, compile_producer

CAMERAS = {"software trigger": (), "no trigger": TRIGGER, "no trigger, no clock": TRIGGER + CLOCK}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        producer = compile_producer(folder)
        for name, lacking in CAMERAS.items():
            bench = Bench(producer, lacking, width=352, height=288, latency_us=5000, period_us=10_000)
            seconds = []
            with open_rig(bench.rig_file(folder, top="settle_ms = 100", camera="exposure_ms = 10")) as rig:
                for _ in range(10):
                    time.sleep(0.2)  # the hand is placed
                    start = time.perf_counter()
                    rig.take()
                    seconds.append(time.perf_counter() - start)
            print(f"{name}: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
