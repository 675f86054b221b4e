"""The report that ``palmlib evaluate`` writes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..datasets import Dataset
from ..datasets.audit import names_of
from ..evaluation import Comparisons, compare_all, summarize
from ..plots import recognition
from .folder import RunFolder
from .study import Study

RATES_CAPTION = (
    "Error rates in per cent, with 95% intervals by resampling palms. FNMR is at the FMR shown, and is left "
    "out where there are too few impostor pairs to measure that."
)


def rates_method(result: Comparisons) -> str:
    """Return how the error rates were measured, for a methods paragraph."""
    return (
        f"In the protocol, {result.protocol.description}. The equal error rate (EER) is where the linearly "
        "interpolated ROC curve crosses FMR = FNMR. The 95% intervals come from resampling palms."
    )


def write_evaluation(
    data: Dataset,
    matchers: Sequence[str | None],
    out: str | os.PathLike[str],
    *,
    protocol: str | None,
    fmr: float,
    accepted_only: bool,
    loading: dict[str, Any],
) -> tuple[pd.DataFrame, Path]:
    """Evaluate the matchers under each light, write a run folder, and return the table and its page.

    `loading` is how `data` was opened, for ``run.json``.
    """
    parameters = loading | {
        "matchers": matchers,
        "protocol": protocol,
        "fmr": fmr,
        "accepted_only": accepted_only,
    }
    with RunFolder(out) as folder:
        study = Study("evaluation", folder.staging)
        data = study.use(data, accepted_only=accepted_only)
        results = compare_all(data, matchers, protocol)
        table = summarize(data, results, fmr=fmr)
        study.table("evaluation", table.drop(columns="source"), caption=RATES_CAPTION)
        for matcher in table["matcher"].unique():
            lights = {light: result for (name, light), result in results.items() if name == matcher}
            curves, distances = recognition.det_and_cmc(lights), recognition.distance_histograms(lights)
            study.figure(f"det_cmc_{matcher}", curves, caption=f"Errors of the matcher '{matcher}'.")
            study.figure(f"distances_{matcher}", distances, caption=f"Distances of the matcher '{matcher}'.")
        worst = pd.concat(_worst_pairs(*key, result) for key, result in results.items())
        study.table("worst_pairs", worst, caption="The worst pairs. Wrong labels and bad crops show up here.")
        study.method(rates_method(next(iter(results.values()))))
        study.verdict(_verdict(table))
        record = study.record | {"title": "Recognition accuracy", "parameters": parameters}
        return table, folder.publish([record], parameters)


def _worst_pairs(matcher: str, light: str, result: Comparisons) -> pd.DataFrame:
    pairs = result.worst(3)
    names = {side: names_of(result.rows.iloc[pairs[side]]) for side in ("probe", "gallery")}
    return pd.DataFrame(
        {"matcher": matcher, "light": light, "kind": pairs["kind"], **names, "distance": pairs["distance"]}
    )


def _verdict(table: pd.DataFrame) -> str:
    ranked = table.sort_values(["eer", "d_prime"], ascending=[True, False])
    best = ranked.iloc[0]
    light = "" if best["light"] == "unknown" else f" under {best['light']} light"
    text = (
        f"The matcher '{best['matcher']}'{light} has an EER of {best['eer']:.3f}% (95% interval "
        f"{best['eer_low']:.3f} to {best['eer_high']:.3f}) and identifies "
        f"{best['probes'] - best['rank1_errors']:,} of {best['probes']:,} probes."
    )
    if len(table) > 1:
        rivals = (ranked["eer_low"].iloc[1:] <= best["eer_high"]).sum()
        text += f" That is the best of {len(table)} rows; {rivals} other intervals overlap its own."
    if best["failures_to_acquire"]:
        text += f" These rates leave out {best['failures_to_acquire']} failure(s) to acquire."
    return text
