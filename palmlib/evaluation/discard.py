"""Error versus discard: does throwing away the worst-scored pictures remove the matching errors?

References
----------
Grother and Tabassi, "Performance of Biometric Quality Measures", IEEE TPAMI 29(4), 2007.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import InputError, ProtocolError
from ..matching.base import Matcher
from .protocols import plan
from .resampling import interval, resample_palms

STARTING_FNMR = 0.05
DISCARDED = np.linspace(0, 0.2, 201)
"""The shares of genuine pairs discarded along a curve."""

_RESAMPLES = 400


class Discard(NamedTuple):
    """How well each of several quality scores finds the pairs that fail to match.

    Attributes
    ----------
    curves
        The false non-match rate of the pairs kept: a row for each of `DISCARDED`, a column a score.
    ratios
        A row a score: ``ratio``, its curve's mean over its start (1 is chance, about 0.13 is perfect), and
        the 95% interval ``low`` to ``high`` by resampling palms.
    """

    curves: pd.DataFrame
    ratios: pd.DataFrame


def genuine_pairs(
    rows: pd.DataFrame, rois: ArrayLike, matcher: Matcher, *, protocol: str | None = None
) -> pd.DataFrame:
    """Match each palm's pictures with each other.

    Parameters
    ----------
    rows, rois
        One light's rows of a data set, and their ROIs.
    protocol
        As for `evaluate`: by default across sessions if there are two, else all pairs.

    Returns
    -------
    DataFrame
        A row a pair: ``palm``, the positions ``enrolled`` and ``probe`` in `rois`, and ``distance``.
    """
    rois = np.asarray(rois)
    if len(rows) != len(rois):
        raise InputError(f"there are {len(rows)} rows but {len(rois)} ROIs")
    palms = rows["palm"].to_numpy()
    parts = []
    for fold in plan(rows, protocol).folds:
        templates = matcher.fit(rois[fold.gallery]).transform(rois)
        gallery, probes = (pd.Series(side).groupby(palms[side]).indices for side in fold)
        for palm in filter(probes.__contains__, gallery):
            enrolled, probe = fold.gallery[gallery[palm]], fold.probes[probes[palm]]
            distances = matcher.distances(templates[probe], templates[enrolled])
            row, column = np.nonzero((probe[:, None] > enrolled) | (fold.probes is not fold.gallery))
            parts.append((enrolled[column], probe[row], distances[row, column]))
    enrolled, probe, distance = map(np.concatenate, zip(*parts, strict=True))
    return pd.DataFrame({"palm": palms[probe], "enrolled": enrolled, "probe": probe, "distance": distance})


def error_versus_discard(pairs: pd.DataFrame, scores: pd.DataFrame, *, seed: int = 0) -> Discard:
    """Discard the worst 0-20% of genuine pairs by each score, and follow the false non-match rate.

    The threshold is fixed where 5% of all pairs fail. A pair is as good as its worse picture, and pairs of
    equal quality leave at an equal rate.

    Parameters
    ----------
    pairs
        From `genuine_pairs`.
    scores
        A row a picture and a column a score; higher must be better, so negate Qm, Qn, Qh and Q.
    """
    distances = pairs["distance"].to_numpy()
    if scores.isna().any(axis=None) or np.isnan(distances).any():
        raise InputError("the quality scores or the distances hold NaN")
    failed = distances > np.quantile(distances, 1 - STARTING_FNMR) if len(pairs) else np.zeros(0, bool)
    if not failed.any():
        raise ProtocolError("error versus discard needs genuine pairs whose largest distances differ")
    ends = pairs[["enrolled", "probe"]].to_numpy()
    if ends.max() >= len(scores):
        raise InputError(f"the pairs name picture {ends.max()}, but there are only {len(scores)} scores")
    palm, names = pd.factorize(pairs["palm"])
    draws = resample_palms(len(names), _RESAMPLES, seed)
    curves, ratios = {}, {}
    for name, score in scores.items():
        _, rank = np.unique(score.to_numpy(float)[ends].min(axis=1), return_inverse=True)
        curves[name] = _curve(rank, failed, np.ones(len(pairs)))
        replicates = np.array([_ratio(_curve(rank, failed, draw[palm])) for draw in draws])
        ratios[name] = _ratio(curves[name]), *interval(replicates)
    return Discard(
        pd.DataFrame(curves, pd.Index(DISCARDED, name="discarded")),
        pd.DataFrame.from_dict(ratios, "index", columns=["ratio", "low", "high"]).rename_axis("score"),
    )


def _curve(rank: np.ndarray, failed: np.ndarray, weights: np.ndarray) -> np.ndarray:
    gone = np.r_[0, np.bincount(rank, weights).cumsum()]
    errors_gone = np.r_[0, np.bincount(rank, weights * failed).cumsum()]
    errors_left = errors_gone[-1] - np.interp(DISCARDED * gone[-1], gone, errors_gone)
    return errors_left / (gone[-1] * (1 - DISCARDED))


def _ratio(curve: np.ndarray) -> float:
    return curve.mean() / curve[0] if curve[0] else np.nan
