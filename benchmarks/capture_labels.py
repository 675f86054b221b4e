"""Count frames labelled with the wrong light, through harvesters and the test camera. Needs a C compiler.

    python benchmarks/capture_labels.py [CUBES]

Each kind of camera takes CUBES cubes (1,000 by default) of seven lights, with no settling time. Before
each, its delivery is delayed by a random 0-5 ms, and before one in ten, old frames are slipped in.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from palmlib.capture import open_rig

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from capture.bench import CLOCK, TRIGGER, Bench, compile_producer, mislabelled

CAMERAS = {"trigger and clock": (), "trigger only": CLOCK, "clock only": TRIGGER, "neither": TRIGGER + CLOCK}


def main(cubes: str = "1000") -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        producer = compile_producer(folder)
        for name, lacking in CAMERAS.items():
            bench, wrong = Bench(producer, lacking), 0
            with open_rig(bench.rig_file(folder, camera="exposure_ms = 0.2")) as rig:
                for _ in range(int(cubes)):
                    bench.state.latency_us = rng.integers(5000)
                    bench.state.stale = rng.integers(1, 9) * (rng.random() < 0.1)
                    wrong += len(mislabelled(rig.take()))
            print(f"{name}: {wrong} of {8 * int(cubes)} frames (with the dark ones) mislabelled", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
