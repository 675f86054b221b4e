"""Compare probes with a gallery block by block, keeping what the error rates need and not the matrix."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError
from ..parallel import blocks, one_blas_thread, parallel_map
from .comparisons import Comparisons
from .metrics import Roc, accepted, ranks, separation
from .protocols import Fold, Protocol

Distances = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From row positions of probes and of enrolled images to their matrix of distances."""

_BLOCK_PAIRS = 1_000_000
_LEAST_BLOCK_PROBES = 128  # a matcher prepares the gallery anew for each block
_PAIRS_PER_STRATUM = 2000
_PAIR = np.dtype([("probe", int), ("gallery", int), ("distance", np.float32), ("weight", np.float32)])


class _Tally(NamedTuple):
    false_matches: np.ndarray
    moments: np.ndarray
    sample: np.ndarray
    ranks: np.ndarray


@one_blas_thread()
def run_protocol(rows: pd.DataFrame, protocol: Protocol, distances: Sequence[Distances]) -> Comparisons:
    """Compare the pairs of each fold through that fold's `distances`, and pool the folds."""
    palm = pd.factorize(rows["palm"])[0]
    folds = list(zip(protocol.folds, distances, strict=True))
    # Genuine pairs come first: their distances are the only thresholds at which impostors need counting.
    genuine = _by_distance([_genuine_pairs(palm, fold, measure) for fold, measure in folds])
    thresholds = np.unique(genuine["distance"])
    total = sum(len(fold.probes) * len(fold.gallery) for fold in protocol.folds)
    false_matches, moments = np.zeros(2 * len(thresholds), int), np.zeros(3)
    samples, found = [], []
    for fold, measure in folds:
        parts = blocks(len(fold.probes), max(_LEAST_BLOCK_PROBES, _BLOCK_PAIRS // len(fold.gallery)))
        tally = partial(_tally, palm, fold, measure, thresholds, _PAIRS_PER_STRATUM / total)
        for block in parallel_map(tally, parts, progress="Matching"):
            false_matches += block.false_matches
            moments += block.moments
            samples.append(block.sample)
            found.append(block.ranks)
    count, mean, square = int(moments[0]), moments[1] / moments[0], moments[2] / moments[0]
    missed = len(genuine) - accepted(genuine["distance"], thresholds)
    return Comparisons(
        rows,
        protocol,
        Roc(thresholds, missed, false_matches, len(genuine), count),
        separation(genuine["distance"], mean, max(0, square - mean**2)),
        genuine,
        _by_distance(samples),
        pd.DataFrame(np.concatenate(found), columns=["probe", "rank"]),
    )


def _by_distance(parts: list[np.ndarray]) -> np.ndarray:
    pairs = np.concatenate(parts)
    return pairs[np.argsort(pairs["distance"], kind="stable")]


def _measured(measure: Distances, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    matrix = np.array(measure(probes, gallery), np.float32)
    if np.isnan(matrix.max()):
        raise InputError("the matcher gave NaN for a distance")
    return matrix


def _pairs(fold: Fold, matrix: np.ndarray, flat: np.ndarray, weight: float = 1) -> np.ndarray:
    pairs = np.empty(len(flat), _PAIR)
    row, column = np.divmod(flat, matrix.shape[1])
    pairs["probe"], pairs["gallery"] = fold.probes[row], fold.gallery[column]
    pairs["distance"], pairs["weight"] = matrix.ravel()[flat], weight
    return pairs


def _genuine_pairs(palm: np.ndarray, fold: Fold, measure: Distances) -> np.ndarray:
    parts = []
    enrolled, probing = (pd.Series(side).groupby(palm[side]).indices for side in fold)
    for own in sorted(enrolled.keys() & probing.keys()):
        part = Fold(fold.gallery[enrolled[own]], fold.probes[probing[own]])
        matrix = _measured(measure, part.probes, part.gallery)
        parts.append(_pairs(part, matrix, np.arange(matrix.size)))
    pairs = np.concatenate(parts)
    return pairs[pairs["probe"] > pairs["gallery"]] if fold.probes is fold.gallery else pairs


def _tally(
    palm: np.ndarray, fold: Fold, measure: Distances, thresholds: np.ndarray, kept_share: float, block: slice
) -> _Tally:
    part = Fold(fold.gallery, fold.probes[block])
    matrix = _measured(measure, part.probes, part.gallery)
    row, column = np.divmod(np.flatnonzero(palm[part.probes, None] == palm[part.gallery]), len(part.gallery))
    best = np.full(len(matrix), np.nan, np.float32)
    other = part.probes[row] != part.gallery[column]
    np.fmin.at(best, row[other], matrix[row[other], column[other]])
    matrix[row, column] = np.nan
    found = np.column_stack([part.probes, ranks(matrix, best, palm[part.gallery])])[~np.isnan(best)]
    if fold.probes is fold.gallery:
        matrix[part.probes[:, None] < part.gallery] = np.nan
    impostor = np.sort(matrix, axis=None)
    impostor = impostor[: impostor.searchsorted(np.float32(np.nan))]
    moments = np.array(
        [len(impostor), impostor.sum(dtype=float), np.einsum("i,i", impostor, impostor, dtype=float)]
    )
    rng = np.random.default_rng(block.start)
    sample = _thin(part, matrix, impostor, max(8, round(kept_share * matrix.size)), rng)
    return _Tally(accepted(impostor, thresholds), moments, sample, found)


def _thin(
    fold: Fold, matrix: np.ndarray, impostor: np.ndarray, kept: int, rng: np.random.Generator
) -> np.ndarray:
    """Sample about `kept` pairs from each stratum: the closest `kept`, then ever larger ones."""
    parts = [np.empty(0, _PAIR)]
    start = 0
    while start < len(impostor):
        farthest = impostor[min(max(kept, 4 * start), len(impostor)) - 1]
        stop = int(impostor.searchsorted(farthest, "right"))
        if stop - start <= 4 * kept:
            flat = np.flatnonzero((matrix >= impostor[start]) & (matrix <= farthest))
        else:
            flat = rng.integers(matrix.size, size=matrix.size * kept // (stop - start))
            flat = flat[(matrix.ravel()[flat] >= impostor[start]) & (matrix.ravel()[flat] <= farthest)]
        parts.append(_pairs(fold, matrix, flat, (stop - start) / max(1, len(flat))))
        start = stop
    return np.concatenate(parts)
