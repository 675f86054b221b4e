"""Score the quality of picture files, which need no labels and may be ROIs, hands or damaged."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from .. import preprocessing
from ..errors import DataError, InputError, RoiError
from ..images import find_pictures, read_image, resize_roi
from ..parallel import blocks, parallel_map, workers
from ..quality import QualityModel, assess
from ..quality.model import BLOCK
from .layouts import find_samples

COLUMNS = ["path", "qm", "qn", "qh", "q", "utility", "accept", "reason"]


def assess_files(
    paths: Iterable[str], *, model: QualityModel | None = None, bit_depth: int | None = None
) -> pd.DataFrame:
    """Return `assess`'s table for the pictures in files and folders, as ``palmlib quality`` does.

    A picture that cannot be scored gets the worst scores and its reason.
    """
    files = list({file: depth or bit_depth for path in paths for file, depth in _pictures_at(path)}.items())
    tasks = [files[block] for block in blocks(len(files), min(BLOCK, -(-len(files) // workers())))]
    parts = parallel_map(partial(_assess_block, model=model), tasks, progress="Scoring")
    return pd.concat(parts, ignore_index=True)


def _pictures_at(path: str) -> list[tuple[str, int | None]]:
    """Return the pictures at `path`, each with the bit depth that its data set records, if any."""
    if not (path and Path(path).exists()):
        raise DataError(f"{path}: no such file or folder")
    if not Path(path).is_dir():
        return [(str(Path(path)), None)]
    if not (pictures := find_pictures(path)):
        raise DataError(f"{path} holds no pictures")
    depths, folder = _recorded_depths(path), Path(path).absolute()
    return [(str(Path(path, picture)), depths.get(folder / picture)) for picture in pictures]


def _recorded_depths(folder: str) -> dict[Path, int]:
    # Scoring needs no labels, so a folder that is no data set is just as good.
    with suppress(DataError), warnings.catch_warnings(action="ignore"):
        if "bit_depth" in (samples := find_samples(folder)):
            return dict(zip(map(Path, samples["path"]), samples["bit_depth"].tolist(), strict=True))
    return {}


def _read_roi(file: str, bit_depth: int | None) -> np.ndarray | str:
    """Return a file's ROI, or the reason why it has none."""
    try:
        picture = read_image(file, bit_depth=bit_depth)
        if not preprocessing.is_frame(picture):
            return resize_roi(picture)
        # Given the file, the extractor can also use its colours, but cannot be told its depth.
        return preprocessing.extract_roi(file if picture.itemsize == 1 else picture)
    except DataError as error:
        return f"unreadable: {str(error).removeprefix(f'{file}: ')}"
    except RoiError as error:
        return f"no ROI: {error.cause}"
    except InputError as error:
        return f"wrong size: {error}"


def _assess_block(files: list[tuple[str, int | None]], model: QualityModel | None) -> pd.DataFrame:
    outcomes = [_read_roi(file, bit_depth) for file, bit_depth in files]
    scores = iter(assess([o for o in outcomes if not isinstance(o, str)], model=model).to_dict("records"))
    worst = {"qm": 1.0, "qn": np.inf, "qh": np.inf, "q": np.inf, "utility": 0.0, "accept": False}
    return pd.DataFrame(
        {"path": file} | (worst | {"reason": outcome} if isinstance(outcome, str) else next(scores))
        for (file, _), outcome in zip(files, outcomes, strict=True)
    )[COLUMNS]
