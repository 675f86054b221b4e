"""Random textures that stand in for palms: quicker than the simulator, and independent of it."""

import cv2
import numpy as np


def textures(palms, sample=0, light=0):
    """Return an ROI of each palm number; another `sample` is shifted a little and has other noise."""
    rois = []
    for palm in palms:
        skin = cv2.GaussianBlur(np.random.default_rng([palm, light]).normal(size=(136, 136)), (0, 0), 2)
        rng = np.random.default_rng([palm, light, sample + 1])
        y, x = rng.integers(2, 7, 2)
        rois.append(128 + 140 * skin[y : y + 128, x : x + 128] + rng.normal(0, 4, (128, 128)))
    return np.array(rois).clip(0, 255).astype(np.uint8)
