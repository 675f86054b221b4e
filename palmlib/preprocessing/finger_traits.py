"""Measure the gaps and fingers that a pair of valleys implies.

Points are complex numbers x + iy, lengths are in spans, and the hand is bright in `shade`, as in `valleys`.
"""

import numpy as np

from ..compiled import kernel
from .palm_traits import nearest_pixel, pixel_at

_TURNS = np.exp(1j * np.radians(np.linspace(-42, 42, 15)))

# The fingers are read along lines that cross them: 40 steps from gap to gap, and 14 more on each side.
_LEAST_LINES, _LINES, _LINE_SPACING = 5, 18, 0.05
_STEPS, _MARGIN = 40, 14


@kernel()
def follow_gap(
    shade: np.ndarray, tip: complex, way: complex, span: float, skin: float
) -> tuple[complex, complex]:
    """Aim along the gap's darkest ray, and step back over a peg or ring to any pocket behind it."""
    rays = np.empty(15)
    turns = _TURNS * way
    ground = skin
    for k in range(len(rays)):
        total = seen = 0
        for step in range(1, 9):
            value = pixel_at(shade, tip + 0.05 * step * span * turns[k])
            if value >= 0:
                total, seen, ground = total + value, seen + 1, min(ground, value)
        rays[k] = total / seen if seen else skin
    aim = 1e-9 * way
    level = float(0.7 * rays.min() + 0.3 * rays.max())
    for k in range(len(rays)):
        aim += max(level - rays[k], 0) * turns[k]
    way = aim / abs(aim)
    end, plain = tip, 0
    for step in range(2, 17):
        dark, across, floor = 0, 0.0, skin
        centre = tip - 0.02 * step * span * way
        for k in range(-5, 6):
            floor = min(floor, pixel_at(shade, centre + 0.02j * k * span * way))
        walls = min(
            pixel_at(shade, centre + 0.16j * span * way), pixel_at(shade, centre - 0.16j * span * way)
        )
        plain += floor > ground + 0.8 * (min(walls, skin) - ground)
        if plain > 1:  # unbroken skin, so anything dark beyond it is a mark on the palm
            break
        level = ground + 0.45 * (min(walls, skin) - ground)
        if step > 2 and 0 <= floor < level and walls - ground > 0.4 * (skin - ground):
            for k in range(-5, 6):
                if pixel_at(shade, centre + 0.02j * k * span * way) < level:
                    dark, across = dark + 1, across + k
            end = centre + 0.02j * span * way * across / dark
    return end, way


@kernel()
def read_tip(shade: np.ndarray, tip: complex, gap: complex) -> tuple[float, float]:
    """Return the depth of any groove behind a valley, as a share of the gap's depth, and that depth."""
    ground = 255
    for step in range(1, 5):
        value = pixel_at(shade, tip + 0.025 * step * gap)
        ground = min(ground, value) if value >= 0 else ground
    deepest = second = skin = 0
    for step in range(7):
        centre = tip - (0.08 + 0.035 * step) * gap
        left = right = 0
        floor = 255
        for k in range(-7, 8):
            value = pixel_at(shade, centre + 0.02j * k * gap)
            left, right = (max(left, value), right) if k < 0 else (left, max(right, value))
            floor = min(floor, value) if abs(k) <= 4 else floor
        groove = min(left, right) - floor
        deepest, second, skin = (
            max(deepest, groove),
            max(second, min(deepest, groove)),
            max(skin, min(left, right)),
        )
    return second / max(skin - ground, 1), pixel_at(shade, tip - 0.1 * gap) - ground


@kernel()
def cross_fingers(
    mask: np.ndarray,
    shade: np.ndarray,
    upper: complex,
    lower: complex,
    upper_gap: complex,
    lower_gap: complex,
) -> np.ndarray:
    """Read lines across the fingers, from the valleys outward, for as long as they stay in view.

    A row holds, by column:

    - 0: the grey of the key gaps; 1 to 3: the contrasts of the upper, lower and middle gaps
    - 4: the middle gap's offset; 5, 6: the widths of the thinner and the thicker inner finger
    - 7: the share of the fingers that the silhouette lacks; 8: the inner fingers' grey
    - 9: the width of any skin within the middle gap
    - 10 to 12: whether the silhouette covers each gap; 13: the steepness of the middle gap's gentler wall
    """
    lines = np.empty((_LINES, 14))
    grey = np.empty(_STEPS + 2 * _MARGIN + 1, np.int64)
    first, last = _MARGIN, _MARGIN + _STEPS
    for line in range(_LINES):
        ahead = _LINE_SPACING * (line + 1)
        start, end = upper + upper_gap * ahead, lower + lower_gap * ahead
        step = (end - start) / _STEPS
        slack = 2 + line // 4
        if (
            line >= _LEAST_LINES
            and min(pixel_at(shade, start - slack * step), pixel_at(shade, end + slack * step)) < 0
        ):
            return lines[:line]
        for k in range(len(grey)):
            grey[k] = nearest_pixel(shade, start + step * (k - first))
        sees_index, sees_little = (
            pixel_at(shade, start - first * step) >= 0,
            pixel_at(shade, end + first * step) >= 0,
        )
        gap_a = first - slack + grey[first - slack : first + slack + 1].argmin()
        gap_b = last - slack + grey[last - slack : last + slack + 1].argmin()
        finger_a = gap_a + grey[gap_a : first + 15].argmax()
        finger_b = last - 14 + grey[last - 14 : gap_b + 1].argmax()
        middle = finger_a + grey[finger_a : finger_b + 1].argmin()
        index, little = grey[:gap_a].argmax(), gap_b + grey[gap_b:].argmax()
        outer_a, outer_b = grey[index] if sees_index else 255, grey[little] if sees_little else 255
        lost = 0
        outermost = index if sees_index else finger_a, little if sees_little else finger_b
        for at in (outermost[0], finger_a, finger_b, outermost[1]):
            lost += pixel_at(mask, start + step * (at - first)) == 0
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
        row[7], row[8], row[9] = lost / 4, inner, (grey[low:high] > level).sum() * unit
        for column, at in enumerate((gap_a, gap_b, middle)):
            row[10 + column] = pixel_at(mask, start + step * (at - first)) > 0
        row[13] = min(_steepest(grey, finger_a, middle), _steepest(grey, middle, finger_b))
    return lines


@kernel()
def _steepest(grey: np.ndarray, start: int, stop: int) -> int:
    steepest = 0
    for k in range(start, stop + 1):
        steepest = max(steepest, abs(grey[k + 1] - grey[k - 1]))
    return steepest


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
def read_fingers(lines: np.ndarray, contrast: float, size: float, traits: np.ndarray) -> None:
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
    traits[9] = _ranked(lines[opened, 9], len(opened) // 2)
    length = opened[0]
    for row in lines[opened[0] :]:
        length += min(row[1], row[2], row[3]) > 0.08 * contrast
    covered = np.zeros(3)
    for line in range(opened[0], max(length, opened[0] + 1)):
        for gap in range(3):
            covered[gap] += lines[line, 10 + gap]
    traits[10] = covered.max() / max(length - opened[0], 1)
    traits[11] = _ranked(lines[opened, 13], len(opened) // 2) / contrast
    # Fingers may be short where the picture or its light ends, and the more so the larger the hand is in it.
    are_cut_off = len(lines) < _LINES or lines[-3:, 8].max() < lines[:5, 0].min() + 0.04 * contrast
    traits[12] = length * _LINE_SPACING + min(4 * (size - 0.08), 0.6 if are_cut_off else 0.2)
