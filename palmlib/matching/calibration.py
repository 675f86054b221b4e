"""The threshold for "not enrolled", from the low tail of the distances between different palms."""

import warnings
from typing import NamedTuple

import numpy as np

from ..errors import ProtocolError
from .base import Matcher
from .fusion import FusedMatcher
from .registry import MATCHERS

LEAST_PALMS = 30
"""From fewer palms than these, a tail is so rough that its threshold can turn most enrolled palms away."""

_MOST_PROBES, _MOST_ENROLLED = 500, 4000
_IMPLAUSIBLE = 10  # scales beyond the nearest pair to be expected, which strangers pass once in 20,000
_TWIN_SHARE = 0.7  # of a near stranger's distance; a rough scale alone would cry wolf


class Tail(NamedTuple):
    """An exponential tail: two palms lie within ``origin + scale * log(p)`` with a small probability p."""

    origin: float
    scale: float


REFERENCE_TAILS = {
    "palmcode": Tail(0.451, 0.0109),
    "compcode": Tail(0.439, 0.0081),
    "ordinal": Tail(0.412, 0.0099),
    "rloc": Tail(0.370, 0.0091),
    "bocv": Tail(0.438, 0.0079),
    "elastic": Tail(0.817, 0.0161),
}
"""For small galleries: the strictest `impostor_tail` of the first halves of Tongji and PolyU Multispectral.

Measure a matcher's anew when its distances change; tests/real/test_small_galleries.py tells when.
"""


def open_set_threshold(matcher: Matcher, templates: np.ndarray, palms: np.ndarray, fpir: float) -> float:
    """Return the distance below which a stranger finds some enrolled palm with probability `fpir`.

    Parameters
    ----------
    palms : shape (templates,)
        The palm of each template.
    """
    count = len(np.unique(palms))
    tail = impostor_tail(matcher, templates, palms) if count >= LEAST_PALMS else _reference_tail(matcher)
    if tail is None:
        raise ProtocolError(
            f"calibrating a threshold for this matcher needs {LEAST_PALMS} palms or more, but the gallery "
            f"has {count}. Enrol more, or pass threshold= from a larger gallery of the same device"
        )
    # A reference tail is of another device, so a small gallery gets no credit for being small.
    return float(tail.origin + tail.scale * np.log(fpir / max(count, LEAST_PALMS)))


def _reference_tail(matcher: Matcher) -> Tail | None:
    if isinstance(matcher, FusedMatcher):  # a mean or maximum has a shorter tail than one light
        return None if matcher.rule == "min" else _reference_tail(next(iter(matcher.matchers.values())))
    for name, tail in REFERENCE_TAILS.items():
        if type(matcher) is MATCHERS.get(name) and vars(type(matcher)()).items() <= vars(matcher).items():
            return tail
    return None


def impostor_tail(matcher: Matcher, templates: np.ndarray, palms: np.ndarray) -> Tail:
    """Let enrolled templates play the stranger to every other palm, and fit the nearest distances."""
    names, palms = np.unique(palms, return_inverse=True)
    # Whole palms are drawn, as a palm with many templates is nearer to a stranger than one with few.
    drawn = max(LEAST_PALMS, _MOST_ENROLLED * len(names) // len(palms))
    rows = np.flatnonzero(np.isin(palms, _spread(len(names), drawn)))
    rows = rows[np.argsort(palms[rows], kind="stable")]
    probes = rows[_spread(len(rows), _MOST_PROBES)]
    enrolled, starts = np.unique(palms[rows], return_index=True)
    nearest = np.minimum.reduceat(matcher.distances(templates[probes], templates[rows]), starts, axis=1)
    nearest = np.where(palms[probes, None] != enrolled, nearest.astype(float), np.inf)
    impostor = np.sort(nearest[nearest < np.inf])

    # A palm's samples are alike, so the tail must hold 30 pairs of palms and not merely 30 distances.
    samples = max(1, len(probes) // len(enrolled))
    size = min(len(impostor) // 2, max(30 * samples, int(len(impostor) ** 0.6)))
    robust_scale = (impostor[size] - impostor[size // 2]) / np.log(2)
    implausible = impostor[size] - robust_scale * (np.log(size) + _IMPLAUSIBLE)
    twins = impostor.searchsorted(min(implausible, _TWIN_SHARE * impostor[size]))
    if 0 < twins < len(impostor) - size:  # left in, they would drag the threshold down for everyone
        probe, other = np.unravel_index(nearest.argmin(), nearest.shape)
        warnings.warn(
            f"'{names[palms[probes[probe]]]}' and '{names[enrolled[other]]}' look like one palm",
            stacklevel=5,
        )
        impostor = impostor[twins:]
    scale = (impostor[size] - impostor[:size]).mean() * (1 + 3 / len(names))  # few palms: a rough estimate
    return Tail(float(impostor[size] - scale * np.log(size / len(impostor))), float(scale))


def _spread(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
