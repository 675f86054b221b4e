"""What the vein-quality notebooks share: images that the model has not seen, and statistics over palms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..datasets import Dataset
from ..errors import ProtocolError
from ..quality.indices import INDICES, quality_indices
from ..quality.model import QualityModel
from .resampling import CONFIDENCE, mean_interval, resample_palms

_MAX_IMAGES = 250
_FEW_PALMS = 10


@dataclass(frozen=True)
class VeinSample:
    """Vein ROIs, shape (N, 128, 128), each one's palm, the model that scores them, and a count left out."""

    rois: np.ndarray
    palms: np.ndarray
    light: str
    model: QualityModel
    flat: int

    def __repr__(self) -> str:
        palms = len(set(self.palms))
        remarks = ["the second half of the set", f"light {self.light}"]
        remarks += [f"{self.flat} flat image(s) left out"] if self.flat else []
        remarks += ["too few palms to trust the intervals"] if palms < _FEW_PALMS else []
        model = self.model.description or f"{self.model.images} ROIs"
        return f"{len(self.rois)} ROIs of {palms} palms ({', '.join(remarks)}), scored by a model of {model}"

    def score(self, alter: Callable[[np.ndarray], np.ndarray] = np.asarray) -> pd.DataFrame:
        """Return the four indices of ``alter(roi)`` for each ROI, and its ``palm``."""
        scores = quality_indices([alter(roi) for roi in self.rois], model=self.model)
        return scores.assign(palm=self.palms)


def held_out(dataset: Dataset, model_file: str = "") -> VeinSample:
    """Return up to 250 vein ROIs from the second half of the palms, spread evenly over those palms.

    The shipped model, which is used unless `model_file` names another, has seen a first half only.
    """
    light = dataset.vein_light
    veins = dataset.select(lights=[light])
    if len(veins.palms) < 4:
        raise ProtocolError(f"intervals need at least 4 palms, but {dataset.name} has {len(veins.palms)}")
    rows = veins.half(2).rows(light)
    rows = rows.loc[
        rows.groupby("palm").cumcount().sort_values(kind="stable").index[:_MAX_IMAGES].sort_values()
    ]
    model = QualityModel.load(model_file) if model_file else QualityModel.default()
    rois = veins.read(rows)
    # A flat image is no unspoilt original: it would make a gate's threshold infinite.
    kept = np.isfinite(quality_indices(rois, model=model)["q"].to_numpy())
    if not kept.any():
        raise ProtocolError(f"the {light} images in the second half of {dataset.name} are all flat")
    return VeinSample(rois[kept], rows["palm"].to_numpy()[kept], light, model, int((~kept).sum()))


def median_interval(values: Sequence[float], palms: Sequence[str]) -> tuple[float, float, float]:
    """Return the lower median of `values`, which may be infinite, and its 95% interval over `palms`."""
    order = np.argsort(np.asarray(values))
    ordered = np.asarray(values, float)[order]
    index, names = pd.factorize(np.asarray(palms)[order], sort=True)
    weights = resample_palms(len(names), 1000)[:, index].cumsum(axis=1)
    medians = ordered[(2 * weights >= weights[:, -1:]).argmax(axis=1)]
    low, high = np.quantile(medians, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], method="nearest")
    return float(ordered[(len(ordered) - 1) // 2]), float(low), float(high)


def medians(scores: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Return each index's ``median`` with its interval ``low`` to ``high``, for each group of `scores`."""
    return _summarize(scores, by, "median", median_interval)


def percentages(flags: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Return how often each index's column is true, in ``percent``, with its interval, for each group."""
    return _summarize(flags, by, "percent", lambda values, palms: mean_interval(100.0 * values, palms))


def _summarize(
    scores: pd.DataFrame, by: Sequence[str], name: str, estimate: Callable[..., tuple[float, float, float]]
) -> pd.DataFrame:
    rows = [
        (*key, index, *estimate(group[index], group["palm"]))
        for key, group in scores.groupby(list(by), sort=False)
        for index in INDICES
    ]
    return pd.DataFrame(rows, columns=[*by, "measure", name, "low", "high"])
