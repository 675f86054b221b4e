"""What every matcher offers."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike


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
