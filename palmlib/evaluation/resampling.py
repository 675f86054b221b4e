"""Intervals and paired tests by resampling palms: images of one palm are not independent, palms are."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import InputError

CONFIDENCE = 0.95


def resample_palms(n_palms: int, resamples: int = 2000, seed: int = 0) -> np.ndarray:
    """Return how often each palm is drawn in each bootstrap resample, shape (resamples, n_palms).

    The same arguments give the same draws, which is what pairs one method's replicates with another's.
    """
    rng = np.random.default_rng(seed)
    counts = np.empty((resamples, n_palms), np.float32)
    for row in counts:
        row[:] = np.bincount(rng.integers(n_palms, size=n_palms), minlength=n_palms)
    return counts


def ratio_replicates(sums: ArrayLike, counts: ArrayLike, draws: np.ndarray) -> np.ndarray:
    """Return ``sum(sums) / sum(counts)``, of per-palm totals, in each resample."""
    with np.errstate(invalid="ignore"):
        return (draws @ np.asarray(sums, float)) / (draws @ np.asarray(counts, float))


def interval(replicates: np.ndarray, confidence: float = CONFIDENCE) -> tuple[float, float]:
    """Return the percentile interval, leaving out resamples in which the figure is undefined."""
    low, high = np.nanquantile(replicates, [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)


def share_interval(replicates: np.ndarray, count: float, total: int) -> tuple[float, float]:
    """Return the 95% interval in per cent of `count` in `total`, given its replicates in per cent.

    Resampling cannot see errors that never happened, so it is at least as wide as Wilson's binomial one.
    """
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    centre, reach = count + z**2 / 2, z * np.sqrt(count * (total - count) / total + z**2 / 4)
    least, most = (
        100 * float(np.clip(end / (total + z**2), 0, 1)) for end in (centre - reach, centre + reach)
    )
    low, high = interval(replicates)
    return min(low, least), max(high, most)


def mean_interval(
    values: ArrayLike, palms: ArrayLike, *, resamples: int = 2000, seed: int = 0
) -> tuple[float, float, float]:
    """Return the mean of `values`, and the low and high end of its 95% interval by resampling `palms`."""
    values = np.asarray(values, float)
    _, index = np.unique(np.asarray(palms), return_inverse=True)
    if values.shape != index.shape or not len(values):
        raise InputError(
            f"each value needs a palm, but there are {values.size} values and {index.size} palms"
        )
    draws = resample_palms(int(index.max()) + 1, resamples, seed)
    return float(values.mean()), *interval(
        ratio_replicates(np.bincount(index, values), np.bincount(index), draws)
    )


def paired_differences(
    estimates: Mapping[str, float],
    replicates: Mapping[str, np.ndarray],
    reference: str,
    *,
    chosen_by_result: bool = False,
) -> pd.DataFrame:
    """Compare each figure with the reference's, on the same resamples, with Bonferroni's correction.

    If the reference was picked because it came out best, say so with `chosen_by_result`: the correction
    then allows for every pair that could have been picked.

    Returns
    -------
    DataFrame
        A row for each other name: ``difference`` (it minus the reference), its 95% interval ``low`` to
        ``high``, the corrected interval ``joint_low`` to ``joint_high``, the corrected two-sided ``p``, and
        whether it is ``significant`` at 5%.
    """
    others = [name for name in estimates if name != reference]
    tests = len(others) * len(estimates) // 2 if chosen_by_result else len(others)
    rows = []
    for name in others:
        gaps = replicates[name] - replicates[reference]
        gaps = gaps[~np.isnan(gaps)]
        tail = (1 + min((gaps <= 0).sum(), (gaps >= 0).sum())) / (1 + len(gaps))
        joint = interval(gaps, 1 - (1 - CONFIDENCE) / tests)
        rows.append(
            (estimates[name] - estimates[reference], *interval(gaps), *joint, min(1.0, 2 * tail * tests))
        )
    table = pd.DataFrame(rows, others, ["difference", "low", "high", "joint_low", "joint_high", "p"], float)
    return table.assign(significant=table["p"] < 1 - CONFIDENCE)
