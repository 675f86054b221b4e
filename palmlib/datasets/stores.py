"""Where a data set's pixels come from: files or arrays, holding ROIs or whole frames."""

import hashlib
from abc import ABC, abstractmethod
from functools import partial
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..errors import DataError, InputError, ProtocolError
from ..geometry import ROI_SIZE
from ..images import MAX_ROI_ASPECT, as_grey, read_image, resize_roi
from ..parallel import blocks, parallel_map
from .samples import KEY


def keys_of(rows: pd.DataFrame) -> list[tuple[Any, ...]]:
    """Return each row's (palm, session, sample, light)."""
    return list(zip(*(rows[column].tolist() for column in KEY), strict=True))


def stack_blocks(count: int, parts: Any) -> np.ndarray:
    """Join consecutive stacks of ROIs without holding them twice."""
    rois = np.empty((count, ROI_SIZE, ROI_SIZE), np.uint8)
    filled = 0
    for part in parts:
        rois = rois.astype(np.result_type(rois, part), copy=False)
        rois[filled : filled + len(part)] = part
        filled += len(part)
    return rois


class Picture(Protocol):
    """One picture that can be read later, perhaps on another machine."""

    def __call__(self) -> np.ndarray: ...


class Pictures(Protocol):
    """Gives the pictures of rows of a sample table."""

    def __call__(self, rows: pd.DataFrame) -> list[Picture]: ...


def file_pictures(rows: pd.DataFrame) -> list[Picture]:
    """Return readers of the files that the rows name."""
    depths = rows["bit_depth"].tolist() if "bit_depth" in rows else [None] * len(rows)
    paths = rows["path"].tolist()
    return [partial(read_image, path, bit_depth=depth) for path, depth in zip(paths, depths, strict=True)]


class ArrayPictures:
    """Pictures in memory, found by the rows' ``position``."""

    def __init__(self, pictures: list[np.ndarray]) -> None:
        self.pictures = [as_grey(picture).copy() for picture in pictures]

    def __call__(self, rows: pd.DataFrame) -> list[Picture]:
        return [self.pictures[position].copy for position in rows["position"]]


class Store(ABC):
    """Gives the pixels of photographed rows of a sample table."""

    has_frames = is_cropped = False
    samples: pd.DataFrame
    """Every photographed row, so that a selection can still be mixed from its primaries."""

    @abstractmethod
    def rois(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the rows' ROIs, shape (N, 128, 128)."""

    def frames(self, rows: pd.DataFrame) -> list[np.ndarray]:
        """Return the rows' whole frames."""
        raise ProtocolError("this data set holds ROIs, not whole frames")

    def digests(self, rows: pd.DataFrame) -> list[bytes]:
        """Return for each row a digest that is the same for the same picture."""
        parts = (self.rois(rows.iloc[block]) for block in blocks(len(rows), 4096))
        return [digest(roi) for part in parts for roi in part]


def digest(roi: np.ndarray) -> bytes:
    """Return a digest of an ROI's grey levels, whatever their data type."""
    return hashlib.sha256((roi if roi.dtype == np.uint8 else roi.round().astype(np.uint8)).data).digest()


class RoiStore(Store):
    """Pictures that are ROIs already. They are read when asked for, and never kept."""

    def __init__(self, samples: pd.DataFrame, pictures: Pictures, *, any_shape: bool = False) -> None:
        self.samples, self.pictures = samples, pictures
        self.max_aspect = np.inf if any_shape else MAX_ROI_ASPECT

    def rois(self, rows: pd.DataFrame) -> np.ndarray:
        named = list(zip(rows["path"].tolist(), self.pictures(rows), strict=True))
        tasks = [named[block] for block in blocks(len(named), 128)]
        read = partial(_read_rois, max_aspect=self.max_aspect)
        return stack_blocks(len(rows), parallel_map(read, tasks, progress="Reading ROIs"))


def _read_rois(named: list[tuple[str, Picture]], max_aspect: float) -> np.ndarray:
    rois = np.empty((len(named), ROI_SIZE, ROI_SIZE), np.uint8)
    for index, (path, read) in enumerate(named):
        try:
            roi = resize_roi(read(), max_aspect=max_aspect)
        except InputError as error:
            raise DataError(f"{path or 'an image'}, in a set of ROIs: {error}") from error
        if roi.itemsize > rois.itemsize:
            rois = rois.astype(roi.dtype)
        rois[index] = roi
    return rois


class CroppedStore(Store):
    """Whole frames, read when asked for, and the ROIs that were cut from them."""

    has_frames = is_cropped = True

    def __init__(self, samples: pd.DataFrame, pictures: Pictures, rois: list[np.ndarray]) -> None:
        self.samples, self.pictures = samples, pictures
        self.cropped = dict(zip(keys_of(samples), rois, strict=True))

    def rois(self, rows: pd.DataFrame) -> np.ndarray:
        return stack_blocks(len(rows), (self.cropped[key][None] for key in keys_of(rows)))

    def frames(self, rows: pd.DataFrame) -> list[np.ndarray]:
        return [read() for read in self.pictures(rows)]
