"""The default matcher's public face."""

from functools import partial

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ...errors import InputError
from ...geometry import ROI_SIZE
from ...images import as_rois
from ...parallel import blocks, parallel_map
from ..base import Matcher
from .cascade import NO_GATES, Gates, Prepared, compare, prepare
from .features import DETAIL_SIDE
from .template import SIZE, encode
from .warping import polynomials

_TASK_SIZE = 64


class ElasticMatcher(Matcher):
    """Compares lines at three scales after turning, scaling, shifting and smoothly bending the probe.

    It learns nothing and has no settings, and serves prints and veins alike. Distances run from about 0
    (the same picture) to 1 (nothing to see). A pair's distance does not depend
    on what else is in the call, and changes a little when probe and gallery are swapped.
    """

    def transform(self, rois: ArrayLike) -> np.ndarray:
        """Return the templates of (N, 128, 128) ROIs: int8, a row of 19 kB for each."""
        rois = as_rois(rois)
        templates = np.empty((len(rois), SIZE), np.int8)
        parts = blocks(len(rois), _TASK_SIZE)
        encoded = parallel_map(encode, [rois[part] for part in parts])
        for part, block in zip(parts, encoded, strict=True):
            templates[part] = block
        return templates

    def distances(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        """Return the distance of every pair of templates: float32, shape (probes, gallery)."""
        probes, gallery = _as_templates(probes), _as_templates(gallery)
        result = np.empty((len(probes), len(gallery)), np.float32)
        parts = blocks(len(probes), _TASK_SIZE)
        task = partial(_compare_all, gallery=prepare(gallery))
        compared = parallel_map(task, [probes[part] for part in parts])
        for part, block in zip(parts, compared, strict=True):
            result[part] = block
        return result

    def align(self, probe: ArrayLike, gallery: ArrayLike) -> np.ndarray:
        """Return the ROI `probe` warped onto the ROI `gallery`, as the matcher lays it there.

        The result has shape (128, 128), and has the probe's median grey where the probe does not reach.
        """
        probe, gallery = as_rois(probe), as_rois(gallery)
        if len(probe) != 1 or len(gallery) != 1:
            raise InputError(
                f"align takes one probe and one gallery ROI, not {len(probe)} and {len(gallery)}"
            )
        warps = compare(encode(probe)[0], prepare(encode(gallery)), NO_GATES)[1]
        if len(warps) == 0:
            raise InputError("these ROIs cannot be aligned: one of them is flat or mostly covered")
        centre = (ROI_SIZE - 1 + ROI_SIZE / DETAIL_SIDE) / 2  # of the detail picture's middle pixel
        line = (np.arange(ROI_SIZE) - centre) / (ROI_SIZE / 2)
        points = polynomials(*np.meshgrid(line, line)) @ warps[0].T * (ROI_SIZE / 2) + centre
        sources, grey = points.astype(np.float32, order="C"), float(np.median(probe))
        return cv2.remap(probe[0], sources, None, cv2.INTER_LINEAR, borderValue=grey)


def _as_templates(templates: np.ndarray) -> np.ndarray:
    templates = np.ascontiguousarray(templates)
    if templates.dtype != np.int8 or templates.shape[1:] != (SIZE,):
        raise InputError(
            f"expected templates from the elastic matcher's transform, int8 of shape (N, {SIZE}), "
            f"but got {templates.dtype} of shape {templates.shape}"
        )
    return templates


def _compare_all(probes: np.ndarray, gallery: Prepared) -> np.ndarray:
    return np.stack([compare(probe, gallery, Gates())[0] for probe in probes])
