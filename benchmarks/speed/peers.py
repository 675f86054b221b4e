"""Each job beside its fastest peer: the same inputs, turn and turn about, and the answers compared."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import cv2
import joblib
import numpy as np
import pandas as pd
from material import LIGHT, Material, variant
from peer_jobs import timed
from running import duration, install, peer_process, print_table, problems
from threadpoolctl import threadpool_limits

import palmlib as pl
from palmlib.datasets.stores import Store
from palmlib.evaluation.protocols import plan
from palmlib.evaluation.sweep import CU_VALUES, sweep_cu
from palmlib.matching import Index, TextureCode
from palmlib.orientation import line_filters
from palmlib.quality import quality_indices


class Trial(NamedTuple):
    """Our side of a job, the peer's inputs, and a judge of the two answers: whether and how they agree."""

    ours: Callable[[], Any]
    inputs: dict[str, Any]
    judge: Callable[[Any, Any], tuple[bool, str]]


class _Held(Store):
    """One light's ROIs, in memory as the peer has them."""

    def __init__(self, rois: np.ndarray) -> None:
        self.held = rois

    def rois(self, rows: pd.DataFrame) -> np.ndarray:
        return self.held


def cu_sweep(material: Material, tuned: bool = False) -> Iterator[Trial]:
    def judge(ours: np.ndarray, theirs: np.ndarray) -> tuple[bool, str]:
        gap = np.abs(ours - theirs).max()  # single precision may settle a near tie either way
        return gap <= 1, "the same counts" if gap == 0 else f"counts within {gap}"

    data = material.data.with_mixes()
    for light in data.lights:
        rows, rois = data.rows(light), data.rois(light)
        held = pl.Dataset(rows.assign(mixed=False), _Held(rois), name=data.name, source=data.source)
        galleries = [rows.index.isin(fold.gallery) for fold in plan(rows, "paper").folds]
        yield Trial(
            lambda held=held, light=light: sweep_cu(held).correct[light].sum(axis=0),
            {
                "rois": rois,
                "palm": rows["palm"].factorize()[0],
                "galleries": galleries,
                "cu_values": CU_VALUES,
                "tuned": tuned,
            },
            judge,
        )


def encode(material: Material) -> Iterator[Trial]:
    code, rois = pl.make_matcher("compcode"), material.data.rois(LIGHT)[::6].copy()

    def judge(templates: np.ndarray, orientations: np.ndarray) -> tuple[bool, str]:
        ours = 6 * np.array([code.picture(template) for template in templates])
        share = (ours.round() == orientations)[~np.isnan(ours)].mean()
        return share > 0.97, f"{share:.1%} of cells alike"

    yield Trial(lambda: code.transform(rois), {"rois": rois, "filters": np.float32(line_filters())}, judge)


def _for_faiss(code: TextureCode, probes: np.ndarray, gallery: np.ndarray) -> dict[str, np.ndarray]:
    """Return the bare 3,072 bits of the gallery, and of the probes at each of 25 shifts."""
    bits = np.array([code.planes(template)[0] for template in probes])
    steps = range(-code.reach, code.reach + 1)
    shifted = np.array([np.roll(bits, (down, right), axis=(2, 3)) for down in steps for right in steps])
    return {
        "shifted": np.packbits(shifted.reshape(len(shifted), len(probes), -1), axis=2, bitorder="little"),
        "gallery": gallery[:, -3072 // 32 :].astype("<u4").view(np.uint8),
    }


def _sessions(material: Material, code: TextureCode) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the second session's templates, the first's, and the palm of each of those."""
    rows, templates = material.data.rows(LIGHT), code.transform(material.data.rois(LIGHT))
    first = (rows["session"] == 1).to_numpy()
    return templates[~first], templates[first], rows["palm"].factorize()[0][first]


def all_pairs(material: Material) -> Iterator[Trial]:
    code = pl.make_matcher("compcode")
    probes, gallery, palm = _sessions(material, code)

    def judge(distances: np.ndarray, nearest: np.ndarray) -> tuple[bool, str]:
        share = (palm[distances.argmin(axis=1)] == palm[nearest]).mean()  # faiss has no masks
        return share > 0.97, f"the same nearest palm for {share:.1%}"

    yield Trial(lambda: code.distances(probes, gallery), _for_faiss(code, probes, gallery), judge)


def one_probe(material: Material) -> Iterator[Trial]:
    code, rois = pl.make_matcher("compcode"), material.data.rois(LIGHT)
    probes, enrolled, palm = _sessions(material, code)
    others = [code.transform(variant(rois, number)) for number in range(1, 18)]
    gallery = np.concatenate([enrolled, *others])[:100_000]
    palm, index = np.pad(palm, (0, len(gallery) - len(palm)), constant_values=-1), code.index(gallery)
    checked = probes[::3]
    found, exhaustive = (search.nearest(checked)[0] for search in (index, Index(code, gallery)))
    same = (found == exhaustive).sum()

    def judge(ours: list[int], theirs: np.ndarray) -> tuple[bool, str]:
        agreed = same == len(checked) and (palm[ours] == palm[theirs]).mean() > 0.9
        return agreed, f"as exhaustive search for {same:,} of {len(checked):,}"

    yield Trial(
        lambda: [index.nearest(probe[None])[0].item() for probe in probes[::30]],
        _for_faiss(code, probes[::30], gallery),
        judge,
    )


def brisque(material: Material) -> Iterator[Trial]:
    rois = material.data.rois(LIGHT)[::6].copy()
    yield Trial(lambda: quality_indices(rois), {"rois": rois}, lambda *_: (True, "other indices"))


def eer(material: Material) -> Iterator[Trial]:
    rng = np.random.default_rng(0)
    genuine, impostor = rng.normal(0.3, 0.05, 100_000), rng.normal(0.45, 0.015, 9_900_000)

    def judge(ours: float, theirs: np.ndarray) -> tuple[bool, str]:
        return abs(ours - theirs) <= 1 / len(genuine), f"{ours:.4%} and {theirs:.4%}"

    yield Trial(lambda: pl.eer(genuine, impostor), {"genuine": genuine, "impostor": impostor}, judge)


def load(material: Material) -> Iterator[Trial]:
    def judge(ours: np.ndarray, theirs: np.ndarray) -> tuple[bool, str]:
        return np.array_equal(ours, theirs), "the same pixels"

    paths = material.data.rows(LIGHT)["path"].tolist()
    yield Trial(lambda: material.data.rois(LIGHT), {"paths": paths}, judge)


class Contest(NamedTuple):
    trials: Callable[[Material], Iterator[Trial]]
    job: str
    package: str
    peer: str
    target: float
    rounds: int = 3
    per: int = 1


_OPENCV = "opencv-contrib-python-headless"
CONTESTS = {
    "sweep": Contest(cu_sweep, "Table 1's whole Cu sweep", "scikit-learn", "NumPy and scikit-learn", 10, 1),
    "sweep-tuned": Contest(
        partial(cu_sweep, tuned=True),
        "The same",
        "scikit-learn",
        "the same in float32, projecting once",
        10,
        1,
    ),
    "encode": Contest(encode, "CompCode encoding, an ROI", _OPENCV, "six `cv2.filter2D`", 55, per=1000),
    "pairs": Contest(all_pairs, "CompCode, 3,000 × 3,000 pairs, 25 shifts", "faiss-cpu", "faiss", 1.5),
    "search": Contest(one_probe, "One probe among 100,000", "faiss-cpu", "faiss", 5, per=100),
    "indices": Contest(
        brisque, "Qm, Qn, Qh and Q, an ROI", _OPENCV, "OpenCV's BRISQUE features", 2, per=1000
    ),
    "eer": Contest(eer, "EER of 10 million scores", "bob.measure", "bob.measure", 4, 5),
    "load": Contest(load, "Loading 6,000 ROIs, all cores, wall time", _OPENCV, "a `cv2.imread` loop", 1.5, 7),
}


def _contest(contest: Contest, material: Material, one_thread: bool) -> tuple[float, float, str, str]:
    """Return our time and the peer's, the peer's version, and how the answers compare."""
    python, version = install(contest.package)
    file, clock = material.scratch / "inputs.npz", 0 if one_thread else 1
    job = getattr(contest.trials, "func", contest.trials).__name__  # the peer's function has the same name
    totals, verdicts = np.zeros(2), []
    with peer_process(python, job, one_thread) as peer:
        for trial in contest.trials(material):
            np.savez(file, **trial.inputs)
            times = []
            with ExitStack() as limits:
                if one_thread:
                    limits.enter_context(joblib.parallel_config(n_jobs=1))
                    limits.enter_context(threadpool_limits(1))
                    limits.callback(cv2.setNumThreads, cv2.getNumThreads())
                    cv2.setNumThreads(1)
                if not verdicts:
                    trial.ours()  # loads the compiled code
                for _ in range(contest.rounds):
                    print(file, file=peer.stdin, flush=True)
                    if not (theirs := peer.stdout.readline().split()):
                        raise RuntimeError(f"{contest.package} failed at: {contest.job}")
                    answer, *ours = timed(trial.ours)
                    times.append((ours[clock], float(theirs[clock])))
            totals += np.min(times, axis=0) / contest.per
            verdicts.append(trial.judge(answer, np.load(file.with_suffix(".npy"))))
    agreed, how = min(verdicts)
    if not agreed:
        problems.append(f"{contest.job}: the answers disagree, {how}")
    return *totals, version, how if agreed else f"**DISAGREE**: {how}"


def compare(material: Material, names: list[str], *, all_cores: bool = False) -> None:
    """Print the table of the named contests."""

    def rows() -> Iterator[list[str]]:
        for name in names:
            contest = CONTESTS[name]
            ours, theirs, version, how = _contest(contest, material, not all_cores and name != "load")
            ratio = theirs / ours
            target = f"{contest.target:g}×" + ("" if ratio >= contest.target else ", **missed**")
            row = [
                contest.job,
                f"{contest.peer} ({version})",
                duration(theirs),
                duration(ours),
                f"**{ratio:.1f}×**",
            ]
            yield row if all_cores else [*row, target, how]

    columns = ["Job", "Peer", "Peer's time", "palmlib's", "Faster by"]
    print_table(columns if all_cores else [*columns, "Target", "Answers"], rows())
