"""Error rates from bare arrays of distances. A pair matches when its distance is at most the threshold."""

import warnings
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError

_SAMPLE = 2**16  # impostor distances that suffice for a first guess


class OperatingPoint(NamedTuple):
    """The rates at one threshold, as fractions, with the counts behind them."""

    fnmr: float
    fmr: float
    threshold: float
    false_non_matches: int
    genuine: int
    false_matches: int
    impostor: int


@dataclass(frozen=True)
class Roc:
    """The error counts just below and at each threshold, in turn.

    With the distinct genuine distances as thresholds these are all the corners of the ROC curve, however
    many impostor pairs there are. A tie of genuine and impostor pairs is a diagonal step.

    Attributes
    ----------
    thresholds : shape (T,)
    false_non_matches, false_matches : shape (2T,)
    genuine, impostor
        The numbers of pairs.
    """

    thresholds: np.ndarray
    false_non_matches: np.ndarray
    false_matches: np.ndarray
    genuine: int
    impostor: int

    @classmethod
    def of(cls, genuine: ArrayLike, impostor: ArrayLike) -> Roc:
        """Return the whole curve of two arrays of distances."""
        genuine, impostor, _ = _comparable(genuine, impostor)
        return cls.at(np.unique(genuine), genuine, np.sort(impostor))

    @classmethod
    def at(cls, thresholds: np.ndarray, genuine: np.ndarray, impostor: np.ndarray) -> Roc:
        """Return the corners at `thresholds` of two sorted arrays."""
        missed = len(genuine) - accepted(genuine, thresholds)
        return cls(thresholds, missed, accepted(impostor, thresholds), len(genuine), len(impostor))

    @property
    def fmr(self) -> np.ndarray:
        """The false match rate at each corner."""
        return self.false_matches / self.impostor

    @property
    def fnmr(self) -> np.ndarray:
        """The false non-match rate at each corner."""
        return self.false_non_matches / self.genuine

    @property
    def eer(self) -> float:
        """The rate at which the curve crosses FMR = FNMR."""
        return float(crossing(self.fmr, self.fnmr))

    def at_fmr(self, fmr: float) -> OperatingPoint:
        """Return the lowest FNMR of any threshold whose FMR is at most `fmr`."""
        if not 0 <= fmr <= 1:
            raise InputError(f"fmr is a fraction from 0 to 1, not {fmr}")
        allowed = int(np.searchsorted(self.fmr[1::2], fmr, side="right"))
        threshold, missed, matched = -np.inf, self.genuine, 0
        if allowed:
            corner = 2 * allowed - 1
            threshold = float(self.thresholds[allowed - 1])
            missed, matched = int(self.false_non_matches[corner]), int(self.false_matches[corner])
        return OperatingPoint(
            missed / self.genuine,
            matched / self.impostor,
            threshold,
            missed,
            self.genuine,
            matched,
            self.impostor,
        )


def accepted(distances: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Count the sorted distances below, and then at or below, each threshold. Shape (2T,)."""
    return np.column_stack([distances.searchsorted(thresholds, side) for side in ("left", "right")]).ravel()


def crossing(fmr: np.ndarray, fnmr: np.ndarray) -> np.ndarray:
    """Return where the straight lines through a curve's corners, along the last axis, meet FMR = FNMR."""
    after = np.argmax(fmr >= fnmr, axis=-1, keepdims=True)
    before = np.maximum(after - 1, 0)  # the curve is level ahead of its first corner
    gap = fnmr - fmr
    (gap0, gap1), (rate0, rate1) = (
        [np.take_along_axis(x, i, -1) for i in (before, after)] for x in (gap, fnmr)
    )
    share = np.divide(gap0, gap0 - gap1, out=np.zeros_like(gap0), where=gap0 > gap1)
    return (rate0 + share * (rate1 - rate0))[..., 0]


def _distances(values: ArrayLike, name: str) -> np.ndarray:
    values = np.asarray(values).ravel()
    if values.dtype.kind not in "biuf":
        raise InputError(f"the {name} distances must be numbers, not {values.dtype}")
    if not len(values):
        raise InputError(f"there are no {name} distances")
    if np.isnan(values.max()):
        raise InputError(f"{np.isnan(values).sum()} of the {name} distances are NaN")
    return values


def _comparable(genuine: ArrayLike, impostor: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return, in one type, the sorted genuine distances, the impostor ones, and a sorted sample of those."""
    genuine, impostor = _distances(genuine, "genuine"), _distances(impostor, "impostor")
    common = np.result_type(genuine, impostor)
    genuine, impostor = np.sort(genuine.astype(common)), impostor.astype(common, copy=False)
    sample = np.sort(impostor[:: 1 + len(impostor) // _SAMPLE])
    if genuine[len(genuine) // 2] > sample[len(sample) // 2]:
        warnings.warn(
            "genuine pairs are typically farther apart than impostor pairs. If these are similarities, "
            "negate them: palmlib takes distances, where smaller is closer",
            stacklevel=3,
        )
    return genuine, impostor, sample


def eer(genuine: ArrayLike, impostor: ArrayLike) -> float:
    """Return the equal error rate, as a fraction, of genuine and impostor distances.

    It is where the ROC curve, with straight lines between its points, crosses FMR = FNMR.

    Examples
    --------
    >>> round(eer([1, 3], [2, 4, 5]), 4)
    0.3333
    """
    ours, theirs, sample = _comparable(genuine, impostor)
    # Only the impostors up to the crossing need sorting. The sample says roughly where that is.
    guess = _first_past_crossing(ours, sample, len(sample))
    for limit in ((guess + len(ours)) // 2, len(ours) - 1):
        close = np.sort(theirs[theirs <= ours[limit]])
        if (first := _first_past_crossing(ours, close, len(theirs))) <= limit:
            break
    return replace(Roc.at(ours[first : first + 1], ours, close), impostor=len(theirs)).eer


def _first_past_crossing(genuine: np.ndarray, impostor: np.ndarray, impostor_pairs: int) -> int:
    """Return the index of the first of the sorted `genuine` distances at which FMR reaches FNMR."""

    def is_past_crossing(threshold: np.ndarray) -> bool:
        missed = len(genuine) - int(genuine.searchsorted(threshold, "right"))
        return int(impostor.searchsorted(threshold, "right")) * len(genuine) >= missed * impostor_pairs

    return bisect_left(genuine, True, key=is_past_crossing)


def fnmr_at_fmr(genuine: ArrayLike, impostor: ArrayLike, fmr: float) -> OperatingPoint:
    """Return the lowest false non-match rate at a false match rate of at most `fmr`, with its counts."""
    return Roc.of(genuine, impostor).at_fmr(fmr)


def det(genuine: ArrayLike, impostor: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the FMR and the FNMR at each corner of the detection error trade-off curve."""
    curve = Roc.of(genuine, impostor)
    return curve.fmr, curve.fnmr


def d_prime(genuine: ArrayLike, impostor: ArrayLike) -> float:
    """Return the decidability d′: the gap between the means, over the root of the mean variance."""
    ours, theirs = _distances(genuine, "genuine"), _distances(impostor, "impostor")
    return separation(ours, theirs.mean(dtype=float), theirs.var(dtype=float))


def separation(genuine: np.ndarray, impostor_mean: float, impostor_variance: float) -> float:
    """Return d′, given the impostor distances' mean and variance."""
    gap = np.float64(impostor_mean - genuine.mean(dtype=float))
    with np.errstate(divide="ignore"):
        return float(gap and gap / np.sqrt((genuine.var(dtype=float) + impostor_variance) / 2))


def ranks(impostor: np.ndarray, best_genuine: np.ndarray, gallery_palms: np.ndarray) -> np.ndarray:
    """Return each probe's rank: one more than the number of other palms at least as close as its own.

    `impostor` is the (probes, gallery) matrix with the genuine pairs set to NaN.
    """
    result = np.ones(len(impostor), int)
    closer = impostor <= best_genuine[:, None]
    for probe in np.flatnonzero(closer.any(axis=1)):
        result[probe] += len(np.unique(gallery_palms[closer[probe]]))
    return result


def cumulative_matches(probe_ranks: np.ndarray, palms: int) -> np.ndarray:
    """Return the share of probes at each rank from 1 to `palms` or better."""
    return np.bincount(probe_ranks - 1, minlength=palms).cumsum() / len(probe_ranks)


def cmc(distances: ArrayLike, probe_palms: ArrayLike, gallery_palms: ArrayLike) -> np.ndarray:
    """Return the cumulative match characteristic of a (probes, gallery) matrix of distances.

    Element k is the share of probes whose palm is among the k + 1 closest palms. A tie counts against
    the probe, and probes of palms that are not enrolled are left out.
    """
    gallery_palms = np.asarray(gallery_palms)
    same = np.asarray(probe_palms)[:, None] == gallery_palms
    if np.shape(distances) != same.shape:
        raise InputError(f"the labels describe a {same.shape} matrix, but it has shape {np.shape(distances)}")
    enrolled = same.any(axis=1)
    if not enrolled.any():
        raise InputError("no probe's palm is in the gallery")
    matrix, same = _distances(distances, "given").reshape(same.shape)[enrolled], same[enrolled]
    best = np.where(same, matrix, np.inf).min(axis=1)
    found = ranks(np.where(same, np.nan, matrix), best, gallery_palms)
    return cumulative_matches(found, len(np.unique(gallery_palms)))
