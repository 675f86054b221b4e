"""Decide (2D)²PCA's nearest neighbours for every Cu at once, without computing most distances."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..compiled import kernel
from ..matching.subspace import TwoDirectionalPCA
from ..parallel import blocks, one_blas_thread, parallel_map
from .protocols import Fold

_ROIS_A_TASK = 128
_HEAD = 96  # leading features that rule out all but about 2% of a gallery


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
