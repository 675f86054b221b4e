"""What every matcher offers."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..parallel import blocks

_PAIRS_AT_ONCE = 2**24


class Matcher(ABC):
    """Turns ROIs into templates, and pairs of templates into distances."""

    def fit(self, rois: ArrayLike) -> Self:
        """Learn from unlabelled ROIs, shape (N, 128, 128). Most matchers have nothing to learn."""
        return self

    @abstractmethod
    def transform(self, rois: ArrayLike) -> np.ndarray:
        """Return one template for each ROI, along the first axis."""

    @abstractmethod
    def distances(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        """Return the distance of every pair of templates, shape (probes, gallery); smaller is closer."""

    def index(self, gallery: np.ndarray) -> Index:
        """Prepare gallery templates for many searches."""
        return Index(self, gallery)


class Index:
    """Finds the nearest of a gallery's templates, by comparing with them all."""

    def __init__(self, matcher: Matcher, gallery: np.ndarray) -> None:
        self.matcher, self.gallery = matcher, gallery

    def nearest(self, probes: np.ndarray, k: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Return the gallery rows of each probe's `k` nearest templates, and their distances.

        Both have shape (probes, k), nearest first; of equally near templates the earlier comes first.
        """
        if not (isinstance(k, int | np.integer) and 1 <= k <= len(self.gallery)):
            raise InputError(f"k must be from 1 to the gallery's {len(self.gallery)} templates, not {k!r}")
        rows, distances = np.empty((len(probes), k), np.intp), np.empty((len(probes), k), np.float32)
        for block in blocks(len(probes), max(1, _PAIRS_AT_ONCE // len(self.gallery))):
            rows[block], distances[block] = self._nearest(probes[block], k)
        return rows, distances

    def _nearest(self, probes: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        return smallest(self.matcher.distances(probes, self.gallery), k)


def smallest(distances: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns and values of each row's `k` smallest, in the order of a stable sort."""
    columns = np.empty((len(distances), k), np.intp)
    for number, row in enumerate(distances):
        near = np.flatnonzero(~(row > np.partition(row, k - 1)[k - 1]))
        columns[number] = near[np.argsort(row[near], kind="stable")[:k]]
    return columns, np.take_along_axis(distances, columns, axis=1)
