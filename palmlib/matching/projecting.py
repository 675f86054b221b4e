"""The inner loops of (2D)²PCA. BLAS is made for large matrices, and spends half its time packing these.

Each ROI is scaled, centred and multiplied while it is in the cache, so no float copy of a set is made.
A `scaling` has a gain and an offset for each ROI, shape (N, 2).
"""

# mypy: disable-error-code="call-arg, var-annotated"
# The checker counts the typing context among the arguments of the intrinsics in `lanes`.

import numpy as np

from ..compiled import has_avx512, kernel
from ..geometry import ROI_SIZE
from ..lanes import aligned_empty, load, splat, store

_ROWS = 4
_WIDTH = 64 if has_avx512() else 16  # the sums of 4 such rows fill half of the registers
_PITCH = ROI_SIZE + 16  # rows a power of two apart would evict each other from the cache
_SINGLE_SUMS = 16  # ROIs summed in single precision before the sum is carried to double


@kernel()
def _matrix(rows: int) -> np.ndarray:
    matrix = aligned_empty(rows * _PITCH, np.float32).reshape(rows, _PITCH)
    matrix[:] = 0
    return matrix


@kernel()
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """Copy the corner that both have. Assigning to a slice takes numba five seconds to compile."""
    for y in range(min(len(source), len(target))):
        for x in range(min(source.shape[1], target.shape[1])):
            target[y, x] = source[y, x]


@kernel()
def _add_product(left: np.ndarray, right: np.ndarray, out: np.ndarray, height: int, start: int) -> None:
    """Add ``left[:, :height].T @ right`` to `out`, in the _WIDTH columns from `start` on."""
    for row in range(0, height, _ROWS):
        at = row * _PITCH + start
        a, b = load(out, at, _WIDTH), load(out, at + _PITCH, _WIDTH)
        c, d = load(out, at + 2 * _PITCH, _WIDTH), load(out, at + 3 * _PITCH, _WIDTH)
        first = np.uintp(row)  # unsigned, which spares the check for a negative index
        for k in range(ROI_SIZE):
            line = load(right, k * _PITCH + start, _WIDTH)
            a = a + line * splat(left[k, first], _WIDTH)
            b = b + line * splat(left[k, first + np.uintp(1)], _WIDTH)
            c = c + line * splat(left[k, first + np.uintp(2)], _WIDTH)
            d = d + line * splat(left[k, first + np.uintp(3)], _WIDTH)
        store(out, at, a)
        store(out, at + _PITCH, b)
        store(out, at + 2 * _PITCH, c)
        store(out, at + 3 * _PITCH, d)


@kernel(fastmath={"contract"})
def _centre(roi: np.ndarray, scaling: np.ndarray, mean: np.ndarray, out: np.ndarray) -> None:
    gain, offset = np.float32(scaling[0]), np.float32(scaling[1])
    for y in range(ROI_SIZE):
        for x in range(ROI_SIZE):
            out[y, x] = np.float32(roi[y, x]) * gain + offset - mean[y, x]


@kernel()
def mean_of(rois: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    """Return the mean of the scaled ROIs, float32 of shape (128, 128)."""
    total = np.zeros((ROI_SIZE, ROI_SIZE))
    for n in range(len(rois)):
        gain = scaling[n, 0]
        for y in range(ROI_SIZE):
            for x in range(ROI_SIZE):
                total[y, x] += rois[n, y, x] * gain
    return ((total + scaling[:, 1].sum()) / len(rois)).astype(np.float32)


@kernel()
def scatter(rois: np.ndarray, scaling: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return the sum of ``(X - mean).T @ (X - mean)``, shape (128, 128); only its upper triangle is valid."""
    total, recent, centred = np.zeros((ROI_SIZE, _PITCH)), _matrix(ROI_SIZE), _matrix(ROI_SIZE)
    for n in range(len(rois)):
        _centre(rois[n], scaling[n], mean, centred)
        for start in range(0, ROI_SIZE, _WIDTH):
            _add_product(centred, centred, recent, start + _WIDTH, start)
        if (n + 1) % _SINGLE_SUMS == 0 or n + 1 == len(rois):
            total += recent
            recent[:] = 0
    return total[:, :ROI_SIZE]


@kernel()
def project(
    rois: np.ndarray, scaling: np.ndarray, mean: np.ndarray, column_axes: np.ndarray, row_axes: np.ndarray
) -> np.ndarray:
    """Return ``column_axes.T @ (X - mean) @ row_axes`` of each ROI, shape (N, k2, k1)."""
    k2, k1 = column_axes.shape[1], row_axes.shape[1]
    height = -(-k2 // _ROWS) * _ROWS
    columns, rows, centred = _matrix(ROI_SIZE), _matrix(ROI_SIZE), _matrix(ROI_SIZE)
    _copy(column_axes, columns)
    _copy(row_axes, rows)
    half, whole = _matrix(height), _matrix(height)
    templates = np.empty((len(rois), k2, k1), np.float32)
    for n in range(len(rois)):
        _centre(rois[n], scaling[n], mean, centred)
        half[:] = whole[:] = 0
        for start in range(0, ROI_SIZE, _WIDTH):
            _add_product(columns, centred, half, height, start)
        for start in range(0, k1, _WIDTH):
            _add_product(half.T, rows, whole, height, start)
        _copy(whole, templates[n])
    return templates
