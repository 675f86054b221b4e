"""The compiled loops behind Qn and Qh. They reduce pixels to the sums from which an AGGD is fitted.

They share a file because numba's cache does not notice a change to a callee in another one.
"""

import numpy as np

from ..compiled import kernel

SUMS = 5
# In a flat region a response is rounding noise, whose sign would sway the fit.
_ZERO = 1e-9
_GAUSSIAN = np.exp(-0.5 * (np.arange(-3, 4) / (7 / 6)) ** 2)
_GAUSSIAN /= _GAUSSIAN.sum()
# The antialiased bicubic kernel with which MATLAB's imresize halves a picture.
_BICUBIC = np.array([-3, -9, 29, 111, 111, 29, -9, -3]) / 256
_NEIGHBOURS = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])
_FAST = {"reassoc", "contract", "nsz"}


@kernel(fastmath=_FAST)
def sum_sides(values: np.ndarray, sums: np.ndarray) -> None:
    """Write the shares of negative and positive `values`, their shares of E[x²], and E[|x|]."""
    left = right = left_squares = right_squares = magnitudes = 0.0
    for index in range(len(values)):
        value = values[index]
        left += 1.0 if value < 0 else 0.0
        right += 1.0 if value > 0 else 0.0
        left_squares += value * value if value < 0 else 0.0
        right_squares += value * value if value > 0 else 0.0
        magnitudes += abs(value)
    sums[0], sums[1] = left / len(values), right / len(values)
    sums[2], sums[3] = left_squares / len(values), right_squares / len(values)
    sums[4] = magnitudes / len(values)


@kernel(fastmath=_FAST)
def normalize(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return NIQE's (x − μ) / (deviation + 1) and the deviation, in a 7×7 Gaussian window."""
    height, width = image.shape
    normalized, deviation = np.empty((height, width)), np.empty((height, width))
    means, squares = np.empty(width + 6), np.empty(width + 6)
    inner_means, inner_squares = means[3:], squares[3:]
    for y in range(height):
        for x in range(width):
            mean = square = 0.0
            for tap in range(7):
                value = image[np.uintp(min(max(y + tap - 3, 0), height - 1)), x]
                mean += _GAUSSIAN[tap] * value
                square += _GAUSSIAN[tap] * value * value
            inner_means[x], inner_squares[x] = mean, square
        for x in range(3):
            means[x], squares[x] = means[3], squares[3]
            means[width + 3 + x], squares[width + 3 + x] = means[width + 2], squares[width + 2]
        for x in range(width):
            mean = square = 0.0
            for tap in range(7):
                mean += _GAUSSIAN[tap] * means[x + tap]
                square += _GAUSSIAN[tap] * squares[x + tap]
            spread = np.sqrt(abs(square - mean * mean))
            difference = image[y, x] - mean
            deviation[y, x] = spread
            normalized[y, x] = (difference if abs(difference) >= _ZERO else 0.0) / (spread + 1)
    return normalized, deviation


@kernel(fastmath=_FAST)
def halve_transposed(image: np.ndarray) -> np.ndarray:
    """Halve the height as MATLAB's ``imresize`` does, and transpose; twice over halves a picture."""
    height, width = image.shape
    halved, line = np.empty((width, height // 2)), np.empty(width)
    for y in range(height // 2):
        for x in range(width):
            total = 0.0
            for tap in range(8):
                row = 2 * y + tap - 3
                total += _BICUBIC[tap] * image[np.uintp(min(max(row, -1 - row), 2 * height - 1 - row)), x]
            line[x] = total
        for x in range(width):
            halved[x, y] = line[x]
    return halved


@kernel(fastmath=_FAST)
def patch_sums(normalized: np.ndarray, patch: int) -> np.ndarray:
    """Return (patches, 5, SUMS): each patch's values, then their products with four neighbours."""
    rows, columns = normalized.shape[0] // patch, normalized.shape[1] // patch
    area = patch * patch
    sums = np.empty((rows * columns, 5, SUMS))
    # The patch is flat, behind a copy of its last row, and also turned one column each way. Every
    # circular shift is then a plain slice, which vectorises.
    turned, products = np.empty((3, area + patch)), np.empty(area)
    values = turned[1, patch:]
    for index in range(rows * columns):
        top, left = index // columns * patch, index % columns * patch
        for y in range(patch + 1):
            row = np.uintp(top + (y - 1 if y else patch - 1))
            for x in range(patch):
                turned[1, np.uintp(y * patch + x)] = normalized[row, np.uintp(left + x)]
        for x in range(area + patch - 1):
            turned[0, x] = turned[1, x + 1]
        for x in range(area + patch - 1):
            turned[2, x + 1] = turned[1, x]
        for first in range(0, area + patch, patch):
            turned[0, first + patch - 1] = turned[1, first]
            turned[2, first] = turned[1, first + patch - 1]
        sum_sides(values, sums[index, 0])
        for neighbour in range(4):
            down, right = _NEIGHBOURS[neighbour, 0], _NEIGHBOURS[neighbour, 1]
            shifted = turned[1 + right, (1 - down) * patch :]
            for x in range(area):
                products[x] = values[x] * shifted[x]
            sum_sides(products, sums[index, 1 + neighbour])
    return sums


@kernel(fastmath=_FAST)
def band_responses(image: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """Return the mean outside a band minus the mean inside, for every place of a square window.

    `bands` is (windows, side, 2): the first and the past-the-last dark column of each row of a window.
    """
    count, side = bands.shape[:2]
    height, width = image.shape[0] - side + 1, image.shape[1] - side + 1
    running = np.empty((image.shape[0], image.shape[1] + 1))
    for y in range(image.shape[0]):
        total = running[y, 0] = 0.0
        for x in range(image.shape[1]):
            total += image[y, x]
            running[y, x + 1] = total
    responses, whole, dark = np.empty((count, height, width)), np.empty(width), np.empty(width)
    for y in range(height):
        for x in range(width):
            whole[x] = 0.0
        for row in range(y, y + side):
            for x in range(width):
                whole[x] += running[row, np.uintp(x + side)] - running[row, x]
        for window in range(count):
            dark_pixels = 0
            for x in range(width):
                dark[x] = 0.0
            for row in range(side):
                start, stop = bands[window, row, 0], bands[window, row, 1]
                if stop > start:
                    dark_pixels += stop - start
                    line = np.uintp(y + row)
                    for x in range(width):
                        dark[x] += running[line, np.uintp(x + stop)] - running[line, np.uintp(x + start)]
            per_dark, per_light = 1 / dark_pixels, 1 / (side * side - dark_pixels)
            for x in range(width):
                response = (whole[x] - dark[x]) * per_light - dark[x] * per_dark
                responses[window, y, x] = response if abs(response) >= _ZERO else 0.0
    return responses
