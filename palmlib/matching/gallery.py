"""Open-set identification: who of the enrolled is this, if anyone?"""

import os
from collections import Counter
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd

from ..errors import InputError, ProtocolError
from ..images import as_rois
from . import gallery_file
from .base import Index, Matcher
from .calibration import open_set_threshold
from .fusion import FusedMatcher
from .registry import as_matcher
from .texture import has_texture

_Number = int | float | np.integer | np.floating


class Gallery:
    """Enrolled palms, and the search for a probe among them.

    Parameters
    ----------
    matcher
        A name or a matcher; the default one if None. One that learns must have been fitted.
        With a `FusedMatcher`, give ``{light: rois}`` wherever ROIs are taken.
    fpir
        The false-positive identification rate to calibrate for: the chance that a palm which is
        not enrolled is taken for one that is.
    threshold
        A fixed threshold instead of the calibrated one; ``inf`` always names the nearest palm.
    """

    _threshold: float | None

    def __init__(
        self, matcher: str | Matcher | None = None, *, fpir: float = 0.001, threshold: float | None = None
    ) -> None:
        if not (isinstance(fpir, _Number) and 0 < fpir <= 0.1):
            raise InputError(f"fpir is a fraction above 0 and at most 0.1, not {fpir!r}")
        if not (threshold is None or (isinstance(threshold, _Number) and threshold > 0)):
            raise InputError(f"threshold must be a distance above 0, not {threshold!r}")
        self.matcher = as_matcher(matcher)
        self._fpir, self._fixed_threshold = fpir, threshold
        self._ids: list[str] = []
        self._batches: list[np.ndarray] = []  # joined on use, so that enrolling one by one takes linear time
        self._forget_search()

    def __len__(self) -> int:
        """Return the number of enrolled templates."""
        return len(self._ids)

    def __repr__(self) -> str:
        return f"<Gallery of {len(self.palms)} palms, {len(self)} templates, {type(self.matcher).__name__}>"

    @property
    def palms(self) -> list[str]:
        """The enrolled IDs, in the order of their first enrolment."""
        return list(dict.fromkeys(self._ids))

    @property
    def threshold(self) -> float:
        """The distance below which a probe is identified; calibrated anew after the gallery changes."""
        if self._threshold is None:
            ids = np.array(self._ids, object)
            self._threshold = open_set_threshold(self.matcher, self._templates(), ids, self._fpir)
        return float(self._threshold)

    def enroll(self, rois: Any, palms: str | Iterable[str]) -> Self:
        """Add ROIs, shape (N, 128, 128), under one text ID or an ID for each. A refusal adds none."""
        templates, textured = self._encode(rois)
        ids = [palms] * len(templates) if isinstance(palms, str) else _as_ids(palms)
        if len(ids) != len(templates):
            raise InputError(f"{len(templates)} ROIs need as many palm IDs, not {len(ids)}")
        if not all(name.strip() for name in ids):
            raise InputError("a palm ID is empty")
        if not textured.all():
            row = int(textured.argmin())
            raise InputError(f"ROI {row} (palm {ids[row]!r}) is flat or saturated, and cannot be enrolled")
        self._add(templates, ids)
        return self

    def remove(self, palms: str | Iterable[str]) -> Self:
        """Delete every template of one palm or several."""
        leaving = set(_as_ids([palms] if isinstance(palms, str) else palms))
        if unknown := leaving.difference(self._ids):
            raise InputError(f"palm {min(unknown)!r} is not enrolled")
        staying = [row for row, name in enumerate(self._ids) if name not in leaving]
        self._batches = [self._templates()[staying]]
        self._ids = [self._ids[row] for row in staying]
        self._forget_search()
        return self

    def identify(self, rois: Any) -> pd.DataFrame:
        """Name the palm in each ROI.

        Returns
        -------
        DataFrame, a row an ROI
            `palm`, which is missing unless `status` is "identified"; `distance` to the nearest enrolled
            palm; and `status`: "identified", "not enrolled", or "no texture" for a flat picture.
        """
        templates, textured = self._encode(rois)
        nearest = self._rank(templates, 1)
        known = textured & (nearest["distance"].to_numpy(float) < self.threshold)
        status = np.select([known, textured], ["identified", "not enrolled"], "no texture")
        return nearest[["palm", "distance"]].assign(palm=nearest["palm"].where(known), status=status)

    def candidates(self, rois: Any, k: int = 5) -> pd.DataFrame:
        """Return each ROI's `k` nearest palms, however far, as `probe`, `rank`, `palm`, `distance`."""
        if not (isinstance(k, int | np.integer) and k >= 1):
            raise InputError(f"k must be a whole number of at least 1, not {k!r}")
        return self._rank(self.matcher.transform(rois), k)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the gallery to one file that only its owner can read, whole or not at all."""
        settings = {
            "fpir": float(self._fpir),
            "threshold": self._fixed_threshold and float(self._fixed_threshold),
        }
        gallery_file.write(path, gallery_file.Stored(self.matcher, settings, self._ids, self._templates()))

    @classmethod
    def load(cls, path: str | os.PathLike[str], matcher: str | Matcher | None = None) -> Self:
        """Read a saved gallery. Pass the `matcher` if it had settings, was fitted or fuses lights."""
        stored = gallery_file.read(path, matcher)
        gallery = cls(stored.matcher, **stored.settings)
        gallery._add(stored.templates, stored.palms)
        return gallery

    def _encode(self, rois: Any) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(self.matcher, FusedMatcher):
            cubes = {light: as_rois(stack) for light, stack in self.matcher.select(rois).items()}
            return self.matcher.transform(cubes), np.all([has_texture(s) for s in cubes.values()], axis=0)
        rois = as_rois(rois)
        return self.matcher.transform(rois), has_texture(rois)

    def _add(self, templates: np.ndarray, ids: list[str]) -> None:
        self._batches.append(templates)
        self._ids += ids
        self._forget_search()

    def _forget_search(self) -> None:
        self._index: Index | None = None
        self._threshold = self._fixed_threshold

    def _templates(self) -> np.ndarray:
        if not self._ids:
            raise ProtocolError("the gallery is empty: enrol some palms first")
        if len(self._batches) > 1:
            self._batches = [np.concatenate(self._batches)]
        return self._batches[0]

    def _rank(self, probes: np.ndarray, k: int) -> pd.DataFrame:
        if self._index is None:
            self._index = self.matcher.index(self._templates())
        # The nearest k palms are among these templates, even if the fullest palms come first.
        needed = 1 + sum(count for _, count in Counter(self._ids).most_common(k - 1)) if k > 1 else 1
        rows, distances = self._index.nearest(probes, min(needed, len(self)))
        table = pd.DataFrame(
            {
                "probe": np.repeat(np.arange(len(rows)), rows.shape[1]),
                "rank": 1,
                "palm": [self._ids[row] for row in rows.flat],
                "distance": distances.ravel(),
            }
        )
        if k == 1:
            return table
        table = table.drop_duplicates(["probe", "palm"])
        table["rank"] += table.groupby("probe").cumcount()
        return table[table["rank"] <= k].reset_index(drop=True)


def _as_ids(palms: Iterable[str]) -> list[str]:
    ids = list(palms) if isinstance(palms, Iterable) else [palms]
    if strange := [name for name in ids if not isinstance(name, str)]:
        raise InputError(f"palm IDs are text, so that 007 stays 007; {strange[0]!r} is not")
    return list(map(str, ids))
