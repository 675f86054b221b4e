"""Kill a capturing process with SIGKILL at random moments, then load what it left. Needs Linux and cc.

python benchmarks/capture_kill.py [KILLS]
"""

import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from capture.bench import Bench, compile_producer
from capture.killing import audit, kill_repeatedly


def main(kills: str = "100") -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(compile_producer(folder), width=352, height=288)
        out = Path(folder) / "cubes"
        print(json.dumps(audit(out, kill_repeatedly(bench.rig_file(folder), out, int(kills)))))


if __name__ == "__main__":
    main(*sys.argv[1:])
