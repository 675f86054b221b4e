"""Read pictures and check arrays, so that everything above sees grey values on the 0-255 scale."""

import io
import os
from contextlib import suppress

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .errors import DataError, InputError
from .geometry import ROI_SIZE

PICTURE_SUFFIXES = (".bmp", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm", ".ppm", ".webp")
MAX_PIXELS = 150_000_000
MAX_FILE_BYTES = 1_000_000_000
MIN_ROI_SIDE = 32
MAX_ROI_ASPECT = 1.15

_SKIPPED_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "_review"}
# Too small to hold MAX_PIXELS even as a blank 1-bit PNG; ROI files are spared the look at their header.
_SMALL_FILE_BYTES = 18_000
_FIRST_READ_BYTES = 2**16
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def find_pictures(folder: str | os.PathLike[str]) -> list[str]:
    """Return the pictures under `folder` as sorted relative paths, without hidden and system files."""

    def refuse(error: OSError) -> None:
        raise DataError(f"{error.filename}: {error.strerror}") from error

    root = os.fspath(folder)
    found: list[str] = []
    visited = set()
    for parent, children, names in os.walk(root, onerror=refuse, followlinks=True):
        status = os.stat(parent)  # noqa: PTH116
        if (status.st_dev, status.st_ino) in visited and status.st_ino:  # a link back to a folder above
            children.clear()
            continue
        visited.add((status.st_dev, status.st_ino))
        children[:] = sorted(name for name in children if name[0] != "." and name not in _SKIPPED_FOLDERS)
        prefix = (parent[len(root) :].replace(os.sep, "/") + "/").lstrip("/")
        found += [prefix + n for n in names if n[0] != "." and n.lower().endswith(PICTURE_SUFFIXES)]
    return sorted(found)


def read_image(path: str | os.PathLike[str], *, bit_depth: int | None = None) -> np.ndarray:
    """Read a picture as a viewer shows it: upright, grey, with transparent parts black.

    Parameters
    ----------
    path
        A BMP, PNG, JPEG, TIFF, PNM or WebP file of at most 150 megapixels.
    bit_depth
        The bits that the camera filled in a 16-bit file, such as 10 or 12.

    Returns
    -------
    ndarray, shape (height, width)
        Grey values on the 0-255 scale: uint8, or float32 for a file with more than 8 bits.
    """
    try:
        image = _decode(_read_bytes(path))
        if image.ndim == 2 and image.dtype.char == "B" and bit_depth is None:
            return image
        if image.dtype.kind == "f" and image.max() <= 1:
            image *= 255
        return as_grey(image, bit_depth=bit_depth)
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise DataError(f"{path}: {error}") from error


def _read_bytes(path: str | os.PathLike[str]) -> bytes:
    """Read an ROI's file in four system calls: after each, a thread may have to wait for the GIL."""
    descriptor = os.open(path, _READING)
    try:
        first, second = os.read(descriptor, _FIRST_READ_BYTES), os.read(descriptor, 1)
        if not second:
            return first
        if os.fstat(descriptor).st_size > MAX_FILE_BYTES:
            raise InputError(f"the file is larger than the limit of {MAX_FILE_BYTES / 1e9:g} GB")
        with open(descriptor, "rb", buffering=0, closefd=False) as file:
            return b"".join([first, second, file.readall()])
    finally:
        os.close(descriptor)


def _decode(encoded: bytes) -> np.ndarray:
    if len(encoded) > _SMALL_FILE_BYTES:
        _check_pixel_count(encoded)
    # OpenCV either keeps alpha or applies the EXIF orientation; JPEG and BMP have no use for alpha.
    upright = encoded.startswith((b"\xff\xd8", b"BM")) or b"eXIf" in encoded[:4096]
    try:
        # Unlike imread, imdecode refuses a truncated JPEG instead of filling it with grey.
        flags = cv2.IMREAD_ANYDEPTH if upright else cv2.IMREAD_UNCHANGED
        image = cv2.imdecode(np.frombuffer(encoded, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        _check_pixel_count(encoded)
        raise InputError("not a readable picture: the file is truncated, damaged or of another format")
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB if image.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)
    return image


def _check_pixel_count(encoded: bytes) -> None:
    from PIL import Image

    too_large = InputError(f"the picture is larger than the limit of {MAX_PIXELS // 10**6} megapixels")
    try:
        with suppress(OSError), Image.open(io.BytesIO(encoded)) as header:
            if header.width * header.height > MAX_PIXELS:
                raise too_large
    except Image.DecompressionBombError:
        raise too_large from None


def as_grey(image: ArrayLike, *, bit_depth: int | None = None) -> np.ndarray:
    """Return a grey, RGB or RGBA array as 2-D grey on the 0-255 scale (uint8 or float32)."""
    image = np.asarray(image)
    if not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (1, 3, 4))) or image.size == 0:
        raise InputError(f"expected one grey or colour picture, but got an array of shape {image.shape}")
    if image.ndim == 2:
        return _on_grey_scale(image, bit_depth)
    if image.shape[2] == 1:
        return _on_grey_scale(image[..., 0], bit_depth)
    grey = cv2.cvtColor(_on_grey_scale(image[..., :3], bit_depth), cv2.COLOR_RGB2GRAY)
    if image.shape[2] == 4 and (opaque := float(image[..., 3].max())) > 0:
        grey = cv2.multiply(
            grey, image[..., 3].astype(np.float32) / opaque, dtype=-1 if grey.itemsize > 1 else 0
        )
    return grey


def _on_grey_scale(values: np.ndarray, bit_depth: int | None) -> np.ndarray:
    if bit_depth is not None and not 8 <= bit_depth <= 16:
        raise InputError(f"bit_depth must be from 8 to 16, not {bit_depth}")
    if values.dtype == np.uint8:
        return values
    if values.dtype == bool:
        return values.astype(np.uint8) * np.uint8(255)
    if values.dtype.kind not in "iuf":
        raise InputError(f"expected pixel values, but got an array of {values.dtype}")
    low, high = float(values.min()), float(values.max())
    if values.dtype == np.uint16 or (values.dtype.kind != "f" and bit_depth):
        return values.astype(np.float32) * np.float32(255 / _full_scale(high, bit_depth))
    if not np.isfinite([low, high]).all():
        raise InputError("the picture holds NaN or infinite values")
    if values.dtype.kind == "f" and -1 <= low <= high <= 1 and low != high:
        raise InputError("the values lie in the range 0-1, but palmlib takes 0-255: multiply them by 255")
    # Standardised or filtered pictures overshoot the scale a little; raw sensor counts overshoot it by far.
    if low < -255 or high > 510:
        raise InputError(f"the values range from {low:g} to {high:g}, but palmlib takes the range 0-255")
    whole = values.dtype.kind != "f" and low >= 0 and high <= 255
    return values.astype(np.uint8 if whole else np.float32, copy=False)


def _full_scale(brightest: float, bit_depth: int | None) -> int:
    if bit_depth is None and 0 < brightest < 4096:
        raise InputError(
            f"the brightest of these 16-bit pixels is {brightest:g}, so the picture would be black. It is "
            "probably 10- or 12-bit camera data: give its depth, as in bit_depth=12 or --bit-depth 12"
        )
    if bit_depth is not None and brightest >= 2**bit_depth:
        raise InputError(f"a pixel is {brightest:g}, too large for the stated bit depth of {bit_depth}")
    return 2 ** (bit_depth or 16) - 1


def resize_roi(roi: np.ndarray, *, max_aspect: float = MAX_ROI_ASPECT) -> np.ndarray:
    """Bring one grey ROI to 128×128, refusing what is too small or too oblong to be one."""
    if roi.shape == (ROI_SIZE, ROI_SIZE):
        return roi
    size = f"{roi.shape[1]}×{roi.shape[0]}"
    if min(roi.shape) < MIN_ROI_SIDE:
        raise InputError(f"a {size} picture is too small: an ROI needs at least {MIN_ROI_SIDE} pixels a side")
    if max(roi.shape) > max_aspect * min(roi.shape):
        raise InputError(f"a {size} picture is no square ROI; crop a whole hand with extract_roi first")
    interpolation = cv2.INTER_AREA if min(roi.shape) > ROI_SIZE else cv2.INTER_LINEAR
    return cv2.resize(roi, (ROI_SIZE, ROI_SIZE), interpolation=interpolation)


def split_pictures(pictures: ArrayLike) -> list[np.ndarray]:
    """Return one picture, a stack or a list of pictures as a list."""
    if isinstance(pictures, list | tuple) and not (pictures and np.ndim(pictures[0]) < 2):
        return [np.asarray(picture) for picture in pictures]
    array = np.asarray(pictures)
    is_stack = array.ndim == 4 or (array.ndim == 3 and array.shape[2] not in (1, 3, 4))
    return list(array) if is_stack else [array]


def as_rois(rois: ArrayLike) -> np.ndarray:
    """Return one ROI or many as a C-contiguous (N, 128, 128) array on 0-255 (uint8 or float32)."""
    if isinstance(rois, np.ndarray) and rois.shape[1:] == (ROI_SIZE, ROI_SIZE) and len(rois):
        return np.ascontiguousarray(_on_grey_scale(rois, None))
    resized = [resize_roi(as_grey(roi)) for roi in split_pictures(rois)]
    return np.stack(resized) if resized else np.empty((0, ROI_SIZE, ROI_SIZE), np.uint8)
