"""Open a folder or manifest as a data set."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from .audit import names_of
from .dataset import Dataset, Source
from .frames import store_pictures
from .layouts import find_samples
from .roi_folder import earlier_failures
from .samples import name_some
from .stores import RoiStore, file_pictures


def load(
    path: str | os.PathLike[str],
    pattern: str | None = None,
    *,
    lights: Iterable[str] | None = None,
    bit_depth: int | None = None,
) -> Dataset:
    """Open a folder of palm pictures, or a CSV manifest of them.

    ROIs are read when their light is asked for. Whole hands are cropped at once, since the frames that
    fail leave the sample table; they are listed in ``failures``.

    Parameters
    ----------
    path
        A public database, a folder for each palm, the output of ``palmlib roi`` or ``palmlib capture``,
        or a manifest with the columns ``path`` and ``palm``.
    pattern
        How other files are named, such as ``"{palm}_{light}_{sample}"``. It may also hold ``{session}``,
        ``{hand}``, ``*`` and ``/``.
    lights
        Only these lights.
    bit_depth
        The bits that the camera filled in 16-bit files, such as 12, where the set does not record it.
    """
    samples = find_samples(path, pattern)
    holds = samples.attrs["holds"]
    samples.attrs = {}
    simulated = "source" in samples and (samples.pop("source").str.lower() == "simulated").any()
    source: Source = "simulated" if simulated else "real"
    name = Path(path).expanduser().resolve().name
    if bit_depth is not None and "bit_depth" not in samples:
        samples["bit_depth"] = bit_depth
    if lights is not None:
        unread = Dataset(samples, RoiStore(samples, file_pictures), name=name, source=source)
        samples = unread.select(lights=lights).samples
    earlier = earlier_failures(samples, pattern)
    samples, store, failures = store_pictures(samples, file_pictures, holds if earlier is None else "rois")
    if earlier is not None:
        store.is_cropped = True
        failures = earlier if lights is None else earlier[earlier["light"].isin(samples["light"])]
    if failures is not None and len(failures):
        warnings.warn(
            f"{len(failures)} frame(s) gave no ROI and count as failures to acquire: "
            f"{name_some(names_of(failures))}. The data set's `failures` has the causes",
            stacklevel=2,
        )
    return Dataset(samples, store, name=name, source=source, failures=failures)
