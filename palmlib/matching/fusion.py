"""Score-level fusion of several lights."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..lights import light_name
from .base import Matcher
from .registry import as_matcher

_RULES = {"mean": np.add, "min": np.minimum, "max": np.maximum}


def _shares(count: int, rule: str, weights: ArrayLike | None) -> np.ndarray:
    """Check the settings, and return the factor of each light's distances."""
    if rule not in _RULES:
        raise InputError(f"there is no fusion rule {rule!r}; choose from {', '.join(_RULES)}")
    if count == 0:
        raise InputError("fusion needs at least one light")
    if weights is None:
        return np.full(count, 1 / count if rule == "mean" else 1, np.float32)
    if rule != "mean":
        raise InputError(f"weights go with the rule 'mean', not {rule!r}")
    given = np.asarray(weights)
    is_list = given.shape == (count,) and given.dtype.kind in "iuf"
    if not (is_list and given.min() >= 0 and 0 < given.sum() < np.inf):
        raise InputError(f"expected {count} finite weights, none negative and not all zero, not {weights}")
    return (given / given.sum()).astype(np.float32)


def fuse(
    distances: Iterable[ArrayLike] | Mapping[str, ArrayLike],
    *,
    rule: str = "mean",
    weights: ArrayLike | None = None,
) -> np.ndarray:
    """Combine one matcher's distances of the same pairs under several lights.

    Nothing is normalised, so a pair's fused distance depends on that pair alone.

    Parameters
    ----------
    distances
        An array for each light, all of one shape, in a list or a dict.
    rule
        "mean" (the sum rule, on the scale of one light), "min" or "max".
    weights
        For the mean, a weight for each light in their order.

    Returns
    -------
    ndarray of float32, of that shape
    """
    given = distances.values() if isinstance(distances, Mapping) else distances
    arrays = [np.asarray(array, np.float32) for array in given]
    shares = _shares(len(arrays), rule, weights)
    if len({array.shape for array in arrays}) > 1:
        raise InputError(f"the lights' distances differ in shape: {[array.shape for array in arrays]}")
    fused = np.asarray(arrays[0] * shares[0])
    for array, share in zip(arrays[1:], shares[1:], strict=True):
        _RULES[rule](fused, array * share, out=fused)
    return fused


class FusedMatcher(Matcher):
    """A matcher of cubes: wherever another takes ROIs, it takes ``{light: rois}``, a row a capture.

    Parameters
    ----------
    lights
        The lights to use; others in a cube are ignored.
    matcher
        A name or a matcher, of which each light gets its own copy; the default matcher if None.
    rule, weights
        As for `fuse`.
    """

    def __init__(
        self,
        lights: Sequence[str],
        matcher: str | Matcher | None = None,
        *,
        rule: str = "mean",
        weights: ArrayLike | None = None,
    ) -> None:
        names = [light_name(light) for light in ([lights] if isinstance(lights, str) else lights)]
        if len(set(names)) < len(names):
            raise InputError(f"a light is listed twice in {names}")
        _shares(len(names), rule, weights)
        self.matchers = {light: copy.deepcopy(as_matcher(matcher)) for light in names}
        self.rule, self.weights = rule, weights

    def fit(self, rois: Any) -> Self:
        for light, stack in self.select(rois).items():
            self.matchers[light].fit(stack)
        return self

    def transform(self, rois: Any) -> np.ndarray:
        """Return a structured array: a row for each capture, and a field of templates for each light."""
        parts = {light: self.matchers[light].transform(stack) for light, stack in self.select(rois).items()}
        counts = {light: len(part) for light, part in parts.items()}
        if len(set(counts.values())) > 1:
            raise InputError(f"each capture needs an ROI under every light, but the counts are {counts}")
        fields = [(light, part.dtype, part.shape[1:]) for light, part in parts.items()]
        templates = np.empty(max(counts.values()), fields)
        for light, part in parts.items():
            templates[light] = part
        return templates

    def distances(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        if not np.asarray(probes).dtype.names == np.asarray(gallery).dtype.names == tuple(self.matchers):
            raise InputError(f"expected templates from a FusedMatcher of {', '.join(self.matchers)}")
        each = [matcher.distances(probes[light], gallery[light]) for light, matcher in self.matchers.items()]
        return fuse(each, rule=self.rule, weights=self.weights)

    def select(self, cubes: Mapping[str, ArrayLike]) -> dict[str, ArrayLike]:
        """Return the ROIs of this matcher's lights."""
        if not isinstance(cubes, Mapping):
            raise InputError(f"expected a dict from light to ROIs, not {type(cubes).__name__}")
        named = {light_name(light): rois for light, rois in cubes.items()}
        if missing := [light for light in self.matchers if light not in named]:
            raise InputError(f"there are no ROIs under {', '.join(missing)}, only under {list(named)}")
        return {light: named[light] for light in self.matchers}
