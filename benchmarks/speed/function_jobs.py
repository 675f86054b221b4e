"""Time one feature through its function, in a fresh process.

    python function_jobs.py FEATURE FOLDER CALLS [SETTING ...]

Prints the wall time of each call. The first includes importing the feature and loading its compiled code.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import palmlib as pl


def _one_file(folder: Path) -> Path | None:
    files = folder.rglob("*.jpg")
    first = next(files)
    return None if next(files, None) else first


def load(folder: Path) -> Callable[[], object]:
    file = _one_file(folder)
    return lambda: pl.read_image(file) if file else pl.load(folder).rois()


def roi(folder: Path) -> Callable[[], object]:
    file = _one_file(folder)
    return lambda: pl.extract_roi(pl.read_image(file)) if file else pl.load(folder).rois()


def quality(folder: Path) -> Callable[[], object]:
    rois = load(folder)()
    return lambda: pl.assess(rois)


def evaluate(folder: Path, name: str, protocol: str = "sessions") -> Callable[[], object]:
    """Read, encode, compare and count; one ROI is encoded and compared with itself."""
    if not (file := _one_file(folder)):
        return lambda: pl.evaluate(pl.load(folder), name, protocol=protocol)

    def compare() -> object:
        matcher = pl.make_matcher(name)
        template = matcher.transform(pl.read_image(file))
        return matcher.distances(template, template)

    return compare


def table1(folder: Path) -> Callable[[], object]:
    return lambda: pl.evaluation.sweep_cu(pl.load(folder).with_mixes()).table()


if __name__ == "__main__":
    feature, folder, calls, *settings = sys.argv[1:]
    job = globals()[feature](Path(folder), *settings)
    for _ in range(int(calls)):
        start = time.perf_counter()
        job()
        print(time.perf_counter() - start)
