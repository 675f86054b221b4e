"""The threshold for "not enrolled", from a gallery's own impostor distances."""

import numpy as np

from ..errors import ProtocolError
from .base import Matcher

LEAST_PALMS = 5

_MOST_PROBES, _MOST_ENROLLED = 500, 4000


def open_set_threshold(matcher: Matcher, templates: np.ndarray, palms: np.ndarray, fpir: float) -> float:
    """Return the distance below which a stranger finds some enrolled palm with probability `fpir`.

    Enrolled templates play the stranger to every other palm. The low tail of those distances is
    extended as an exponential down to ``fpir / palms``, far beyond what the gallery could count.

    Parameters
    ----------
    palms : shape (templates,)
        The palm of each template, numbered from 0.
    """
    count = len(np.unique(palms))
    if count < LEAST_PALMS:
        raise ProtocolError(
            f"calibrating a threshold needs {LEAST_PALMS} palms or more, but the gallery has {count}. Enrol "
            "more, or pass threshold= from a larger gallery of the same device and matcher"
        )
    # Whole palms are drawn, as a palm with many templates is nearer to a stranger than one with few.
    drawn = max(LEAST_PALMS, _MOST_ENROLLED * count // len(palms))
    rows = np.flatnonzero(np.isin(palms, _spread(count, drawn)))
    rows = rows[np.argsort(palms[rows], kind="stable")]
    probes = rows[_spread(len(rows), _MOST_PROBES)]
    enrolled, starts = np.unique(palms[rows], return_index=True)
    nearest = np.minimum.reduceat(matcher.distances(templates[probes], templates[rows]), starts, axis=1)
    impostor = np.sort(nearest[palms[probes, None] != enrolled]).astype(float)

    # A palm's samples are alike, so the tail must hold 30 pairs of palms and not merely 30 distances.
    samples = max(1, len(probes) // len(enrolled))
    tail = min(len(impostor) // 2, max(30 * samples, int(len(impostor) ** 0.6)))
    scale = (impostor[tail] - impostor[:tail]).mean() * (1 + 3 / count)  # few palms give a rough estimate
    return float(impostor[tail] - scale * np.log(tail / len(impostor) * count / fpir))


def _spread(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
