"""The simulator as a data set."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache, partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from .. import simulation
from ..errors import InputError
from ..lights import LIGHTS, light_name
from ..parallel import parallel_map
from .dataset import Dataset
from .frames import crop_samples
from .samples import KEY, tidy_samples
from .stores import Picture, Store, digest, keys_of, stack_blocks

MAX_IMAGES = 2_000_000
_KEPT_ROIS = 50_000  # the paper's size under every light, 0.8 GB


def simulate(
    palms: int = 50,
    seed: int = 0,
    *,
    sessions: int = 2,
    samples: int = 6,
    lights: Iterable[str] = LIGHTS,
    frames: bool = False,
) -> Dataset:
    """Return a simulated database. Images are rendered when their light is first read.

    Parameters
    ----------
    palms, sessions, samples
        The number of palms, of sessions, and of samples in each. The paper has 500, 2 and 6.
    seed
        The same seed gives the same palms, whatever the other settings.
    lights
        Any of the paper's seven, and "nir". Composites are photographed, not mixed.
    frames
        Render whole hands and find their ROIs with `extract_roi`, rather than render the ROIs directly.

    Returns
    -------
    Dataset
        Its samples hold the true key points as ``x1, y1, x2, y2``.
    """
    names = list(dict.fromkeys(map(light_name, [lights] if isinstance(lights, str) else lights)))
    if not names or not set(names) <= set(LIGHTS):
        raise InputError(f"the simulator has the lights {', '.join(LIGHTS)}, but was asked for {names}")
    for name, value, least in [
        ("palms", palms, 1),
        ("sessions", sessions, 1),
        ("samples", samples, 1),
        ("seed", seed, 0),
    ]:
        if not isinstance(value, int | np.integer) or value < least:
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if palms * sessions * samples * len(names) > MAX_IMAGES:
        raise InputError(f"the simulator makes at most {MAX_IMAGES:,} images in one set")
    ids = [f"{index + 1:04}" for index in range(palms)]
    cubes = pd.MultiIndex.from_product([ids, range(1, sessions + 1), range(1, samples + 1)], names=KEY[:3])
    key_points = [
        _palm(palm, seed).shot(session, sample).key_points.ravel() for palm, session, sample in cubes
    ]
    truth = pd.DataFrame(key_points, index=cubes, columns=["x1", "y1", "x2", "y2"]).reset_index()
    table = tidy_samples(truth.merge(pd.DataFrame({"light": names}), how="cross"))
    store = SimulatedStore(table, seed)
    name = f"simulator, seed {seed}"
    if not frames:
        return Dataset(table, store, name=name, source="simulated")
    table, cropped, failures = crop_samples(table, store.pictures)
    return Dataset(table, cropped, name=name, source="simulated", failures=failures)


@lru_cache(maxsize=8)
def _palm(palm: str, seed: int) -> simulation.Palm:
    return simulation.Palm(int(palm) - 1, seed=seed)


def _frame(seed: int, palm: str, session: int, sample: int, light: str) -> np.ndarray:
    return _palm(palm, seed).shot(session, sample).frame(light)


def _rois(seed: int, keys: list[tuple[Any, ...]]) -> np.ndarray:
    return np.stack(
        [_palm(palm, seed).shot(session, sample).roi(light) for palm, session, sample, light in keys]
    )


class SimulatedStore(Store):
    """Renders on demand, and keeps the first ROIs that it rendered."""

    has_frames = True

    def __init__(self, samples: pd.DataFrame, seed: int) -> None:
        self.samples, self.seed = samples, seed
        self.kept: dict[tuple[Any, ...], np.ndarray] = {}

    def pictures(self, rows: pd.DataFrame) -> list[Picture]:
        return [partial(_frame, self.seed, *key) for key in keys_of(rows)]

    def frames(self, rows: pd.DataFrame) -> list[np.ndarray]:
        return [render() for render in self.pictures(rows)]

    def rois(self, rows: pd.DataFrame) -> np.ndarray:
        palms = [list(keys) for _, keys in groupby(keys_of(rows), key=lambda key: key[0])]
        is_new = [any(key not in self.kept for key in keys) for keys in palms]
        tasks = [keys for keys, new in zip(palms, is_new, strict=True) if new]
        rendered = parallel_map(partial(_rois, self.seed), tasks, progress="Simulating palms")

        def rois_of(keys: list[tuple[Any, ...]], new: bool) -> np.ndarray:
            rois = next(rendered) if new else np.stack([self.kept[key] for key in keys])
            if new and len(self.kept) < _KEPT_ROIS:
                self.kept.update(zip(keys, rois, strict=True))
            return rois

        return stack_blocks(len(rows), map(rois_of, palms, is_new, strict=True))

    def digests(self, rows: pd.DataFrame) -> list[bytes]:
        # A picture follows from its labels and the seed; one rendered ROI stands for the simulator itself.
        version = digest(self.rois(rows.iloc[:1])[0]) if len(rows) else b""
        return [hashlib.sha256(version + repr((self.seed, key)).encode()).digest() for key in keys_of(rows)]
