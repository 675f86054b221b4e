"""Measure the palm that a pair of valleys implies.

Points are complex numbers x + iy, lengths are in spans, and the hand is bright in `shade`, as in `valleys`.
"""

import numpy as np

from ..compiled import kernel


@kernel()
def pixel_at(picture: np.ndarray, place: complex) -> int:
    """Return the pixel nearest to `place`, or -1 out of view."""
    x, y = place.real + 0.5, place.imag + 0.5
    return int(picture[int(y), int(x)]) if 0 <= x < picture.shape[1] and 0 <= y < picture.shape[0] else -1


@kernel()
def nearest_pixel(picture: np.ndarray, place: complex) -> int:
    """Return the pixel nearest to `place`, even out of view."""
    x, y = min(max(place.real, 0), picture.shape[1] - 1), min(max(place.imag, 0), picture.shape[0] - 1)
    return int(picture[int(y + 0.5), int(x + 0.5)])


@kernel()
def read_palm(
    mask: np.ndarray, shade: np.ndarray, origin: complex, to_wrist: complex, grid: int
) -> tuple[float, float, float, float]:
    """Return the palm's mean grey, its bare and unseen shares, and its roughness."""
    bare = seen = steps = skin = roughness = 0
    for y in range(grid):
        previous = -1
        for x in range(grid):
            place = origin + to_wrist * (0.2 + 0.05j + complex(x, y) * (0.9 / (grid - 1)))
            value = pixel_at(shade, place)
            if value >= 0:
                seen, skin, bare = seen + 1, skin + value, bare + (pixel_at(mask, place) == 0)
                if previous >= 0:
                    roughness, steps = roughness + abs(value - previous), steps + 1
            previous = value
    return skin / max(seen, 1), bare / max(seen, 1), 1 - seen / grid**2, roughness / max(steps, 1)


@kernel()
def read_sides(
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
            while reach < 1.2 and pixel_at(mask, start + reach * outward) > 0:
                reach += 0.02
            outside = pixel_at(shade, start + (reach + 0.08) * outward)
            if outside < 0 and not fills_picture:
                reach = 1.2
            elif reach < 0.8:
                beside = min(beside, max(outside, 0))
            upper, lower = upper + (1 - side) * reach / 3, lower + side * reach / 3
    return min(upper, lower), max(upper, lower), beside


@kernel()
def read_heel(mask: np.ndarray, origin: complex, to_wrist: complex) -> float:
    """Return how far the lower palm extends beyond the valleys, on its narrower side."""
    middle, reach, in_view = origin + to_wrist * (0.85 + 0.5j), 0.3, True
    while reach < 1.2:
        one, other = (
            pixel_at(mask, middle + 1j * reach * to_wrist),
            pixel_at(mask, middle - 1j * reach * to_wrist),
        )
        if one == 0 or other == 0:
            break
        reach, in_view = reach + 0.02, in_view and min(one, other) > 0
    return reach - 0.5 if in_view else min(reach - 0.5, 0.4)


@kernel()
def next_gap(
    mask: np.ndarray,
    tips: np.ndarray,
    ways: np.ndarray,
    sizes: np.ndarray,
    upper: complex,
    lower: complex,
    upper_way: complex,
    lower_way: complex,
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
        is_beside = 0.5 < abs(place.imag - 0.5) < 1.2 and min(abs(place), abs(place - 1j)) > 0.2
        if is_beside and -0.2 < place.real < foremost and (ways[k] / neighbour).real > 0.6:
            ahead = tips[k] + 0.3 * span * ways[k]
            has_finger = False
            for step in range(1, 7):
                has_finger |= pixel_at(mask, ahead - 0.06 * step * span * ways[k] * outward) != 0
            if has_finger and nearest_pixel(mask, ahead) == 0:
                foremost = place.real
    return foremost
