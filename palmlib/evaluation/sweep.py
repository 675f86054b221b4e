"""The illumination paper's experiment: (2D)²PCA's accuracy under each light, for each Cu."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ..compiled import kernel
from ..datasets import Dataset
from ..errors import InputError
from ..matching.subspace import TwoDirectionalPCA
from ..parallel import blocks, one_blas_thread, parallel_map
from ..preprocessing import standardize
from .protocols import Fold, plan
from .resampling import interval, paired_differences, ratio_replicates, resample_palms

CU_VALUES = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)


@dataclass(frozen=True)
class Sweep:
    """Every decision of the experiment, counted for each palm.

    Attributes
    ----------
    correct : dict of light to array, shape (palms, Cu values)
    total : dict of light to array, shape (palms,)
    mixed : dict of light to bool
    protocol : str
        How the images were split, in words.
    """

    cu_values: np.ndarray
    correct: dict[str, np.ndarray]
    total: dict[str, np.ndarray]
    mixed: dict[str, bool]
    protocol: str

    def curves(self) -> pd.DataFrame:
        """Return the accuracy in per cent, a row for each Cu and a column for each light."""
        accuracy = {
            light: 100 * hits.sum(axis=0) / self.total[light].sum() for light, hits in self.correct.items()
        }
        return pd.DataFrame(accuracy, index=pd.Index(self.cu_values, name="cu"))

    def table(self, *, seed: int = 0) -> pd.DataFrame:
        """Return Table 1: each light at its best Cu, with a 95% interval by resampling palms."""
        replicates = self._replicates(seed)
        rows = []
        for light, hits in self.correct.items():
            best = hits.sum(axis=0).argmax()
            correct, total = int(hits[:, best].sum()), int(self.total[light].sum())
            low, high = interval(replicates[light])
            image = "mixed" if self.mixed[light] else "photographed"
            rows.append(
                (light, image, 100 * correct / total, low, high, correct, total, self.cu_values[best])
            )
        return pd.DataFrame(
            rows, columns=["light", "image", "accuracy", "low", "high", "correct", "total", "cu"]
        )

    def against(self, reference: str, *, chosen_by_result: bool = False, seed: int = 0) -> pd.DataFrame:
        """Return each light's accuracy minus the reference's, in points, with `paired_differences`' tests."""
        accuracy = self.curves().max().to_dict()
        tests = paired_differences(
            accuracy, self._replicates(seed), reference, chosen_by_result=chosen_by_result
        )
        return tests.rename_axis("light").reset_index()

    def held_out(self) -> pd.DataFrame:
        """Return each light's accuracy when each half of the palms is scored at the other half's best Cu."""
        rows = []
        for light, hits in self.correct.items():
            first, second = (half.sum(axis=0) for half in np.array_split(hits, 2))
            correct, total = (
                int(first[second.argmax()] + second[first.argmax()]),
                int(self.total[light].sum()),
            )
            optimism = 100 * (hits.sum(axis=0).max() - correct) / total
            chosen = self.cu_values[[first.argmax(), second.argmax()]]
            rows.append((light, 100 * correct / total, optimism, correct, total, *chosen))
        columns = ["light", "accuracy", "optimism", "correct", "total", "cu_first_half", "cu_second_half"]
        return pd.DataFrame(rows, columns=columns)

    def _replicates(self, seed: int) -> dict[str, np.ndarray]:
        draws = resample_palms(len(next(iter(self.total.values()))), 10_000, seed)
        return {
            light: 100 * ratio_replicates(hits[:, hits.sum(axis=0).argmax()], self.total[light], draws)
            for light, hits in self.correct.items()
        }


def sweep_cu(
    data: Dataset, lights: Iterable[str] | None = None, cu_values: Sequence[float] = CU_VALUES
) -> Sweep:
    """Run the paper's two folds for each light and Cu: standardise, project, take the nearest neighbour."""
    if not len(cu_values):
        raise InputError("the sweep needs at least one value of Cu")
    energies = np.unique(np.asarray(cu_values, float))
    palms = pd.Index(data.palms)
    correct, total, mixed = {}, {}, {}
    for light in data.lights if lights is None else lights:
        rows = data.rows(light)
        protocol = plan(rows, "paper")
        rois, palm = data.rois(light), palms.get_indexer(rows["palm"])
        correct[light], total[light] = np.zeros((len(palms), len(energies)), int), np.zeros(len(palms), int)
        for gallery, probes in protocol.folds:
            probes = probes[np.isin(palm[probes], palm[gallery])]
            np.add.at(correct[light], palm[probes], decide(rois, palm, Fold(gallery, probes), energies))
            np.add.at(total[light], palm[probes], 1)
        mixed[light] = bool(rows["mixed"].any())
        del rois  # before the next light is read
    return Sweep(energies, correct, total, mixed, protocol.description)


@one_blas_thread()
def decide(rois: np.ndarray, palm: np.ndarray, fold: Fold, energies: np.ndarray) -> np.ndarray:
    """Return whether each probe's nearest neighbour (Eq. 4) is its own palm, shape (probes, energies).

    Templates at a lower Cu are corners of those at a higher, so one projection serves the whole sweep.
    """
    matcher = TwoDirectionalPCA(energies[-1]).fit(standardize(rois[fold.gallery]))
    shapes = [matcher.shape_at(energy) for energy in energies]
    level = np.empty(shapes[-1], int)
    for index, (k2, k1) in reversed(list(enumerate(shapes))):
        level[:k2, :k1] = index
    order, ends = np.argsort(level, axis=None, kind="stable"), np.array([k2 * k1 for k2, k1 in shapes])
    project = partial(_project, matcher, order, rois)
    gallery = np.concatenate([project(fold.gallery[block]) for block in blocks(len(fold.gallery), 64)])
    judge = partial(_judge, project, ends, gallery, palm, palm[fold.gallery])
    tasks = [fold.probes[block] for block in blocks(len(fold.probes), 64)]
    return np.concatenate(list(parallel_map(judge, tasks)))


def _project(matcher: TwoDirectionalPCA, order: np.ndarray, rois: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return matcher.transform(standardize(rois[rows])).reshape(len(rows), -1).take(order, axis=1)


def _judge(
    project: partial[np.ndarray],
    ends: np.ndarray,
    gallery: np.ndarray,
    palm: np.ndarray,
    enrolled: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    probes = project(rows)
    head = min(96, ends[-1])
    ours, theirs = probes[:, :head], gallery[:, :head]
    lengths = np.einsum("ij,ij->i", ours, ours)[:, None] + np.einsum("ij,ij->i", theirs, theirs)
    # Shrunk by more than single precision can err, so that it stays a lower bound.
    bounds = lengths * np.float32(1 - 1e-4) - 2 * (ours @ theirs.T)
    return _own_palm_is_nearest(probes, gallery, palm[rows], enrolled, ends, bounds, head)


@kernel(fastmath={"reassoc", "contract"})
def _squared_distance(a: np.ndarray, b: np.ndarray) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        total += (a[i] - b[i]) ** 2
    return total  # type: ignore[return-value]


@kernel()
def _own_palm_is_nearest(
    probes: np.ndarray,
    gallery: np.ndarray,
    probe_palms: np.ndarray,
    gallery_palms: np.ndarray,
    ends: np.ndarray,
    bounds: np.ndarray,
    head: int,
) -> np.ndarray:
    """Decide every Cu at once. A distance only grows with Cu, so most rivals are dropped early."""
    levels = len(ends)
    correct = np.ones((len(probes), levels), np.bool_)
    for p in range(len(probes)):
        own = np.full(levels, np.inf)
        for g in np.flatnonzero(gallery_palms == probe_palms[p]):
            total, start = 0.0, 0
            for level in range(levels):
                total += _squared_distance(probes[p, start : ends[level]], gallery[g, start : ends[level]])
                own[level], start = min(own[level], total), ends[level]
        top = levels - 1
        for g in range(len(gallery)):
            if gallery_palms[g] == probe_palms[p]:
                continue
            total, start = 0.0, 0
            for level in range(top + 1):
                if total > own[top] or (ends[level] >= head and bounds[p, g] > own[top]):
                    break
                total += _squared_distance(probes[p, start : ends[level]], gallery[g, start : ends[level]])
                start = ends[level]
                if total <= own[level]:
                    correct[p, level] = False
            while top >= 0 and not correct[p, top]:
                top -= 1
    return correct
