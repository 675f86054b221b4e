"""The report that ``palmlib evaluate`` writes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..datasets import Dataset
from ..evaluation import compare_all, summarize
from ..lights import UNKNOWN
from ..plots import recognition
from .folder import RunFolder
from .recognition import report_rates, with_names
from .study import Study


def write_evaluation(
    data: Dataset,
    matchers: Sequence[str | None],
    out: str | os.PathLike[str],
    *,
    protocol: str | None,
    fmr: float,
    accepted_only: bool,
    loading: dict[str, Any],
) -> tuple[pd.DataFrame, list[str], Path]:
    """Evaluate the matchers under each light, and write a run folder.

    `loading` is how `data` was opened, for ``run.json``. Returns the table, the verdict with any notes, and
    the page's path.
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
        report_rates(study, table, results)
        if len(data.lights) > 1:
            study.method("Lights were fused by their mean distance.")
            groups = {
                f"_{matcher}": {light: result for (name, light), result in results.items() if name == matcher}
                for matcher in table["matcher"].unique()
            }
        else:
            groups = {"": {matcher: result for (matcher, _), result in results.items()}}
        for suffix, group in groups.items():
            whose = f"'{suffix[1:]}' under each light" if suffix else "each matcher"
            study.figure(f"det_cmc{suffix}", recognition.det_and_cmc(group), caption=f"Errors of {whose}.")
            distances = recognition.distance_histograms(group)
            study.figure(f"distances{suffix}", distances, caption=f"Distances of {whose}.")
        ranked = table.sort_values(["eer", "d_prime"], ascending=[True, False])
        best = list(results.values())[ranked.index[0]]
        caption = f"The worst pairs of {_name(ranked.iloc[0])}. Wrong labels and bad crops show up here."
        study.table("worst_pairs", with_names(best.worst(10), best), caption=caption)
        study.verdict(_verdict(ranked))
        record = study.record | {"title": "Recognition accuracy", "parameters": parameters}
        remarks = study.record["verdicts"] + study.record.get("notes", [])
        return table, remarks, folder.publish([record], parameters)


def _name(row: pd.Series) -> str:
    return f"'{row['matcher']}'" + ("" if row["light"] == UNKNOWN else f" under {row['light']} light")


def _verdict(ranked: pd.DataFrame) -> str:
    best = ranked.iloc[0]
    figures = (
        f"{_name(best)} has an EER of {best['eer']:.3f}% (95% interval {best['eer_low']:.3f} to "
        f"{best['eer_high']:.3f}) and identifies {best['probes'] - best['rank1_errors']:,} of "
        f"{best['probes']:,} probes."
    )
    rivals = (ranked["eer_low"].iloc[1:] <= best["eer_high"]).sum()
    if len(ranked) == 1:
        text = f"The matcher {figures}"
    elif rivals:
        text = (
            f"No row is best beyond doubt: {rivals} of the other {len(ranked) - 1} have intervals that "
            f"overlap the lowest. There, {figures} The studies 'matchers' and 'best_light' of "
            "`palmlib reproduce` make sharper, paired tests on the same pairs."
        )
    else:
        text = f"The best of {len(ranked)} rows, with an interval below all others: {figures}"
    if best["failures_to_acquire"]:
        text += f" These rates leave out {best['failures_to_acquire']} failure(s) to acquire."
    return text
