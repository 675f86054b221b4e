"""Choose the finger valleys: the pair of notches around which the picture is most like an open hand.

Points are complex numbers x + iy. Lengths are in spans, the distance between the two valleys, and
contrasts are fractions of the step from the gaps to the palm.
"""

from typing import NamedTuple

import numpy as np

from ..compiled import kernel
from .finger_traits import cross_fingers, follow_gap, read_fingers, read_tip
from .notches import find_notches
from .palm_traits import next_gap, pixel_at, read_heel, read_palm, read_sides

MIN_SPAN = 20
"""The least span, in pixels of the silhouette."""

# Each trait's usual range on open hands, and the excess that adds 1 to the misfit; 9 means no limit.
# A false hand tends to lie at the edge of many ranges at once, so the ranges are narrow and their edges soft.
TRAITS = {
    "spread": (-7, 85, 18),  # degrees between the two gaps
    "skew": (0, 31, 6),  # degrees between their mean direction and the palm's axis
    "notch size": (0.07, 9, 0.05),  # depth of the shallower notch in the silhouette
    "bare palm": (0, 0, 0.04),  # share of the palm that is not in the silhouette
    "unseen palm": (0, 0.05, 0.12),  # share of the palm that is out of view
    "narrow side": (0.23, 0.55, 0.05),  # from a valley to the side of the hand
    "wide side": (0.25, 0.68, 0.65),  # the other side, which the thumb or clutter may widen
    "heel": (0.21, 0.64, 0.08),  # from the nearer valley to the side of the hand, further down the palm
    "next gap": (0.55, 9, 0.05),  # how far back a fourth gap ends: only the thumb's may exist
    "roughness": (0, 0.1, 0.05),  # mean step between neighbouring places on the palm
    "side contrast": (0.61, 1.5, 0.14),  # of the palm against what lies beside it
    "gap behind": (-9, 0.23, 0.07),  # darkness that runs on into the palm, as between closed fingers
    "tip contrast": (0.2, 9, 0.05),  # of the palm against the very end of each key gap
    "contrast": (50, 255, 15),  # the step from the gaps to the palm, where the picture's range is 255
    "size": (0.1, 9, 0.04),  # the span, against the side of a square of the picture's area
    "outer gaps": (0.25, 9, 0.05),  # contrast of the two key gaps
    "middle gap": (0.24, 9, 0.05),  # contrast of the gap between them
    "middle start": (0, 0.23, 0.05),  # how far ahead of the valleys it opens
    "middle offset": (0, 0.1, 0.05),  # how far from halfway it lies
    "middle drift": (0, 0.06, 0.04),  # how much it wanders
    "thin finger": (0.21, 9, 0.06),  # widths of the middle and ring fingers
    "thick finger": (0, 0.42, 0.1),
    "lost fingers": (0, 0.1, 0.14),  # share of the fingers that is not in the silhouette
    "finger roughness": (0, 0.07, 0.02),
    "third finger": (0, 0.05, 0.07),  # width of any skin within the middle gap
    "covered gap": (0, 0.55, 0.6),  # share of a gap's length that the silhouette covers
    "steepness": (
        0.14,
        9,
        0.05,
    ),  # of the middle gap's walls: a finger's edge is sharp, and its shading is not
    "reach": (0.8, 9, 0.1),  # length of the gaps, plus a credit where the picture cuts them short
}
_LOW, _HIGH, _TOLERANCE = np.array(list(TRAITS.values()), float).T.copy()
_HOPELESS = 2.6  # the misfit beyond which a pair is dropped
_MOST_UNSEEN = 0.2  # too much to accept, yet not hopeless, so that the failure can be named


class Valleys(NamedTuple):
    """The index-middle and ring-little valleys, how ill they fit a hand, and the trait that fits worst."""

    tips: np.ndarray
    misfit: float
    worst_trait: str


def find_valleys(mask: np.ndarray, shade: np.ndarray, contours: list[np.ndarray]) -> Valleys | None:
    """Return the best pair of valleys of a 0/1 silhouette, judged on `shade`, in which the hand is bright."""
    found, upper, lower, traits = _best_pair(mask, shade, *find_notches(contours))
    if not found:
        return None
    excess = ((traits - traits.clip(_LOW, _HIGH)) / _TOLERANCE) ** 2
    return Valleys(np.array([upper, lower]), float(excess.sum()), list(TRAITS)[excess.argmax()])


@kernel()
def _misfit(traits: np.ndarray, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += (max(_LOW[k] - traits[k], traits[k] - _HIGH[k], 0) / _TOLERANCE[k]) ** 2
    # Among pairs within every range, the most upright with the deepest notches wins.
    return total + 0.3 * (traits[1] / 35) ** 2 + _shallowness(traits[2])


@kernel()
def _shallowness(notch_size: float) -> float:
    return 2 * max(0.2 - notch_size, 0)


@kernel()
def _best_pair(
    mask: np.ndarray, shade: np.ndarray, tips: np.ndarray, outward: np.ndarray
) -> tuple[bool, complex, complex, np.ndarray]:
    """Try every pair, the cheapest traits first, and drop it once it cannot beat the best so far.

    The traits are numbered as they stand in `TRAITS`.
    """
    sizes = np.abs(outward)
    ways = outward / sizes
    traits = np.zeros(len(_LOW))
    least, best = _HOPELESS, (False, 0j, 0j, traits)
    for i, j in _plausible_pairs(mask, tips, ways, sizes):
        to_wrist = -1j * (tips[j] - tips[i])
        span = abs(to_wrist)
        if _shallowness(min(sizes[i], sizes[j]) / span) >= least:
            continue
        skin, bare, unseen, _ = read_palm(mask, shade, tips[i], to_wrist, 4)
        if bare > 0.13 or unseen > 0.7 or read_sides(mask, shade, tips[i], to_wrist)[0] > 0.85:
            continue
        upper, upper_way = follow_gap(shade, tips[i], ways[i], span, skin)
        lower, lower_way = follow_gap(shade, tips[j], ways[j], span, skin)
        to_wrist = -1j * (lower - upper)
        span = abs(to_wrist)
        fans = np.angle(-upper_way / to_wrist, True), np.angle(-lower_way / to_wrist, True)
        traits[0], traits[1] = fans[0] - fans[1], abs(fans[0] + fans[1]) / 2
        traits[2] = min(sizes[i], sizes[j]) / span
        skin, traits[3], traits[4], roughness = read_palm(mask, shade, upper, to_wrist, 8)
        traits[4] = min(traits[4], _MOST_UNSEEN)
        if _misfit(traits, 5) >= least:
            continue
        traits[5], traits[6], beside = read_sides(mask, shade, upper, to_wrist)
        traits[7] = read_heel(mask, upper, to_wrist)
        traits[8] = next_gap(mask, tips, ways, sizes, upper, lower, upper_way, lower_way)
        if _misfit(traits, 9) >= least:
            continue
        ends = read_tip(shade, upper, span * upper_way), read_tip(shade, lower, span * lower_way)
        lines = cross_fingers(mask, shade, upper, lower, span * upper_way, span * lower_way)
        contrast = max(skin - lines[:5, 0].min(), 1)
        traits[9], traits[10] = roughness / contrast, (skin - beside) / contrast
        traits[11], traits[12] = max(ends[0][0], ends[1][0]), min(ends[0][1], ends[1][1]) / contrast
        traits[13], traits[14] = contrast, span / np.sqrt(mask.size)
        read_fingers(lines, contrast, traits[14], traits[15:])
        misfit = _misfit(traits, len(traits))
        if misfit < least:
            least, best = misfit, (True, upper, lower, traits.copy())
    return best


@kernel()
def _plausible_pairs(mask: np.ndarray, tips: np.ndarray, ways: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the pairs of notches that open away from something solid, those of the deepest notches first."""
    count = len(tips)
    # A notch found at several scales serves at the largest that the span allows.
    longest = 25 * sizes
    for k in range(count):
        for larger in range(k):
            apart = tips[k] - tips[larger]
            if abs(apart.real) + abs(apart.imag) <= 2 and (ways[k] * ways[larger].conjugate()).real > 0.94:
                longest[k] = min(longest[k], 2 * sizes[larger])
    shortest = max(MIN_SPAN, 0.05 * np.sqrt(mask.size))
    pairs, total = np.empty((count * count, 2), np.int64), 0
    for second in range(count):
        for first in range(second):
            across = tips[second] - tips[first]
            span = np.sqrt(across.real**2 + across.imag**2)
            if not max(shortest, 2 * sizes[first]) <= span <= min(longest[first], longest[second]):
                continue
            i, j = (first, second) if (ways[first] * across.conjugate()).imag > 0 else (second, first)
            to_wrist = -1j * (tips[j] - tips[i])
            if (
                max((ways[i] * to_wrist.conjugate()).real, (ways[j] * to_wrist.conjugate()).real)
                > -0.3 * span
            ):
                continue
            if pixel_at(mask, tips[i] + (0.3 + 0.5j) * to_wrist) and pixel_at(
                mask, tips[i] + (0.8 + 0.5j) * to_wrist
            ):
                pairs[total, 0], pairs[total, 1] = i, j
                total += 1
    return pairs[:total]
