"""Choose the finger valleys: the pair of notches around which the picture is most like an open hand.

Points are complex numbers x + iy. Lengths are in spans, the distance between the two valleys, and
contrasts are fractions of the step from the gaps to the palm.
"""

from typing import NamedTuple

import numpy as np

from ..compiled import kernel
from .notches import find_notches

MIN_SPAN = 20
"""The least span, in pixels of the silhouette."""

# Each trait's usual range on open hands, and the excess that adds 1 to the misfit.
TRAITS = {
    "spread": (-15, 85, 10),  # degrees between the two gaps
    "skew": (0, 35, 6),  # degrees between their mean direction and the palm's axis
    "notch size": (0.07, 9, 0.04),  # depth of the shallower notch in the silhouette
    "bare palm": (0, 0.02, 0.04),  # share of the palm that is not in the silhouette
    "unseen palm": (0, 0.05, 0.12),  # share of the palm that is out of view
    "narrow side": (0.2, 0.55, 0.05),  # from a valley to the side of the hand
    "wide side": (0.25, 0.8, 0.6),  # the other side, which the thumb or clutter may widen
    "next gap": (0.55, 9, 0.05),  # how far back a fourth gap ends: only the thumb's may exist
    "roughness": (0, 0.13, 0.02),  # mean step between neighbouring places on the palm
    "side contrast": (0.5, 1.5, 0.1),  # of the palm against what lies beside it
    "gap behind": (-9, 0.25, 0.06),  # darkness that runs on into the palm, as between closed fingers
    "tip contrast": (0.2, 9, 0.05),  # of the palm against the very end of each key gap
    "contrast": (50, 255, 15),  # the step from the gaps to the palm, where the picture's range is 255
    "size": (0.1, 9, 0.04),  # the span, against the side of a square of the picture's area
    "outer gaps": (0.22, 9, 0.05),  # contrast of the two key gaps
    "middle gap": (0.2, 9, 0.04),  # contrast of the gap between them
    "middle start": (0, 0.25, 0.05),  # how far ahead of the valleys it opens
    "middle offset": (0, 0.1, 0.03),  # how far from halfway it lies
    "middle drift": (0, 0.08, 0.04),  # how much it wanders
    "thin finger": (0.16, 9, 0.06),  # widths of the middle and ring fingers
    "thick finger": (0, 0.5, 0.04),
    "lost fingers": (0, 0.1, 0.1),  # share of the fingers that is not in the silhouette
    "finger roughness": (0, 0.08, 0.02),
    "reach": (0.8, 9, 0.08),  # length of the gaps, plus a credit for a hand that fills the picture
}
_LOW, _HIGH, _TOLERANCE = np.array(list(TRAITS.values()), float).T.copy()
_HOPELESS = 20.0
_TURNS = np.exp(1j * np.radians(np.linspace(-42, 42, 15)))

# The fingers are read along lines that cross them: 40 steps from gap to gap, and 14 more on each side.
_LEAST_LINES, _LINES, _LINE_SPACING = 5, 18, 0.05
_STEPS, _MARGIN = 40, 14


class Valleys(NamedTuple):
    """The index-middle and ring-little valleys, how ill they fit a hand, and the trait that fits worst."""

    tips: np.ndarray
    misfit: float
    worst_trait: str
    traits: np.ndarray


def find_valleys(mask: np.ndarray, shade: np.ndarray) -> Valleys | None:
    """Return the best pair of valleys of a 0/1 silhouette, judged on `shade`, in which the hand is bright."""
    found, upper, lower, traits = _best_pair(mask, shade, *find_notches(mask))
    if not found:
        return None
    excess = ((traits - traits.clip(_LOW, _HIGH)) / _TOLERANCE) ** 2
    return Valleys(np.array([upper, lower]), float(excess.sum()), list(TRAITS)[excess.argmax()], traits)


@kernel()
def _misfit(traits: np.ndarray, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += (max(_LOW[k] - traits[k], traits[k] - _HIGH[k], 0) / _TOLERANCE[k]) ** 2
    # Among pairs within every range, the most upright with the deepest notches wins.
    return total + 0.3 * (traits[1] / 35) ** 2 + 2 * max(0.2 - traits[2], 0)


@kernel()
def _best_pair(
    mask: np.ndarray, shade: np.ndarray, tips: np.ndarray, outward: np.ndarray
) -> tuple[bool, complex, complex, np.ndarray]:
    """Try every pair, the cheapest traits first, and drop it once it cannot beat the best so far."""
    sizes = np.abs(outward)
    ways = outward / sizes
    traits = np.zeros(len(_LOW))
    least, best = _HOPELESS, (False, 0j, 0j, traits)
    for i in range(len(tips)):
        for j in range(len(tips)):
            to_wrist = -1j * (tips[j] - tips[i])
            span = np.sqrt(to_wrist.real**2 + to_wrist.imag**2)
            if span < max(MIN_SPAN, 2 * sizes[i], 2 * sizes[j]) or span > 25 * min(sizes[i], sizes[j]):
                continue
            if max((ways[i] * to_wrist.conjugate()).real, (ways[j] * to_wrist.conjugate()).real) > -0.3 * span:
                continue
            skin, bare, unseen, _ = _read_palm(mask, shade, tips[i], to_wrist, 4)
            if bare > 0.2 or unseen > 0.7 or _read_sides(mask, shade, tips[i], to_wrist)[0] > 0.85:
                continue
            upper, upper_way = _follow_gap(shade, tips[i], ways[i], span, skin)
            lower, lower_way = _follow_gap(shade, tips[j], ways[j], span, skin)
            to_wrist = -1j * (lower - upper)
            span = abs(to_wrist)
            fans = np.angle(-upper_way / to_wrist, True), np.angle(-lower_way / to_wrist, True)
            traits[0], traits[1] = fans[0] - fans[1], abs(fans[0] + fans[1]) / 2
            traits[2] = min(sizes[i], sizes[j]) / span
            skin, traits[3], traits[4], roughness = _read_palm(mask, shade, upper, to_wrist, 8)
            if _misfit(traits, 5) >= least:
                continue
            traits[5], traits[6], beside = _read_sides(mask, shade, upper, to_wrist)
            traits[7] = _next_gap(mask, tips, ways, sizes, upper, lower, upper_way, lower_way)
            if _misfit(traits, 8) >= least:
                continue
            ends = _read_tip(shade, upper, span * upper_way), _read_tip(shade, lower, span * lower_way)
            lines = _cross_fingers(mask, shade, upper, lower, span * upper_way, span * lower_way)
            contrast = max(skin - lines[:5, 0].min(), 1)
            traits[8], traits[9] = roughness / contrast, (skin - beside) / contrast
            traits[10], traits[11] = max(ends[0][0], ends[1][0]), min(ends[0][1], ends[1][1]) / contrast
            traits[12], traits[13] = contrast, span / np.sqrt(mask.size)
            _read_fingers(lines, contrast, traits[14:])
            traits[-1] += min(4 * (traits[13] - 0.08), 0.6)
            misfit = _misfit(traits, len(traits))
            if misfit < least:
                least, best = misfit, (True, upper, lower, traits.copy())
    return best


@kernel()
def _follow_gap(
    shade: np.ndarray, tip: complex, way: complex, span: float, skin: float
) -> tuple[complex, complex]:
    """Aim along the gap's darkest ray, and step back over a peg or ring to any pocket behind it."""
    rays = np.empty(15)
    turns = _TURNS * way
    ground = skin
    for k in range(len(rays)):
        total = seen = 0
        for step in range(1, 9):
            value = _at(shade, tip + 0.05 * step * span * turns[k])
            if value >= 0:
                total, seen, ground = total + value, seen + 1, min(ground, value)
        rays[k] = total / seen if seen else skin
    aim = 1e-9 * way
    level = 0.7 * rays.min() + 0.3 * rays.max()
    for k in range(len(rays)):
        aim += max(level - rays[k], 0) * turns[k]
    way = aim / abs(aim)
    end = tip
    for step in range(3, 17):
        dark, across, floor = 0, 0.0, skin
        centre = tip - 0.02 * step * span * way
        for k in range(-5, 6):
            floor = min(floor, _at(shade, centre + 0.02j * k * span * way))
        walls = min(_at(shade, centre + 0.16j * span * way), _at(shade, centre - 0.16j * span * way))
        level = ground + 0.45 * (min(walls, skin) - ground)
        if 0 <= floor < level and walls - ground > 0.4 * (skin - ground):
            for k in range(-5, 6):
                if _at(shade, centre + 0.02j * k * span * way) < level:
                    dark, across = dark + 1, across + k
            end = centre + 0.02j * span * way * across / dark
    return end, way


@kernel()
def _at(picture: np.ndarray, place: complex) -> int:
    """Return the pixel nearest to `place`, or -1 out of view."""
    x, y = place.real + 0.5, place.imag + 0.5
    return int(picture[int(y), int(x)]) if 0 <= x < picture.shape[1] and 0 <= y < picture.shape[0] else -1


@kernel()
def _nearest(picture: np.ndarray, place: complex) -> int:
    """Return the pixel nearest to `place`, even out of view."""
    x, y = min(max(place.real, 0), picture.shape[1] - 1), min(max(place.imag, 0), picture.shape[0] - 1)
    return int(picture[int(y + 0.5), int(x + 0.5)])


@kernel()
def _read_palm(
    mask: np.ndarray, shade: np.ndarray, origin: complex, to_wrist: complex, grid: int
) -> tuple[float, float, float, float]:
    """Return the palm's mean grey, its bare and unseen shares, and its roughness."""
    bare = seen = steps = skin = roughness = 0
    for y in range(grid):
        previous = -1
        for x in range(grid):
            place = origin + to_wrist * (0.2 + 0.05j + complex(x, y) * (0.9 / (grid - 1)))
            value = _at(shade, place)
            if value >= 0:
                seen, skin, bare = seen + 1, skin + value, bare + (_at(mask, place) == 0)
                if previous >= 0:
                    roughness, steps = roughness + abs(value - previous), steps + 1
            previous = value
    return skin / max(seen, 1), bare / max(seen, 1), 1 - seen / grid**2, roughness / max(steps, 1)


@kernel()
def _read_sides(
    mask: np.ndarray, shade: np.ndarray, origin: complex, to_wrist: complex
) -> tuple[float, float, int]:
    """Return how far the hand extends beyond the valleys, the lesser first, and the grey beside it."""
    fills_picture = abs(to_wrist) > 0.3 * np.sqrt(mask.size)
    upper = lower = 0.0
    beside = 255
    for side in range(2):
        for depth in (0.0, 0.1, 0.2):
            start, outward = origin + to_wrist * complex(depth, side), to_wrist * (1j if side else -1j)
            reach = 0.1
            while reach < 1.2 and _at(mask, start + reach * outward) > 0:
                reach += 0.02
            outside = _at(shade, start + (reach + 0.08) * outward)
            if outside < 0 and not fills_picture:
                reach = 1.2
            elif reach < 0.8:
                beside = min(beside, max(outside, 0))
            upper, lower = upper + (1 - side) * reach / 3, lower + side * reach / 3
    return min(upper, lower), max(upper, lower), beside


@kernel()
def _next_gap(
    mask: np.ndarray, tips: np.ndarray, ways: np.ndarray, sizes: np.ndarray, upper: complex, lower: complex, upper_way: complex, lower_way: complex
) -> float:
    """Return the depth of the foremost valley beside the pair, which betrays a thumb taken for a finger."""
    to_wrist = -1j * (lower - upper)
    span = abs(to_wrist)
    foremost = 1.0
    for k in range(len(tips)):
        if sizes[k] < 0.06 * span:
            break
        place = (tips[k] - upper) / to_wrist
        neighbour, outward = (upper_way, -1j) if place.imag < 0.5 else (lower_way, 1j)
        is_beside = 0.62 < abs(place.imag - 0.5) < 1.2 and -0.2 < place.real < foremost
        if is_beside and (ways[k] / neighbour).real > 0.6:
            ahead = tips[k] + 0.3 * span * ways[k]
            has_finger = False
            for step in range(1, 7):
                has_finger |= _at(mask, ahead - 0.06 * step * span * ways[k] * outward) != 0
            if has_finger and _nearest(mask, ahead) == 0:
                foremost = place.real
    return foremost


@kernel()
def _read_tip(shade: np.ndarray, tip: complex, gap: complex) -> tuple[float, float]:
    """Return how deep a dark groove runs on behind a valley, as a share of the gap's depth, and that depth."""
    ground = 255
    for step in range(1, 5):
        value = _at(shade, tip + 0.025 * step * gap)
        ground = min(ground, value) if value >= 0 else ground
    deepest = second = skin = 0
    for step in range(7):
        centre = tip - (0.08 + 0.035 * step) * gap
        left = right = 0
        floor = 255
        for k in range(-7, 8):
            value = _at(shade, centre + 0.02j * k * gap)
            left, right = (max(left, value), right) if k < 0 else (left, max(right, value))
            floor = min(floor, value) if abs(k) <= 4 else floor
        groove = min(left, right) - floor
        deepest, second, skin = max(deepest, groove), max(second, min(deepest, groove)), max(skin, min(left, right))
    return second / max(skin - ground, 1), _at(shade, tip - 0.1 * gap) - ground


@kernel()
def _cross_fingers(
    mask: np.ndarray, shade: np.ndarray, upper: complex, lower: complex, upper_gap: complex, lower_gap: complex
) -> np.ndarray:
    """Read lines across the fingers, from the valleys outward, for as long as they stay in view.

    A row holds the grey of the key gaps; the contrasts of the upper, lower and middle gaps; the middle
    gap's offset; the widths of the thinner and the thicker finger between the key gaps; the share of the
    fingers that the silhouette lacks; and the inner fingers' grey.
    """
    lines = np.empty((_LINES, 9))
    grey = np.empty(_STEPS + 2 * _MARGIN + 1, np.int64)
    first, last = _MARGIN, _MARGIN + _STEPS
    for line in range(_LINES):
        ahead = _LINE_SPACING * (line + 1)
        start, end = upper + upper_gap * ahead, lower + lower_gap * ahead
        step = (end - start) / _STEPS
        slack = 2 + line // 4
        if line >= _LEAST_LINES and min(_at(shade, start - slack * step), _at(shade, end + slack * step)) < 0:
            return lines[:line]
        for k in range(len(grey)):
            grey[k] = _nearest(shade, start + step * (k - first))
        sees_index, sees_little = _at(shade, start - first * step) >= 0, _at(shade, end + first * step) >= 0
        gap_a = first - slack + grey[first - slack : first + slack + 1].argmin()
        gap_b = last - slack + grey[last - slack : last + slack + 1].argmin()
        finger_a = gap_a + grey[gap_a : first + 15].argmax()
        finger_b = last - 14 + grey[last - 14 : gap_b + 1].argmax()
        middle = finger_a + grey[finger_a : finger_b + 1].argmin()
        index, little = grey[:gap_a].argmax(), gap_b + grey[gap_b:].argmax()
        outer_a, outer_b = grey[index] if sees_index else 255, grey[little] if sees_little else 255
        lost = 0
        for k in (index if sees_index else finger_a, finger_a, finger_b, little if sees_little else finger_b):
            lost += _at(mask, start + step * (k - first)) == 0
        inner = min(grey[finger_a], grey[finger_b])
        level = 0.6 * inner + 0.4 * grey[middle]
        low, high = finger_a, finger_b
        while low < middle and grey[low] > level:
            low += 1
        while high > middle and grey[high] > level:
            high -= 1
        width_a = width_b = 0
        for k in range(gap_a, low):
            width_a += 2 * grey[k] > grey[finger_a] + grey[gap_a]
        for k in range(high + 1, gap_b):
            width_b += 2 * grey[k] > grey[finger_b] + grey[gap_b]
        row, unit = lines[line], abs(step / upper_gap)
        row[0] = max(grey[gap_a], grey[gap_b])
        row[1] = min(outer_a, grey[finger_a]) - grey[gap_a]
        row[2] = min(outer_b, grey[finger_b]) - grey[gap_b]
        row[3], row[4] = inner - grey[middle], ((low + high) / 2 - first) / _STEPS - 0.5
        row[5], row[6] = min(width_a, width_b) * unit, max(width_a, width_b) * unit
        row[7], row[8] = lost / 4, inner
    return lines


@kernel()
def _ranked(values: np.ndarray, rank: int) -> float:
    """Return the value that would be at `rank` if the few `values` were sorted."""
    for value in values:
        below = equal = 0
        for other in values:
            below, equal = below + (other < value), equal + (other == value)
        if below <= rank < below + equal:
            break
    return value


@kernel()
def _read_fingers(lines: np.ndarray, contrast: float, traits: np.ndarray) -> None:
    """Fill in the traits from "outer gaps" on. Medians pass over the lines that cross a peg or a ring."""
    near, within = min(len(lines), 6), min(len(lines), 9)
    traits[0] = min(_ranked(lines[:near, 1], near // 2), _ranked(lines[:near, 2], near // 2)) / contrast
    middle_depth = _ranked(lines[:within, 3], within - 2)
    opened = np.flatnonzero(lines[:, 3] >= middle_depth / 2)
    offsets, base = lines[opened, 4], opened[:4]
    offset = _ranked(offsets, len(opened) // 2)
    traits[1], traits[2] = middle_depth / contrast, (opened[0] + 1) * _LINE_SPACING
    traits[3], traits[4] = abs(offset), np.abs(offsets - offset).mean()
    traits[5], traits[6] = _ranked(lines[base, 5], len(base) // 2), _ranked(lines[base, 6], len(base) // 2)
    traits[7] = lines[:near, 7].mean()
    traits[8] = _ranked(np.abs(lines[1:, 8] - lines[:-1, 8]), (len(lines) - 2) // 2) / contrast
    traits[9] = opened[0] * _LINE_SPACING
    for row in lines[opened[0] :]:
        traits[9] += _LINE_SPACING * (min(row[1], row[2], row[3]) > 0.08 * contrast)
