"""A set of palm images: the table that labels them, and the way to their pixels."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import lights as leds
from ..errors import InputError, ProtocolError
from ..images import split_pictures
from ..parallel import blocks
from . import audit
from .frames import store_pictures
from .mixing import ingredients, mixed_rows, read_mixed
from .samples import CUBE, KEY, name_some, tidy_samples
from .stores import ArrayPictures, Store

Source = Literal["real", "simulated"]


class Dataset:
    """Palm images with their labels. Get one from `load`, `simulate` or `Dataset.from_arrays`.

    Attributes
    ----------
    samples : DataFrame
        A row an image: ``palm`` (text), ``session``, ``sample``, ``light``, ``mixed`` (added from
        primaries rather than photographed), ``registered`` (lined up with its cube) and ``path``.
    failures : DataFrame
        The pictures that gave no usable ROI, with the ``step`` and the ``cause``. They are not in `samples`.
    source : {"real", "simulated"}
    name : str
    """

    def __init__(
        self,
        samples: pd.DataFrame,
        store: Store,
        *,
        name: str,
        source: Source,
        failures: pd.DataFrame | None = None,
    ) -> None:
        self.samples = samples.reset_index(drop=True)
        self.name = name
        self.source = source
        self.failures = (
            pd.DataFrame(columns=[*KEY, "path", "step", "cause"]) if failures is None else failures
        )
        self._store = store

    @classmethod
    def from_arrays(
        cls,
        images: ArrayLike,
        palm: ArrayLike,
        *,
        session: ArrayLike = 1,
        sample: ArrayLike | None = None,
        light: ArrayLike = leds.UNKNOWN,
        source: Source = "real",
        name: str = "arrays",
    ) -> Self:
        """Make a data set from ROIs or whole frames in memory.

        Each label is one value for all images, or one for each. Samples are numbered in the order
        given unless `sample` says otherwise.
        """
        pictures = split_pictures(images)
        if not pictures:
            raise InputError("a data set needs at least one image")
        labels = pd.DataFrame({"position": range(len(pictures))})
        for column, values in {"palm": palm, "session": session, "sample": sample, "light": light}.items():
            if values is None:
                continue
            if np.ndim(values) and np.shape(values) != (len(pictures),):
                raise InputError(f"there are {len(pictures)} images but {np.size(values)} {column} labels")
            labels[column] = np.asarray(values) if np.ndim(values) else values
            if labels[column].isna().any():
                raise InputError(f"image {labels[column].isna().idxmax()} has no {column} label")
        samples = tidy_samples(labels)
        samples, store, failures = store_pictures(samples, ArrayPictures(pictures))
        return cls(samples, store, name=name, source=source, failures=failures)

    @property
    def lights(self) -> list[str]:
        """The lights' lower-case names."""
        return leds.ordered(self.samples["light"].unique())

    @property
    def palms(self) -> list[str]:
        """The palms' IDs."""
        return list(self.samples["palm"].unique())

    @property
    def sessions(self) -> list[int]:
        """The sessions' numbers."""
        return sorted(map(int, self.samples["session"].unique()))

    @property
    def vein_light(self) -> str:
        """The light that shows veins best."""
        return leds.vein_light(self.lights)

    @property
    def locating_light(self) -> str:
        """The light in which hands are located."""
        return leds.locating_light(self.lights)

    @property
    def has_frames(self) -> bool:
        """Whether the pictures are whole hands, from which the ROIs were cut."""
        return self._store.has_frames

    @property
    def is_cropped(self) -> bool:
        """Whether palmlib cut the ROIs, now or with ``palmlib roi``."""
        return self._store.is_cropped

    def rows(self, light: str | None = None) -> pd.DataFrame:
        """Return one light's rows of `samples`, numbered from 0. A set with one light needs no name."""
        return self.samples[self.samples["light"] == self._known_light(light)].reset_index(drop=True)

    def rois(self, light: str | None = None) -> np.ndarray:
        """Read one light's ROIs, shape (N, 128, 128) on the 0-255 scale, in the order of `rows`."""
        return self.read(self.rows(light))

    def read(self, rows: pd.DataFrame) -> np.ndarray:
        """Read the ROIs of any rows of `samples`."""
        if rows["mixed"].any():
            return read_mixed(rows, self._store)
        return self._store.rois(rows)

    def frames(self, light: str | None = None) -> list[np.ndarray]:
        """Read one light's whole frames, in the order of `rows`."""
        rows = self.rows(light)
        if rows["mixed"].any():
            raise ProtocolError(f"{light} is mixed from ROIs, so it has no whole frames")
        return self._store.frames(rows)

    def select(
        self,
        *,
        palms: Iterable[str] | None = None,
        lights: Iterable[str] | None = None,
        sessions: Iterable[int] | None = None,
        samples: Iterable[int] | None = None,
    ) -> Self:
        """Return the part of the set that has the given palms, lights, sessions and sample numbers."""
        kept, failures = self.samples, self.failures
        for column, values in zip(KEY, (palms, sessions, samples, lights), strict=True):
            if values is None:
                continue
            wanted: list[Any] = [values] if isinstance(values, str | int) else list(values)
            if column == "light":
                wanted = [self._known_light(light) for light in wanted]
            present = {*self.samples[column].unique(), *self.failures[column]}
            if unknown := [repr(value) for value in wanted if value not in present]:
                raise ProtocolError(f"{self.name} has no {column} {name_some(unknown)}")
            kept = kept[kept[column].isin(wanted)]
            if column == "light":  # a mix lacks whatever its primaries lack
                wanted += list(ingredients(kept.drop_duplicates("light"))["light"])
            failures = failures[failures[column].isin(wanted)]
        return self._with(kept, failures)

    def half(self, which: Literal[1, 2]) -> Self:
        """Return the first half of the palms, for tuning, or the second, for reporting."""
        if which not in (1, 2):
            raise InputError(f"a set has halves 1 and 2, not {which!r}")
        middle = (len(self.palms) + 1) // 2
        return self.select(palms=self.palms[:middle] if which == 1 else self.palms[middle:])

    def with_mixes(self) -> Self:
        """Add cyan, magenta, yellow and white where they were not photographed but can be mixed."""
        return self._with(tidy_samples(pd.concat([self.samples, *mixed_rows(self.samples)])), self.failures)

    def gaps(self) -> pd.DataFrame:
        """Return the images that a palm lacks: a band of a cube, a session, or samples that others have."""
        return audit.gaps(self.samples)

    def duplicates(self) -> pd.DataFrame:
        """Return the rows whose picture repeats an earlier one, which ``copy_of`` names. Reads every ROI."""
        return audit.duplicates(*self._digests)

    def without_duplicates(self) -> Self:
        """Return the set with one copy of each picture; a picture matched with itself inflates accuracy.

        A picture that is filed under two palms goes altogether, as either label may be the wrong one.
        """
        copies = self.duplicates()
        if copies.empty:
            return self
        disputed = copies["original"][copies["palm"] != copies["copy_of_palm"]]
        kept = self._without(self._photographs.loc[[*copies.index, *disputed]], self.failures)
        if not len(kept):
            example = "{0.image} repeats {0.copy_of}".format(copies.iloc[0])
            raise ProtocolError(f"every picture of {self.name} is filed under several palms: {example}")
        return kept

    def accepted(self) -> Self:
        """Return the set without the ROIs that `assess` rejects, which become failures to acquire."""
        from ..quality import utility_scores  # slow to import, and most loads never need it

        rows = self._photographs
        parts = (self.read(rows.iloc[block]) for block in blocks(len(rows), 4096))
        reasons = np.concatenate([utility_scores(rois)["reason"] for rois in parts])
        bad = reasons != ""
        if bad.all():
            raise ProtocolError(f"every image of {self.name} is rejected; the first as '{reasons[0]}'")
        rejected = rows.loc[bad, [*KEY, "path"]].assign(step="quality", cause=reasons[bad])
        return self._without(rejected, pd.concat([self.failures, rejected], ignore_index=True))

    def fingerprint(self) -> str:
        """Return a SHA-256 that changes with any label or picture, but not with the folder's place."""
        return audit.fingerprint(*self._digests)

    @cached_property
    def _photographs(self) -> pd.DataFrame:
        """The photographed rows, and those that the mixed rows are made from."""
        if not self.samples["mixed"].any():
            return self.samples
        return self._store.samples.merge(ingredients(self.samples).drop_duplicates())

    @cached_property
    def _digests(self) -> tuple[pd.DataFrame, list[bytes]]:
        return self._photographs, self._store.digests(self._photographs)

    def _without(self, photographs: pd.DataFrame, failures: pd.DataFrame) -> Self:
        """Return the set without some photographs, and without what is mixed from them."""
        gone = ingredients(self.samples).reset_index().merge(photographs[KEY])["index"]
        return self._with(self.samples.drop(gone), failures)

    def _known_light(self, light: str | None) -> str:
        lights = self.lights
        name = lights[0] if light is None and len(lights) == 1 else leds.light_name(light)
        if light is None and len(lights) != 1:
            raise ProtocolError(f"name one of the lights of {self.name}: {', '.join(lights)}")
        if name not in lights:
            mixable = name in leds.COMPOSITES and set(leds.leds_of(name)) <= set(lights)
            hint = "; with_mixes() adds it" if mixable else ""
            raise ProtocolError(f"{self.name} has no light '{light}', only {', '.join(lights)}{hint}")
        return name

    def _with(self, samples: pd.DataFrame, failures: pd.DataFrame) -> Self:
        return type(self)(samples, self._store, name=self.name, source=self.source, failures=failures)

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        cubes = len(self.samples.drop_duplicates(CUBE))
        return (
            f"{self.name}: {len(self):,} {self.source} images of {len(self.palms):,} palms, placed "
            f"{cubes:,} times in {len(self.sessions)} session(s); lights: {', '.join(self.lights)}"
        )

    def _repr_html_(self) -> str:
        findings = {
            "Gaps": self.gaps(),
            "Duplicates": self.duplicates().drop(columns="original"),
            "Failures to acquire": self.failures,
        }
        return audit.summary_html(repr(self), self.samples, findings)
