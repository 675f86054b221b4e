"""The illumination paper's experiment: (2D)²PCA's accuracy under each light, for each Cu."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..datasets import Dataset
from ..errors import InputError
from ..preprocessing.standardizing import standard_scaling
from .neighbours import decide
from .protocols import Fold, plan
from .resampling import paired_differences, ratio_replicates, resample_palms, share_interval

CU_VALUES = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)


@dataclass(frozen=True)
class Sweep:
    """Every decision of the experiment, counted for each palm.

    Attributes
    ----------
    correct : dict of light to array, shape (palms, Cu values)
    total : dict of light to array, shape (palms,)
    mixed : dict of light to bool
    protocol : str
        How the images were split, in words.
    """

    cu_values: np.ndarray
    correct: dict[str, np.ndarray]
    total: dict[str, np.ndarray]
    mixed: dict[str, bool]
    protocol: str

    def curves(self) -> pd.DataFrame:
        """Return the accuracy in per cent, a row for each Cu and a column for each light."""
        accuracy = {
            light: 100 * hits.sum(axis=0) / self.total[light].sum() for light, hits in self.correct.items()
        }
        return pd.DataFrame(accuracy, index=pd.Index(self.cu_values, name="cu"))

    def table(self, *, seed: int = 0) -> pd.DataFrame:
        """Return Table 1: each light at its best Cu, with a 95% interval by resampling palms."""
        replicates = self._replicates(seed)
        rows = []
        for light, hits in self.correct.items():
            best = hits.sum(axis=0).argmax()
            correct, total = int(hits[:, best].sum()), int(self.total[light].sum())
            low, high = share_interval(replicates[light], correct, total)
            image = "mixed" if self.mixed[light] else "photographed"
            rows.append(
                (light, image, 100 * correct / total, low, high, correct, total, self.cu_values[best])
            )
        return pd.DataFrame(
            rows, columns=["light", "image", "accuracy", "low", "high", "correct", "total", "cu"]
        )

    def against(self, reference: str, *, chosen_by_result: bool = False, seed: int = 0) -> pd.DataFrame:
        """Return each light's accuracy minus the reference's, in points, with `paired_differences`' tests."""
        accuracy = self.curves().max().to_dict()
        tests = paired_differences(
            accuracy, self._replicates(seed), reference, chosen_by_result=chosen_by_result
        )
        return tests.rename_axis("light").reset_index()

    def held_out(self) -> pd.DataFrame:
        """Return each light's accuracy when each half of the palms is scored at the other half's best Cu."""
        rows = []
        for light, hits in self.correct.items():
            first, second = (half.sum(axis=0) for half in np.array_split(hits, 2))
            correct, total = (
                int(first[second.argmax()] + second[first.argmax()]),
                int(self.total[light].sum()),
            )
            optimism = 100 * (hits.sum(axis=0).max() - correct) / total
            chosen = self.cu_values[[first.argmax(), second.argmax()]]
            rows.append((light, 100 * correct / total, optimism, correct, total, *chosen))
        columns = ["light", "accuracy", "optimism", "correct", "total", "cu_first_half", "cu_second_half"]
        return pd.DataFrame(rows, columns=columns)

    def _replicates(self, seed: int) -> dict[str, np.ndarray]:
        draws = resample_palms(len(next(iter(self.total.values()))), 10_000, seed)
        return {
            light: 100 * ratio_replicates(hits[:, hits.sum(axis=0).argmax()], self.total[light], draws)
            for light, hits in self.correct.items()
        }


def sweep_cu(
    data: Dataset, lights: Iterable[str] | None = None, cu_values: Sequence[float] = CU_VALUES
) -> Sweep:
    """Run the paper's two folds for each light and Cu: standardise, project, take the nearest neighbour."""
    if not len(cu_values):
        raise InputError("the sweep needs at least one value of Cu")
    energies = np.unique(np.asarray(cu_values, float))
    palms = pd.Index(data.palms)
    correct, total, mixed = {}, {}, {}
    for light in data.lights if lights is None else lights:
        rows = data.rows(light)
        protocol = plan(rows, "paper")
        rois, palm = data.rois(light), palms.get_indexer(rows["palm"])
        scaling = standard_scaling(rois)
        correct[light], total[light] = np.zeros((len(palms), len(energies)), int), np.zeros(len(palms), int)
        for gallery, probes in protocol.folds:
            probes = probes[np.isin(palm[probes], palm[gallery])]
            decisions = decide(rois, scaling, palm, Fold(gallery, probes), energies)
            np.add.at(correct[light], palm[probes], decisions.astype(int))
            np.add.at(total[light], palm[probes], 1)
        mixed[light] = bool(rows["mixed"].any())
        del rois  # before the next light is read
    return Sweep(energies, correct, total, mixed, protocol.description)
