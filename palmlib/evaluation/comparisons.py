"""The outcome of comparing a protocol's pairs, and the rates and intervals that follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..compiled import kernel
from .metrics import Roc, accepted, crossing, cumulative_matches
from .protocols import Protocol
from .resampling import interval, paired_differences, ratio_replicates, resample_palms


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
        times = np.ascontiguousarray(draws.T)
        fmr = _accepted_shares(self.impostor_sample, thresholds, times, palm, ("probe", "gallery"))
        fnmr = 1 - _accepted_shares(self.genuine, thresholds, times, palm, ("probe",))
        return np.where(np.isnan(fmr[:, 0] + fnmr[:, 0]), np.nan, crossing(fmr, fnmr))

    def summary(self, *, fmr: float = 1e-4, seed: int = 0) -> dict[str, float]:
        """Return the rates in per cent with their counts, and 95% intervals by resampling palms."""
        palm, palms = pd.factorize(self.rows["palm"])
        draws = resample_palms(len(palms), 1000, seed)
        low, high = eer_interval(100 * self.eer_replicates(draws, palms), self.roc.genuine)
        probed, first = palm[self.ranks["probe"]], self.ranks["rank"] == 1
        per_palm = (np.bincount(probed, weights, len(palms)) for weights in (first, None))
        rank_low, rank_high = interval(ratio_replicates(next(per_palm), next(per_palm), draws))
        point = self.roc.at_fmr(fmr)
        resolved = self.roc.impostor * fmr >= 1
        return {
            "eer": 100 * self.roc.eer,
            "eer_low": low,
            "eer_high": high,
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


def _accepted_shares(
    pairs: np.ndarray, thresholds: np.ndarray, times: np.ndarray, palm: np.ndarray, sides: tuple[str, ...]
) -> np.ndarray:
    """Return the share of `pairs` accepted at each corner in each resample, shape (resamples, corners).

    `times` is how often each palm was drawn, shape (palms, resamples).
    """
    corner = accepted(thresholds, pairs["distance"]).reshape(-1, 2).sum(axis=1)
    counts = np.zeros((2 * len(thresholds) + 1, times.shape[1]), np.float32)
    _add_pairs(
        counts, corner, pairs["weight"].copy(), np.column_stack([palm[pairs[s]] for s in sides]), times
    )
    total = counts.cumsum(axis=0).T
    with np.errstate(invalid="ignore"):
        return total[:, :-1] / total[:, -1:]


@kernel()
def _add_pairs(
    counts: np.ndarray, corner: np.ndarray, weight: np.ndarray, palms: np.ndarray, times: np.ndarray
) -> None:
    once = np.ones(times.shape[1], np.float32)
    for pair in range(len(corner)):
        row, first, share = counts[corner[pair]], times[palms[pair, 0]], weight[pair]
        second = times[palms[pair, 1]] if palms.shape[1] == 2 else once
        for resample in range(len(row)):
            row[resample] += share * first[resample] * second[resample]


def eer_interval(replicates: np.ndarray, genuine: int) -> tuple[float, float]:
    """Return the 95% interval of an EER in per cent, given its replicates and the genuine pairs' number."""
    low, high = interval(replicates)
    # Resampling cannot see errors that never happened; three in n bounds their rate (the rule of three).
    return low, max(high, min(50, 300 / genuine))


def paired_replicates(results: Mapping[str, Comparisons], seed: int) -> dict[str, np.ndarray]:
    """Return each result's EER in per cent, on the same 4,000 resamples of palms."""
    palms = pd.concat([result.rows["palm"] for result in results.values()]).unique()
    draws = resample_palms(len(palms), 4000, seed)
    return {name: 100 * result.eer_replicates(draws, palms) for name, result in results.items()}


def paired_eers(results: Mapping[str, Comparisons], reference: str, *, seed: int = 0) -> pd.DataFrame:
    """Return each result's EER minus the reference's, in points, with `paired_differences`' tests."""
    rates = {name: 100 * result.roc.eer for name, result in results.items()}
    return paired_differences(rates, paired_replicates(results, seed), reference)
