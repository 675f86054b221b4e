"""Named protocols: which images are enrolled, and which probe them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError, ProtocolError


class Fold(NamedTuple):
    """Row positions of the enrolled images and of the probes."""

    gallery: np.ndarray
    probes: np.ndarray


class Protocol(NamedTuple):
    """A protocol as it applies to one table of samples."""

    name: str
    description: str
    folds: list[Fold]


def _order_in_session(rows: pd.DataFrame) -> np.ndarray:
    return rows.groupby(["palm", "session"])["sample"].rank(method="first").to_numpy()


def _fold(enrolled: np.ndarray, probing: np.ndarray) -> Fold:
    return Fold(np.flatnonzero(enrolled), np.flatnonzero(probing))


def _paper(rows: pd.DataFrame) -> tuple[str, list[Fold]]:
    order, sessions = _order_in_session(rows), np.unique(rows["session"])
    if len(sessions) > 1:
        galleries = [(rows["session"] == session).to_numpy() & (order <= 3) for session in sessions[:2]]
        enrolled = f"the first three samples of session {sessions[0]}, then of session {sessions[1]}"
    else:
        count = int(np.clip(rows.groupby("palm").size().median() // 2, 1, 3))
        galleries = [order <= count, (order > count) & (order <= 2 * count)]
        enrolled = f"the first {count} sample(s) of the only session, then the next {count}"
    folds = [_fold(gallery, ~gallery) for gallery in galleries]
    return f"two folds enrol {enrolled}, and probe with all other samples", folds


def _sessions(rows: pd.DataFrame) -> tuple[str, list[Fold]]:
    first = rows["session"].min()
    enrolled = (rows["session"] == first).to_numpy()
    if enrolled.all():
        raise ProtocolError("the protocol 'sessions' needs two sessions, but there is one; try 'all-pairs'")
    return f"every sample of session {first} is enrolled, and every later one probes", [
        _fold(enrolled, ~enrolled)
    ]


def _one_sample(rows: pd.DataFrame) -> tuple[str, list[Fold]]:
    first = (rows["session"] == rows["session"].min()).to_numpy()
    enrolled = first & (_order_in_session(rows) == 1)
    probes = "the other samples" if first.all() else "the later sessions"
    fold = _fold(enrolled, ~enrolled if first.all() else ~first)
    return f"each palm's first sample is enrolled, and {probes} probe", [fold]


def _all_pairs(rows: pd.DataFrame) -> tuple[str, list[Fold]]:
    every = np.arange(len(rows))
    return "every pair of images is compared once, and each image is ranked against all others", [
        Fold(every, every)
    ]


PROTOCOLS: dict[str, Callable[[pd.DataFrame], tuple[str, list[Fold]]]] = {
    "paper": _paper,
    "sessions": _sessions,
    "one-sample": _one_sample,
    "all-pairs": _all_pairs,
}


def plan(rows: pd.DataFrame, name: str | None = None) -> Protocol:
    """Apply a protocol to one light's rows: by default "sessions", or "all-pairs" if no palm has two."""
    if name is None:
        name = "sessions" if (rows.groupby("palm")["session"].nunique() > 1).any() else "all-pairs"
    name = name.strip().lower().replace("_", "-").replace(" ", "-")
    if name not in PROTOCOLS:
        raise InputError(f"there is no protocol '{name}'; choose from {', '.join(PROTOCOLS)}")
    if rows["palm"].nunique() < 2:
        raise ProtocolError(f"matching needs at least two palms, but there are {rows['palm'].nunique()}")
    if not rows["palm"].duplicated().any():
        raise ProtocolError("matching needs two samples of a palm, but each palm has one")
    description, folds = PROTOCOLS[name](rows)
    palms = pd.factorize(rows["palm"])[0]
    for gallery, probes in folds:
        if len(np.unique(palms[gallery])) < 2 or not np.isin(palms[probes], palms[gallery]).any():
            raise ProtocolError(
                f"in the protocol '{name}', {description}. That needs two enrolled palms and a probe of "
                "one of them, which these data lack; try 'all-pairs'"
            )
    return Protocol(name, description, folds)
