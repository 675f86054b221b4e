"""Each feature through its function, its command and its notebook, from one image to ten databases."""

import math
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import joblib
from material import FULL, LIGHT, PRIMARIES, Material
from peer_jobs import timed
from running import HERE, duration, memory, print_table, problems, run
from threadpoolctl import threadpool_limits

import palmlib as pl
from palmlib.matching import DEFAULT_MATCHER

PALMLIB = [sys.executable, "-m", "palmlib"]
SIZES = 1, 100, FULL
MEMORY_LIMIT = 4e9

Folder = Callable[[Material, int], Path]
_ROIS, _FRAMES = Material.rois, Material.frames
_BANDS = partial(Material.rois, lights=PRIMARIES)


class Timing(NamedTuple):
    seconds: list[float]
    peak_bytes: float


class Case(NamedTuple):
    """One way to one feature. In `words`, {in} is the folder of pictures and {out} a new one."""

    label: str
    folder: Folder
    words: str
    sizes: tuple[int, ...] = SIZES

    def measure(self, material: Material, size: int, calls: int, *, one_thread: bool = False) -> Timing:
        """Return the time of each call and the peak memory, or NaN if the job fails."""
        try:
            return self._measure(material, size, calls, one_thread)
        except RuntimeError as error:
            problems.append(str(error))
            return Timing([math.nan] * calls, math.nan)

    def _measure(self, material: Material, size: int, calls: int, one_thread: bool) -> Timing:
        folder, (first, *rest) = self.folder(material, size), self.words.split()
        if first != "palmlib":
            job = [sys.executable, HERE / "function_jobs.py", first, folder, calls, *rest]
            done = run(job, one_thread=one_thread)
            return Timing([float(line) for line in done.printed], done.peak_bytes)
        runs = []
        for _ in range(calls):
            with tempfile.TemporaryDirectory(dir=material.scratch) as out:
                words = [word.format_map({"in": folder, "out": Path(out, "out")}) for word in rest]
                runs.append(run([*PALMLIB, *words], one_thread=one_thread))
        return Timing([done.seconds for done in runs], max(done.peak_bytes for done in runs))


def _notebook(name: str, folder: Folder, option: str = "--data") -> Case:
    return Case(
        f"`{name}`", folder, f"palmlib reproduce {option} {{in}} --out {{out}} --only {name}", SIZES[1:]
    )


FUNCTIONS = {
    "load": Case("`pl.load(...).rois()`", _ROIS, "load"),
    "roi": Case("`pl.load` of whole frames", _FRAMES, "roi"),
    "quality": Case("`pl.assess`", _ROIS, "quality"),
    "compcode": Case("`pl.evaluate`, CompCode", _ROIS, "evaluate compcode"),
    "default": Case("`pl.evaluate`, default matcher", _ROIS, f"evaluate {DEFAULT_MATCHER}"),
    "table1": Case("Table 1, `sweep_cu` of seven lights", _BANDS, "table1", SIZES[1:]),
}
_EVALUATE = "palmlib evaluate {in} --out {out}"
COMMANDS = {
    "roi": Case("`palmlib roi`", _FRAMES, "palmlib roi {in} --out {out}"),
    "quality": Case("`palmlib quality`", _ROIS, "palmlib quality {in} --out {out}.csv"),
    "compcode": Case(
        "`palmlib evaluate --matcher compcode`", _ROIS, f"{_EVALUATE} --matcher compcode", SIZES[1:]
    ),
    "default": Case("`palmlib evaluate`", _ROIS, _EVALUATE, SIZES[1:]),
}
NOTEBOOKS = {
    "illumination": _notebook("illumination", _BANDS),
    "roi": _notebook("roi", _FRAMES),
    "utility": _notebook("utility", _ROIS, "--vein-data"),
    "matchers": _notebook("matchers", _ROIS),
}
_ONE_SAMPLE = f"evaluate {DEFAULT_MATCHER} one-sample"
TENFOLD = {  # with the factor by which the work grows: 10 for pictures, 100 for pairs
    "table1": (FUNCTIONS["table1"], 100),
    "illumination": (NOTEBOOKS["illumination"]._replace(label="Table 1, the `illumination` notebook"), 100),
    "compcode": (COMMANDS["compcode"], 100),
    "default": (Case("`pl.evaluate`, default matcher, one sample enrolled", _ROIS, _ONE_SAMPLE), 100),
    "load": (FUNCTIONS["load"], 10),
    "roi": (COMMANDS["roi"], 10),
    "quality": (COMMANDS["quality"], 10),
}


def functions(material: Material, names: list[str]) -> None:
    def rows() -> Iterator[list[str]]:
        for case in map(FUNCTIONS.__getitem__, names):
            case.measure(material, case.sizes[0], 1)  # compiles
            for size in case.sizes:
                one, every = (case.measure(material, size, 2, one_thread=one) for one in (True, False))
                times = map(duration, [*one.seconds, *every.seconds])
                yield [case.label, f"{size:,}", *times, memory(every.peak_bytes)]

    times = ["One thread, first call", "warm", "All cores, first call", "warm"]
    print_table(["Function", "Images", *times, "Peak memory"], rows())


def _processes(title: str, cases: dict[str, Case], material: Material, names: list[str]) -> None:
    def rows() -> Iterator[list[str]]:
        for case in map(cases.__getitem__, names):
            case.measure(material, case.sizes[0], 1)  # compiles
            for size in case.sizes:
                one, every = (case.measure(material, size, 1, one_thread=one) for one in (True, False))
                yield [
                    case.label,
                    f"{size:,}",
                    *map(duration, one.seconds + every.seconds),
                    memory(every.peak_bytes),
                ]

    print_table([title, "Images", "One thread", "All cores", "Peak memory"], rows())


commands, notebooks = partial(_processes, "Command", COMMANDS), partial(_processes, "Notebook", NOTEBOOKS)


def tenfold(material: Material, names: list[str]) -> None:
    def rows() -> Iterator[list[str]]:
        for case, work in map(TENFOLD.__getitem__, names):
            case.measure(material, 100, 1)  # compiles
            ((small,), _), ((large,), peak) = (case.measure(material, size, 1) for size in (FULL, 10 * FULL))
            over = ", **over 4 GB**" if peak > MEMORY_LIMIT else ""
            growth = f"{large / small:.1f}×", f"{work}× the {'pairs' if work > 10 else 'images'}"
            yield [case.label, duration(small), duration(large), *growth, memory(peak) + over]

    print_table(["Job", "500 palms", "5,000 palms", "Time grows", "for", "Peak memory"], rows())


def matchers(material: Material, names: list[str]) -> None:
    rois = material.data.rois(LIGHT)
    first = (material.data.rows(LIGHT)["session"] == 1).to_numpy()

    def rows() -> Iterator[list[str]]:
        for name in names:
            ready = pl.standardize(rois) if "pca" in name else rois
            enrolled, probing = ready[first], ready[~first][::3].copy()
            matcher = pl.make_matcher(name).fit(enrolled)
            gallery = matcher.transform(enrolled)
            matcher.distances(gallery[:2], gallery[:2])  # compiles
            cells = []
            for threads in 1, joblib.cpu_count():
                with joblib.parallel_config(n_jobs=threads), threadpool_limits(threads):
                    probes, _, encoding = timed(partial(matcher.transform, probing))
                    distances, _, comparing = timed(partial(matcher.distances, probes, gallery))
                cells += [duration(encoding / len(probes)), f"{distances.size / comparing / 1e6:.3g} M"]
            yield [f"`{name}`", f"{gallery[0].nbytes:,}", *cells]

    times = ["One thread: encoding an ROI", "pairs a second", "All cores: encoding an ROI", "pairs a second"]
    print_table(["Matcher", "Template, bytes", *times], rows())


def startup(material: Material, names: list[str]) -> None:
    picture = material.rois(1)
    quality = [*PALMLIB, "quality", picture]

    def best(command: list[object], **variables: str) -> float:
        return min(run(command, **variables).seconds for _ in range(5))

    def row(label: str, seconds: float, limit: float) -> list[str]:
        return [label, duration(seconds), f"{limit:g} s" + ("" if seconds < limit else ", **missed**")]

    def rows() -> Iterator[list[str]]:
        yield row("`import palmlib`", best([sys.executable, "-c", "import palmlib"]), 0.5)
        yield row("`palmlib --help`", best([*PALMLIB, "--help"]), 0.5)
        cache = str(material.scratch / "compiled")
        yield [
            "`palmlib quality`, one file, first ever: compiles",
            duration(run(quality, NUMBA_CACHE_DIR=cache).seconds),
            "",
        ]
        yield row("`palmlib quality`, one file, later", best(quality, NUMBA_CACHE_DIR=cache), 1.5)

    print_table(["In a new process", "Time", "Limit"], rows())
