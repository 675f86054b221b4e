"""Rank lights, and sets of lights, by a matcher's errors on the same pairs."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from ..datasets import Dataset
from ..errors import ProtocolError
from ..geometry import ROI_SIZE
from ..parallel import blocks
from ..preprocessing import standardize
from .comparisons import Comparisons, paired_replicates
from .experiment import MatcherLike, can_keep, complete_cubes, fused, measure
from .protocols import Fold, plan
from .resampling import paired_differences
from .tallying import Distances, run_protocol

ENOUGH_ERRORS = 30
"""Doddington's rule: with 30 errors, a rate is known to about 30% at 90% confidence."""


class Condition(NamedTuple):
    """How recognition is made harder, alike for every light.

    Attributes
    ----------
    one_sample
        Enrol one sample of each palm.
    side
        The ROI is seen at this many pixels a side.
    noise
        The deviation of Gaussian noise added to those pixels, relative to the ROI's own deviation.
    """

    one_sample: bool = False
    side: int = ROI_SIZE
    noise: float = 0.0

    def apply(self, rois: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the ROIs as a camera would see them under this condition."""
        if self.side == ROI_SIZE and not self.noise:
            return rois
        result = np.empty(rois.shape, np.uint8)
        for block in blocks(len(rois), 64):
            for index, roi in enumerate(standardize(rois[block], deviation=20), start=block.start):
                seen = cv2.resize(roi, (self.side, self.side), interpolation=cv2.INTER_AREA)
                if self.noise:
                    seen += rng.standard_normal(seen.shape, np.float32) * np.float32(20 * self.noise)
                enlarged = cv2.resize(seen, roi.shape, interpolation=cv2.INTER_CUBIC)
                result[index] = enlarged.clip(0, 255).round()
        return result


@dataclass(frozen=True)
class Ranking:
    """One matcher's comparisons under each light, on the cubes that have every light."""

    results: dict[str, Comparisons]
    measures: dict[str, Distances]
    seed: int

    @cached_property
    def _replicates(self) -> dict[str, np.ndarray]:
        return paired_replicates(self.results, self.seed)

    def _row(self, light: str) -> dict[str, object]:
        result = self.results[light]
        low, high = result.eer_interval(self._replicates[light])
        return {
            "light": light,
            "image": "mixed" if result.rows["mixed"].any() else "photographed",
            "eer": 100 * result.roc.eer,
            "low": low,
            "high": high,
            "errors": round(result.roc.eer * result.roc.genuine),
            "genuine_pairs": result.roc.genuine,
            "d_prime": result.d_prime,
        }

    def table(self, reference: str = "white") -> pd.DataFrame:
        """Return each light's EER in per cent and its paired test against `reference`, best light first.

        ``errors`` counts the genuine pairs that fail at the EER. Without such a light, the best is the
        reference.
        """
        table = pd.DataFrame(map(self._row, self.results))
        table = table.sort_values(["eer", "d_prime"], ascending=[True, False], ignore_index=True)
        by_result = reference not in self.results
        reference = table["light"][0] if by_result else reference
        rates = dict(zip(table["light"], table["eer"], strict=True))
        tests = paired_differences(rates, self._replicates, reference, chosen_by_result=by_result)
        tests = tests[["difference", "joint_low", "joint_high", "p"]]
        return table.assign(reference=reference).join(tests, on="light")

    def best_sets(self, largest: int = 3) -> pd.DataFrame:
        """Return the best one, two, ... photographed lights, fused.

        Each set is chosen on the first half of the palms; its EER and interval are from the second half.
        """
        lights = [light for light, result in self.results.items() if not result.rows["mixed"].any()]
        some = self.results[lights[0]]
        palms = some.rows["palm"].unique()
        if len(palms) < 4:
            raise ProtocolError("choosing lights on some palms and scoring them on others needs four palms")
        in_first = some.rows["palm"].isin(palms[: len(palms) // 2]).to_numpy()

        def run(chosen: tuple[str, ...], half: np.ndarray) -> Comparisons:
            gallery, probes = (side[half[side]] for side in some.protocol.folds[0])
            fold = Fold(gallery, gallery if np.array_equal(gallery, probes) else probes)
            distances = partial(fused, [self.measures[light] for light in chosen])
            return run_protocol(some.rows, some.protocol._replace(folds=[fold]), [distances])

        rows = []
        for size in range(1, min(largest, len(lights)) + 1):
            tried = {chosen: run(chosen, in_first) for chosen in combinations(lights, size)}
            best = min(tried, key=lambda chosen: (tried[chosen].roc.eer, -tried[chosen].d_prime))
            held_out = run(best, ~in_first).summary(seed=self.seed)
            rows.append(
                {"count": size, "lights": " + ".join(best), "tried": len(tried)}
                | {"eer_when_chosen": 100 * tried[best].roc.eer}
                | {key: held_out[key] for key in ("eer", "eer_low", "eer_high", "genuine_pairs", "d_prime")}
            )
        return pd.DataFrame(rows)


def rank_lights(
    data: Dataset,
    matcher: MatcherLike = None,
    condition: Condition = Condition(),  # noqa: B008 - immutable
    *,
    seed: int = 0,
) -> Ranking:
    """Compare the same pairs under each of a set's lights."""
    if len(data.lights) < 2:
        raise ProtocolError(f"ranking lights needs at least two, but {data.name} has one")
    tables = dict(zip(data.lights, complete_cubes(data, data.lights), strict=True))
    protocol = plan(tables[data.lights[0]], "one-sample" if condition.one_sample else None)
    (fold,) = protocol.folds
    used = np.union1d(fold.gallery, fold.probes)
    tables = {light: rows.iloc[used].reset_index(drop=True) for light, rows in tables.items()}
    protocol = plan(tables[data.lights[0]], protocol.name)
    rng = np.random.default_rng(seed)
    measures = {
        light: measure(
            matcher,
            condition.apply(data.read(rows), rng),
            protocol.folds[0],
            keep=can_keep(protocol, len(tables)),
        )
        for light, rows in tables.items()
    }
    results = {light: run_protocol(rows, protocol, [measures[light]]) for light, rows in tables.items()}
    return Ranking(results, measures, seed)
