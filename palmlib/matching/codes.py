"""The texture codes that palmprint papers compare against."""

import numpy as np

from ..orientation import winners
from .texture import TextureCode


class CompCode(TextureCode):
    """Competitive Code: the darkest of six line orientations, compared by angular distance."""

    def bits(self, responses: np.ndarray) -> np.ndarray:
        # Bit k is set for orientations k + 1 to k + 3, so that differing bits count steps of 30°.
        return winners(responses)[:, None] - np.arange(1, 4, dtype=np.uint8)[:, None, None] < 3
