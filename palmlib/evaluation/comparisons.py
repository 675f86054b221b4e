"""The outcome of comparing a protocol's pairs, and the rates and intervals that follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..compiled import kernel
from .metrics import Roc, accepted, crossing, cumulative_matches
from .protocols import Protocol
from .resampling import paired_differences, ratio_replicates, resample_palms, share_interval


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

    def eer_interval(self, replicates: np.ndarray) -> tuple[float, float]:
        """Return the EER's 95% interval in per cent, given its replicates in per cent."""
        return share_interval(replicates, self.roc.eer * self.roc.genuine, self.roc.genuine)

    def summary(self, *, fmr: float = 1e-4, seed: int = 0) -> dict[str, float]:
        """Return the rates in per cent with their counts, and 95% intervals by resampling palms."""
        palm, palms = pd.factorize(self.rows["palm"])
        draws = resample_palms(len(palms), 1000, seed)
        low, high = self.eer_interval(100 * self.eer_replicates(draws, palms))
        probed, first = palm[self.ranks["probe"]], self.ranks["rank"] == 1
        per_palm = (np.bincount(probed, weights, len(palms)) for weights in (first, None))
        identified = 100 * ratio_replicates(next(per_palm), next(per_palm), draws)
        rank_low, rank_high = share_interval(identified, first.sum(), len(first))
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
            "rank1_low": rank_low,
            "rank1_high": rank_high,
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

    def suspects(self) -> pd.DataFrame:
        """Return the pairs of palm IDs that may be one palm, or share a mislabelled image.

        Their closest images, at positions ``probe`` and ``gallery`` of `rows`, are closer than the median
        genuine pair. ``pairs`` counts such pairs of images.
        """
        close = self.impostor_sample[self.impostor_sample["distance"] < np.median(self.genuine["distance"])]
        palms = self.rows["palm"].to_numpy()
        sides = np.sort([palms[close["probe"]], palms[close["gallery"]]], axis=0)
        table = pd.DataFrame(close).assign(palm=sides[0], other_palm=sides[1])
        closest = {column: (column, "first") for column in ("probe", "gallery", "distance")}
        found = table.groupby(["palm", "other_palm"], sort=False).agg(pairs=("weight", "sum"), **closest)
        return found.astype({"pairs": int}).reset_index()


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


def paired_replicates(results: Mapping[str, Comparisons], seed: int) -> dict[str, np.ndarray]:
    """Return each result's EER in per cent, on the same 4,000 resamples of palms."""
    palms = pd.concat([result.rows["palm"] for result in results.values()]).unique()
    draws = resample_palms(len(palms), 4000, seed)
    return {name: 100 * result.eer_replicates(draws, palms) for name, result in results.items()}


def paired_eers(results: Mapping[str, Comparisons], reference: str, *, seed: int = 0) -> pd.DataFrame:
    """Return each result's EER minus the reference's, in points, with `paired_differences`' tests."""
    rates = {name: 100 * result.roc.eer for name, result in results.items()}
    return paired_differences(rates, paired_replicates(results, seed), reference)
