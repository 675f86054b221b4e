"""Subspace matchers: PCA, 2DPCA and the illumination paper's (2D)²PCA.

They compare grey values, so they expect ROIs that went through `palmlib.standardize`.
"""

from abc import abstractmethod
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..geometry import ROI_SIZE
from ..images import as_rois
from ..parallel import blocks, parallel_map
from . import projecting
from .base import Matcher

_ROIS_A_TASK = 128

_Task = tuple[np.ndarray, np.ndarray]
"""ROIs, and the gain and offset of each."""


def _checked(rois: ArrayLike, scaling: np.ndarray | None) -> _Task:
    rois = as_rois(rois)
    scaling = np.tile([1.0, 0.0], (len(rois), 1)) if scaling is None else np.ascontiguousarray(scaling, float)
    if scaling.shape != (len(rois), 2):
        raise InputError(
            f"scaling needs a gain and an offset for {len(rois)} ROIs, not shape {scaling.shape}"
        )
    return rois, scaling


def _tasks(rois: np.ndarray, scaling: np.ndarray) -> list[_Task]:
    return [(rois[block], scaling[block]) for block in blocks(len(rois), _ROIS_A_TASK)] or [(rois, scaling)]


def components_for(eigenvalues: np.ndarray, energy: float) -> int:
    """Return the least number of leading eigenvalues that hold the share `energy` of their sum (Eq. 2)."""
    if not 0 < energy <= 1:
        raise InputError(f"energy (the paper's Cu) is a share above 0 and at most 1, not {energy}")
    cumulative = np.cumsum(eigenvalues)
    return int(np.searchsorted(cumulative, energy * cumulative[-1])) + 1


def _principal_axes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    eigenvalues, axes = np.linalg.eigh(covariance, "U")
    if not eigenvalues[-1] > 0:
        raise InputError("fit needs at least two ROIs that differ")
    return eigenvalues[::-1].clip(min=0), np.ascontiguousarray(axes[:, ::-1], np.float32)


class SubspaceMatcher(Matcher):
    """Projects ROIs on the gallery's leading eigenvectors; the distance is the Euclidean (Frobenius) norm.

    Parameters
    ----------
    energy
        The share of the eigenvalues' sum to keep, the paper's Cu.
    """

    mean_: np.ndarray

    def __init__(self, energy: float = 0.8) -> None:
        self.energy = energy

    @abstractmethod
    def _learn(self, rois: np.ndarray, scaling: np.ndarray) -> None:
        """Find the axes of `rois`, given `mean_`."""

    @abstractmethod
    def _project(self, task: _Task) -> np.ndarray:
        """Return the templates of some ROIs."""

    def fit(self, rois: ArrayLike, scaling: np.ndarray | None = None) -> Self:
        """Learn from ROIs, or from ``roi * gain + offset`` if `scaling` has those for each, shape (N, 2)."""
        rois, scaling = _checked(rois, scaling)
        if len(rois) < 2:
            raise InputError("fit needs at least two ROIs that differ")
        self.mean_ = projecting.mean_of(rois, scaling)
        self._learn(rois, scaling)
        return self

    def transform(self, rois: ArrayLike, scaling: np.ndarray | None = None) -> np.ndarray:
        """Return each ROI's template; `scaling` is as for `fit`."""
        if not hasattr(self, "mean_"):
            raise InputError("this matcher learns from the gallery: call fit before transform")
        # Centring changes no distance, and keeps single precision accurate.
        parts = list(parallel_map(self._project, _tasks(*_checked(rois, scaling))))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def distances(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        if probes.shape[1:] != gallery.shape[1:] or probes.dtype.kind != "f":
            raise InputError("probes and gallery must be templates from the same fitted matcher's transform")
        result = np.empty((len(probes), len(gallery)), np.float32)
        if not result.size:
            return result
        enrolled = gallery.reshape(len(gallery), -1).astype(np.float64)
        lengths = np.einsum("ij,ij->i", enrolled, enrolled)
        for block in blocks(len(probes), 256):
            asked = probes[block].reshape(-1, enrolled.shape[1]).astype(np.float64)
            squares = np.einsum("ij,ij->i", asked, asked)[:, None] + lengths - 2 * asked @ enrolled.T
            result[block] = np.sqrt(squares.clip(min=0))
        return result


class TwoDirectionalPCA(SubspaceMatcher):
    """(2D)²PCA, Eqs. 1-3 of Guo, Zhang and Zhang: a template is ``V2ᵀ (X − mean) V1``.

    Attributes
    ----------
    row_eigenvalues_, column_eigenvalues_ : shape (128,)
        The eigenvalues of G1 and G2, largest first.
    row_axes_, column_axes_ : shapes (128, k1) and (128, k2)
        V1 and V2.

    References
    ----------
    D. Zhang and Z.-H. Zhou, "(2D)²PCA: Two-directional two-dimensional PCA for efficient face
    representation and recognition", Neurocomputing 69, 2005.
    """

    def _learn(self, rois: np.ndarray, scaling: np.ndarray) -> None:
        scatter = np.sum([*parallel_map(self._scatter, _tasks(rois, scaling))], axis=0)
        self.row_eigenvalues_, row_axes = _principal_axes(scatter[0] / len(rois))
        self.column_eigenvalues_, column_axes = _principal_axes(scatter[1] / len(rois))
        k2, k1 = self.shape_at(self.energy)
        self.row_axes_, self.column_axes_ = row_axes[:, :k1].copy(), column_axes[:, :k2].copy()

    def _scatter(self, task: _Task) -> np.ndarray:
        """Return the upper triangles of the sums in Eq. 1, for G1 and for G2."""
        rois, scaling = task
        turned = np.empty_like(rois)
        for roi, out in zip(rois, turned, strict=True):
            cv2.transpose(roi, out)  # several times as fast as NumPy's
        pairs = (rois, self.mean_), (turned, self.mean_.T.copy())
        return np.array([projecting.scatter(stack, scaling, mean) for stack, mean in pairs])

    def shape_at(self, energy: float) -> tuple[int, int]:
        """Return (k2, k1). A template at a lower energy is the top left corner of one at a higher."""
        return components_for(self.column_eigenvalues_, energy), components_for(self.row_eigenvalues_, energy)

    def _project(self, task: _Task) -> np.ndarray:
        return projecting.project(*task, self.mean_, self.column_axes_, self.row_axes_)

    def reconstruct(self, templates: np.ndarray) -> np.ndarray:
        """Return the ROIs that the templates, or top left corners of them, still describe."""
        k2, k1 = templates.shape[-2:]
        return self.column_axes_[:, :k2] @ templates @ self.row_axes_[:, :k1].T + self.mean_


class RowPCA(TwoDirectionalPCA):
    """One-directional 2DPCA: a template is ``(X − mean) V1``, and the distance sums its columns' norms.

    References
    ----------
    J. Yang, D. Zhang, A. F. Frangi and J. Yang, "Two-dimensional PCA: a new approach to appearance-based
    face representation and recognition", IEEE TPAMI 26(1), 2004.
    """

    def shape_at(self, energy: float) -> tuple[int, int]:
        # With all of V2 the columns are only rotated, which leaves their norms as Yang et al. define them.
        return ROI_SIZE, components_for(self.row_eigenvalues_, energy)

    def distances(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        if probes.shape[1:] != gallery.shape[1:]:
            return super().distances(probes, gallery)
        total = super().distances(probes[..., 0], gallery[..., 0])
        for column in range(1, probes.shape[2]):
            total += super().distances(probes[..., column], gallery[..., column])
        return total


class PCA(SubspaceMatcher):
    """Eigenpalms: PCA of the ROIs as vectors, learned from at most 2,000 evenly spaced ones.

    References
    ----------
    G. Lu, D. Zhang and K. Wang, "Palmprint recognition using eigenpalms features", Pattern Recognition
    Letters 24, 2003.
    """

    MAX_TRAINING_ROIS = 2000

    def _learn(self, rois: np.ndarray, scaling: np.ndarray) -> None:
        chosen = np.linspace(0, len(rois) - 1, min(len(rois), self.MAX_TRAINING_ROIS)).astype(int)
        vectors = self._centred(rois[chosen], scaling[chosen])
        # With fewer ROIs than pixels, the small Gram matrix has the covariance's eigenvalues.
        eigenvalues, weights = _principal_axes((vectors @ vectors.T).astype(np.float64))
        axes = vectors.T @ weights[:, : min(components_for(eigenvalues, self.energy), len(chosen) - 1)]
        self.axes_ = axes / np.linalg.norm(axes, axis=0)

    def _centred(self, rois: np.ndarray, scaling: np.ndarray) -> np.ndarray:
        gain, offset = scaling.T[..., None].astype(np.float32)
        vectors = rois.reshape(-1, ROI_SIZE**2) * gain
        vectors += offset
        vectors -= self.mean_.ravel()
        return vectors

    def _project(self, task: _Task) -> np.ndarray:
        return self._centred(*task) @ self.axes_
