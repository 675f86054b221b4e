"""A multivariate Gaussian of features (Eq. 6), and the Mahalanobis distance to it (Eq. 7)."""

from typing import NamedTuple

import numpy as np

# Far below the 0.001 or so of real vein models, so that Eq. 7 is exact for them.
_LEAST_EIGENVALUE = 1e-6


class Gaussian(NamedTuple):
    """The mean, shape (features,), and the covariance, shape (features, features), of good images."""

    mean: np.ndarray
    covariance: np.ndarray

    def mahalanobis(self, features: np.ndarray) -> np.ndarray:
        """Return the distance of each row of `features`, or infinity for a row that holds NaN.

        η follows from the other AGGD parameters, so the covariance is close to singular. It is therefore
        inverted as a correlation matrix, free of the features' units, with a floor under its eigenvalues.
        """
        spread = np.sqrt(np.diag(self.covariance))
        eigenvalues, axes = np.linalg.eigh(self.covariance / np.outer(spread, spread))
        whitened = (features - self.mean) / spread @ axes / np.sqrt(eigenvalues.clip(_LEAST_EIGENVALUE))
        distances = np.linalg.norm(whitened, axis=-1)
        return np.where(np.isnan(distances), np.inf, distances)
