"""Spoil pictures with the distortions and faults of capture, to test a quality score."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import InputError
from ..images import as_rois
from ..quality.challenges import FAULTS, HELD_OUT_FAULTS, add_fault
from ..simulation.distortions import DISTORTIONS, distort

HELD_OUT = HELD_OUT_FAULTS
TRAINED = tuple(kind for kind in (*DISTORTIONS, *FAULTS) if kind not in HELD_OUT)
"""The kinds of spoiling from which the shipped utility model learnt. It never saw those in `HELD_OUT`."""

_MILDEST = 0.3


def spoil(roi: ArrayLike, kind: str, level: float, rng: np.random.Generator | int = 0) -> np.ndarray:
    """Return one ROI spoilt by any kind of `distort` or `add_fault`; `level` runs from 0 to 1 (severe)."""
    if kind not in (*TRAINED, *HELD_OUT):
        raise InputError(f"unknown fault {kind!r}: choose from {', '.join((*TRAINED, *HELD_OUT))}")
    return (distort if kind in DISTORTIONS else add_fault)(roi, kind, level, rng)


def spoil_some(
    rois: ArrayLike, kinds: Sequence[str], *, share: float = 0.1, seed: int = 0
) -> tuple[np.ndarray, pd.DataFrame]:
    """Spoil a random `share` of the ROIs, each by one of `kinds` at a level from 0.3 to 1.

    Returns
    -------
    rois : shape (N, 128, 128)
        A copy of all the ROIs.
    faults : DataFrame
        The ``kind`` and ``level`` of each spoilt one, indexed by its position.
    """
    if not 0 < share <= 1:
        raise InputError(f"the share to spoil must be above 0 and at most 1, not {share}")
    rois, rng = as_rois(rois).copy(), np.random.default_rng(seed)
    chosen = np.sort(rng.choice(len(rois), int(np.ceil(share * len(rois))), replace=False))
    drawn, levels = rng.choice(kinds, len(chosen)).tolist(), rng.uniform(_MILDEST, 1, len(chosen))
    for position, kind, level in zip(chosen, drawn, levels, strict=True):
        rois[position] = spoil(rois[position], kind, level, rng)
    return rois, pd.DataFrame({"kind": drawn, "level": levels}, index=chosen)
