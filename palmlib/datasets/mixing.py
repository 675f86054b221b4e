"""Mix the composite lights that were not photographed from their registered primaries."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..lights import COMPOSITES
from ..parallel import blocks
from .samples import CUBE, KEY
from .stores import Store, stack_blocks


def mixed_rows(samples: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield, for each absent composite, a row for every cube that has all of its primaries."""
    for light, primaries in COMPOSITES.items():
        if (samples["light"] == light).any():
            continue
        usable = samples[samples["light"].isin(primaries) & samples["registered"]]
        complete = usable[usable.groupby(CUBE)["light"].transform("size") == len(primaries)]
        if len(complete):
            yield complete.drop_duplicates(CUBE).assign(light=light, mixed=True, path="")


def ingredients(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the labels of the photographs that each row is, or is mixed from, under that row's index."""
    if not rows["mixed"].any():
        return rows[KEY]
    lights = rows["light"].where(~rows["mixed"], rows["light"].map(COMPOSITES))
    return rows[CUBE].assign(light=lights).explode("light")


def read_mixed(rows: pd.DataFrame, store: Store) -> np.ndarray:
    """Return the ROIs of rows that may be mixed: the mean of the primaries, at their bit depth."""
    runs = rows.groupby((rows["light"] != rows["light"].shift()).cumsum().to_numpy())
    parts = (_mix(run.iloc[block], store) for _, run in runs for block in blocks(len(run), 2048))
    return stack_blocks(len(rows), parts)


def _mix(rows: pd.DataFrame, store: Store) -> np.ndarray:
    if not rows["mixed"].iloc[0]:
        return store.rois(rows)
    primaries = COMPOSITES[rows["light"].iloc[0]]
    bands = [store.rois(rows[CUBE].assign(light=primary).merge(store.samples)) for primary in primaries]
    if any(band.dtype != np.uint8 for band in bands):
        return np.asarray(np.mean(bands, axis=0), np.float32)
    total = np.full(bands[0].shape, len(bands) // 2, np.uint16)
    for band in bands:
        total += band
    return (total // len(bands)).astype(np.uint8)
