"""The illumination paper's experiment: (2D)²PCA's accuracy under each light, for each Cu."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..compiled import kernel
from ..datasets import Dataset
from ..errors import InputError
from ..matching.subspace import TwoDirectionalPCA
from ..parallel import blocks, one_blas_thread, parallel_map
from ..preprocessing.standardizing import standard_scaling
from .protocols import Fold, plan
from .resampling import paired_differences, ratio_replicates, resample_palms, share_interval

CU_VALUES = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)

_ROIS_A_TASK = 128
_HEAD = 96  # leading features that rule out all but about 2% of a gallery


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
            low, high = share_interval(replicates[light], correct, total)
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
        scaling = standard_scaling(rois)
        correct[light], total[light] = np.zeros((len(palms), len(energies)), int), np.zeros(len(palms), int)
        for gallery, probes in protocol.folds:
            probes = probes[np.isin(palm[probes], palm[gallery])]
            decisions = decide(rois, scaling, palm, Fold(gallery, probes), energies)
            np.add.at(correct[light], palm[probes], decisions.astype(int))
            np.add.at(total[light], palm[probes], 1)
        mixed[light] = bool(rows["mixed"].any())
        del rois  # before the next light is read
    return Sweep(energies, correct, total, mixed, protocol.description)


class _Enrolled(NamedTuple):
    features: np.ndarray  # (gallery, features), those of the lowest Cu first
    palms: np.ndarray
    ends: np.ndarray  # how many features each Cu uses
    heads: tuple[np.ndarray, np.ndarray]  # `_head` of the lowest Cu's features, and of the first _HEAD


@one_blas_thread()
def decide(
    rois: np.ndarray, scaling: np.ndarray, palm: np.ndarray, fold: Fold, energies: np.ndarray
) -> np.ndarray:
    """Return whether each probe's nearest neighbour (Eq. 4) is its own palm, shape (probes, energies).

    Templates at a lower Cu are corners of those at a higher, so one projection serves the whole sweep.
    """
    matcher = TwoDirectionalPCA(energies[-1]).fit(rois[fold.gallery], scaling[fold.gallery])
    shapes = [matcher.shape_at(energy) for energy in energies]
    level = np.empty(shapes[-1], int)
    for index, (k2, k1) in reversed(list(enumerate(shapes))):
        level[:k2, :k1] = index
    order, ends = np.argsort(level, axis=None, kind="stable"), np.array([k2 * k1 for k2, k1 in shapes])
    project = partial(_project, matcher, order, rois, scaling)
    features = np.concatenate(list(parallel_map(project, _tasks(fold.gallery))))
    heads = _head(features[:, : min(ends[0], _HEAD)]), _head(features[:, :_HEAD])
    judge = partial(_judge, project, _Enrolled(features, palm[fold.gallery], ends, heads), palm)
    return np.concatenate(list(parallel_map(judge, _tasks(fold.probes))))


def _tasks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[block] for block in blocks(len(rows), _ROIS_A_TASK)]


def _project(
    matcher: TwoDirectionalPCA, order: np.ndarray, rois: np.ndarray, scaling: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    templates = matcher.transform(rois[rows], scaling[rows])
    return templates.reshape(len(rows), -1).take(order, axis=1, mode="wrap")  # wrap checks no bounds


def _lengths(features: np.ndarray) -> np.ndarray:
    # Shrunk by more than single precision can err, so that what is built on them stays a lower bound.
    return np.einsum("ij,ij->i", features, features) * np.float32(1 - 1e-4)


def _head(gallery: np.ndarray) -> np.ndarray:
    """Return the matrix that turns a probe's (1, length, features) into its squared distances."""
    return np.vstack([_lengths(gallery), np.ones(len(gallery), np.float32), -2 * gallery.T])


def _judge(
    project: partial[np.ndarray], enrolled: _Enrolled, palm: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    probes, bounds = project(rows), []
    for head in enrolled.heads:
        leading = probes[:, : len(head) - 2]
        bounds.append(np.column_stack([np.ones(len(rows), np.float32), _lengths(leading), leading]) @ head)
    return _own_palm_is_nearest(probes, palm[rows], *enrolled[:3], *bounds)


@kernel(fastmath={"reassoc", "contract"})
def _squared_distance(probes: np.ndarray, p: int, gallery: np.ndarray, g: int, start: int, end: int) -> Any:
    total = np.float32(0)
    for i in range(np.uintp(start), np.uintp(end)):
        total += (probes[p, i] - gallery[g, i]) ** 2
    return total


@kernel()
def _own_palm_is_nearest(
    probes: np.ndarray,
    probe_palms: np.ndarray,
    gallery: np.ndarray,
    gallery_palms: np.ndarray,
    ends: np.ndarray,
    first_bounds: np.ndarray,
    head_bounds: np.ndarray,
) -> np.ndarray:
    """Decide every Cu at once. A distance only grows with Cu, so the bounds rule out most rivals."""
    levels = len(ends)
    short = int((ends < _HEAD).sum())  # levels that `head_bounds` says nothing about
    correct = np.ones((len(probes), levels), np.bool_)
    own, marks = np.empty(levels), np.zeros(-(-len(gallery) // 8) * 8, np.bool_)
    found = np.empty(len(marks), np.intp)
    for p in range(len(probes)):
        palm = probe_palms[p]
        for g in range(len(gallery)):
            marks[g] = gallery_palms[g] == palm
        own[:] = np.inf
        for g in _marked(marks, found):
            total, start = 0.0, 0
            for level in range(levels):
                total += _squared_distance(probes, p, gallery, g, start, ends[level])
                own[level], start = min(own[level], total), ends[level]
        near, far = np.float32(own[short - 1] if short else -np.inf), np.float32(own[-1])
        for g in range(len(gallery)):
            marks[g] = ((first_bounds[p, g] <= near) | (head_bounds[p, g] <= far)) & ~marks[g]
        top = levels - 1  # the highest level that no rival has won
        for g in _marked(marks, found):
            total, start = 0.0, 0
            last = top if head_bounds[p, g] <= own[top] else min(top, short - 1)
            for level in range(last + 1):
                if max(total, first_bounds[p, g]) > own[last]:
                    break
                total += _squared_distance(probes, p, gallery, g, start, ends[level])
                start = ends[level]
                if total <= own[level]:
                    correct[p, level] = False
            while top >= 0 and not correct[p, top]:
                top -= 1
    return correct


@kernel()
def _marked(marks: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Return ``flatnonzero(marks)`` in `found`, skipping eight unmarked ones at a time."""
    count = 0
    for word, eight in enumerate(marks.view(np.uint64)):
        if eight:
            for g in range(8 * word, 8 * word + 8):
                found[count] = g
                count += marks[g]
    return found[:count]
