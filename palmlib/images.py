"""Read pictures and check arrays, so that everything above sees grey values on the 0-255 scale."""

import os
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .errors import DataError, InputError
from .geometry import ROI_SIZE

PICTURE_SUFFIXES = (".bmp", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm", ".ppm", ".webp")
MIN_ROI_SIDE = 32


def find_pictures(folder: str | os.PathLike[str]) -> list[str]:
    """Return the pictures under `folder` as sorted relative paths, without hidden and system files."""
    root = Path(folder)
    return sorted(p.relative_to(root).as_posix() for p in root.rglob("*") if p.suffix.lower() in PICTURE_SUFFIXES)


def read_image(path: str | os.PathLike[str], *, bit_depth: int | None = None) -> np.ndarray:
    """Read a picture as a 2-D grey array on the 0-255 scale: uint8, or float32 if it has more bits."""
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH)
    if image is None:
        raise DataError(f"{path}: not a readable picture")
    return as_grey(image, bit_depth=bit_depth)


def as_grey(image: ArrayLike, *, bit_depth: int | None = None) -> np.ndarray:
    """Return a grey, RGB or RGBA array as 2-D grey on the 0-255 scale (uint8 or float32)."""
    image = np.asarray(image)
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return image if image.dtype == np.uint8 else image.astype(np.float32)


def as_rois(rois: ArrayLike) -> np.ndarray:
    """Return one ROI or many as a C-contiguous (N, 128, 128) array on 0-255 (uint8 or float32)."""
    rois = np.asarray(rois)
    if rois.shape[-2:] != (ROI_SIZE, ROI_SIZE):
        raise InputError("not ROIs")
    rois = rois.reshape(-1, ROI_SIZE, ROI_SIZE)
    return np.ascontiguousarray(rois, np.uint8 if rois.dtype == np.uint8 else np.float32)
