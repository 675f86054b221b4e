"""Error rates in a reader's words: a brief table, a methods paragraph, and a warning of wrong labels."""

from collections.abc import Iterable

import pandas as pd

from ..datasets.audit import names_of
from ..datasets.samples import name_some
from ..evaluation import Comparisons
from ..lights import UNKNOWN
from .study import Study

_METHODS = {
    "pca": "eigenpalms (@lu2003eigenpalms)",
    "2dpca-rows": "2DPCA (@yang2004twodimensional)",
    "2dpca": "(2D)²PCA (@zhang2005twodirectional)",
    "palmcode": "PalmCode (@zhang2003online)",
    "compcode": "CompCode (@kong2004competitive)",
    "ordinal": "Ordinal Code (@sun2005ordinal)",
    "rloc": "RLOC (@jia2008robust)",
    "bocv": "BOCV (@guo2009bocv)",
    "elastic": "palmlib's untrained elastic matcher, which aligns each pair's line features",
}


def brief(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table from `summarize` as a paper would print it."""

    def cells(row: pd.Series) -> dict[str, str]:
        fnmr = f"{row.fnmr:.3f} ({row.false_non_matches}/{row.genuine_pairs})"
        return {
            "Matcher": row.matcher,
            "Light": row.light,
            "EER % [95% interval]": f"{row.eer:.3f} [{row.eer_low:.3f}, {row.eer_high:.3f}]",
            f"FNMR % at FMR {row.at_fmr:g}%": fnmr if row.fnmr >= 0 else "too few pairs",
            "Rank 1 %": f"{row.rank1:.2f} ({row.probes - row.rank1_errors}/{row.probes})",
            "d′": f"{row.d_prime:.2f}",
            "Impostor pairs": str(row.impostor_pairs),
            "Not acquired": str(row.failures_to_acquire),
        }

    printed = table.apply(cells, axis=1, result_type="expand")
    return printed.drop(columns="Light") if (table["light"] == UNKNOWN).all() else printed


def matchers_method(names: Iterable[str]) -> str:
    """Return a sentence that names the matchers, with their references."""
    described = (f"{_METHODS[name]} as '{name}'" if name in _METHODS else f"'{name}'" for name in names)
    return f"Matching used, with default settings: {'; '.join(described)}."


def report_rates(study: Study, table: pd.DataFrame, results: dict[tuple[str, str], Comparisons]) -> None:
    """Add a table from `summarize` to a study, with its method and any labels that look wrong."""
    name = study.record["name"]
    caption = "Error rates in per cent, with counts, and 95% intervals by resampling palms."
    study.table(name, table.drop(columns="source"), shown=brief(table), caption=caption)
    study.method(matchers_method(table["matcher"].unique()))
    (matcher, _), best = min(results.items(), key=lambda item: (item[1].roc.eer, -item[1].d_prime))
    study.method(
        f"In the protocol, {best.protocol.description}. The equal error rate (EER) is where the linearly "
        "interpolated ROC curve crosses FMR = FNMR. The 95% intervals come from resampling palms."
    )
    # Subspace matchers confuse palms too often for that to cast doubt on a label.
    if "pca" not in matcher and len(suspects := best.suspects()):
        pairs = [f"{row.palm} and {row.other_palm}" for row in suspects.itertuples()]
        study.note(
            f"Check the labels. To '{matcher}', {len(pairs)} pair(s) of palm IDs have images more alike than "
            f"most of one palm's are: {name_some(pairs)}. One palm under two IDs, or a mislabelled image, "
            f"raises every error rate here. The table {name}_suspects lists them."
        )
        caption = "Palm IDs that may be one palm, how many pairs of images suggest it, and the closest."
        study.table(f"{name}_suspects", with_names(suspects, best), caption=caption)


def with_names(pairs: pd.DataFrame, result: Comparisons) -> pd.DataFrame:
    """Return a table of pairs with its images' names in place of their positions."""
    return pairs.assign(**{side: names_of(result.rows.iloc[pairs[side]]) for side in ("probe", "gallery")})
