"""Compare probes with a gallery block by block, keeping what the error rates need and not the matrix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError
from ..parallel import blocks, parallel_map
from .metrics import Roc, accepted, crossing, cumulative_matches, ranks, separation
from .protocols import Fold, Protocol
from .resampling import interval, ratio_replicates, resample_palms

Distances = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From row positions of probes and of enrolled images to their matrix of distances."""

_BLOCK_PAIRS = 4_000_000
_PAIRS_PER_STRATUM = 2000
_PAIR = np.dtype([("probe", int), ("gallery", int), ("distance", np.float32), ("weight", np.float32)])


@dataclass(frozen=True)
class Comparisons:
    """The outcome of one protocol with one matcher.

    Attributes
    ----------
    rows : DataFrame
        The images; pairs name them by position.
    roc : Roc
        Exact error counts over all pairs.
    genuine : record array
        Every genuine pair (``probe``, ``gallery``, ``distance``), closest first.
    impostor_sample : record array
        The closest impostor pairs, and ever fewer of the farther ones, each standing for ``weight`` pairs.
    ranks : DataFrame
        The ``rank`` of each ``probe`` whose palm is enrolled.
    """

    rows: pd.DataFrame
    protocol: Protocol
    roc: Roc
    d_prime: float
    genuine: np.ndarray
    impostor_sample: np.ndarray
    ranks: pd.DataFrame

    @property
    def cmc(self) -> np.ndarray:
        """The share of probes at each rank or better, from rank 1."""
        return cumulative_matches(self.ranks["rank"].to_numpy(), self.rows["palm"].nunique())

    def eer_replicates(self, draws: np.ndarray, palms: Sequence[str]) -> np.ndarray:
        """Return the EER in each resample of `palms`. An impostor pair counts as often as both its palms."""
        palm = pd.Index(palms).get_indexer(self.rows["palm"])
        # The worst genuine pairs decide a low EER, so each is a threshold; the rest are thinned out.
        from_worst = np.geomspace(1, len(self.genuine), 300).round().astype(int)
        thresholds = np.unique(self.genuine["distance"][-from_worst])
        rates = []
        for pairs in (self.impostor_sample, self.genuine):
            corner = accepted(thresholds, pairs["distance"]).reshape(-1, 2).sum(axis=1)
            counts = np.zeros((2 * len(thresholds) + 1, len(draws)), np.float32)
            if pairs is self.genuine:
                per_palm = np.zeros((len(counts), len(palms)), np.float32)
                np.add.at(per_palm, (corner, palm[pairs["probe"]]), 1)
                counts = per_palm @ draws.T
            else:
                times = np.ascontiguousarray(draws.T)
                for at in np.unique(corner):
                    some = pairs[corner == at]
                    counts[at] = some["weight"] @ (times[palm[some["probe"]]] * times[palm[some["gallery"]]])
            total = counts.cumsum(axis=0, dtype=float).T
            with np.errstate(invalid="ignore"):
                rates.append(total[:, :-1] / total[:, -1:])
        defined = ~np.isnan(rates[0][:, 0] + rates[1][:, 0])
        return np.where(defined, crossing(rates[0], 1 - rates[1]), np.nan)

    def summary(self, *, fmr: float = 1e-4, seed: int = 0) -> dict[str, float]:
        """Return the rates in per cent with their counts, and 95% intervals by resampling palms."""
        palm, palms = pd.factorize(self.rows["palm"])
        draws = resample_palms(len(palms), 1000, seed)
        low, high = interval(self.eer_replicates(draws, palms))
        probed, first = palm[self.ranks["probe"]], self.ranks["rank"] == 1
        per_palm = (np.bincount(probed, weights, len(palms)) for weights in (first, None))
        rank_low, rank_high = interval(ratio_replicates(next(per_palm), next(per_palm), draws))
        point = self.roc.at_fmr(fmr)
        resolved = self.roc.impostor * fmr >= 1
        # Resampling cannot see errors that never happened; three in n bounds their rate (Hanley's rule).
        return {
            "eer": 100 * self.roc.eer,
            "eer_low": 100 * low,
            "eer_high": 100 * (high or min(0.5, 3 / self.roc.genuine)),
            "fnmr": 100 * point.fnmr if resolved else np.nan,
            "at_fmr": 100 * fmr,
            "false_non_matches": point.false_non_matches if resolved else pd.NA,
            "genuine_pairs": self.roc.genuine,
            "impostor_pairs": self.roc.impostor,
            "rank1": 100 * first.mean(),
            "rank1_low": 100 * (rank_low if rank_low < 1 else max(0, 1 - 3 / len(first))),
            "rank1_high": 100 * rank_high,
            "rank1_errors": int((~first).sum()),
            "probes": len(first),
            "d_prime": self.d_prime,
        }

    def worst(self, count: int = 5) -> pd.DataFrame:
        """Return the farthest genuine pairs and the closest impostor pairs, as positions in `rows`."""
        kinds = {"genuine": self.genuine[::-1][:count], "impostor": self.impostor_sample[:count]}
        tables = [
            pd.DataFrame(pairs).drop(columns="weight").assign(kind=kind) for kind, pairs in kinds.items()
        ]
        return pd.concat(tables, ignore_index=True)


class _Tally(NamedTuple):
    false_matches: np.ndarray
    moments: np.ndarray
    sample: np.ndarray
    ranks: np.ndarray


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
        parts = blocks(len(fold.probes), max(1, _BLOCK_PAIRS // len(fold.gallery)))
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
    """Sample about `kept` pairs from each stratum: the closest `kept`, the next 3 `kept`, and so on by fours."""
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
