"""The sample table: turn labels as users write them into one tidy row an image."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from ..errors import DataError
from ..lights import UNKNOWN, light_name, ordered

CUBE = ["palm", "session", "sample"]
"""The columns that name one placing of a hand, whose images differ only in their light."""

KEY = [*CUBE, "light"]

_HANDS = {"left": "l", "right": "r"}


def natural_key(text: str) -> list[tuple[str, int]]:
    """Return a sort key by which "2" comes before "10"."""
    return [(word, int(number or -1)) for word, number in re.findall(r"(\D*)(\d*)", text.lower())]


def name_some(names: list[str], limit: int = 3) -> str:
    """Return the first few names and how many more there are, for a message."""
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def tidy_samples(labels: pd.DataFrame) -> pd.DataFrame:
    """Return the sorted sample table for `labels`, which needs only a ``palm`` column.

    A missing session is 1, missing samples are numbered in the order given, and a ``hand`` column
    becomes part of the palm's ID. Other columns are kept.
    """
    table = labels.reset_index(drop=True)
    table["palm"] = table["palm"].astype(str)
    if "hand" in table:
        table["palm"] += "_" + _each(table.pop("hand"), _hand_letter)
    table["light"] = _each(table["light"], light_name) if "light" in table else UNKNOWN
    table["session"] = _session_numbers(table["session"]) if "session" in table else 1
    if "sample" not in table:
        table["registered"] = table.get("registered", True) & _has_even_lights(table)
    table["sample"] = _sample_numbers(table)
    defaults = {"mixed": False, "registered": True, "path": ""}
    table = table.assign(**{column: value for column, value in defaults.items() if column not in table})
    order = np.lexsort(
        (
            table["sample"],
            table["session"],
            _ranks(table["palm"], lambda palms: sorted(palms, key=lambda palm: (natural_key(palm), palm))),
            _ranks(table["light"], ordered),
        )
    )
    first = [*KEY, *defaults]
    table = table.iloc[order][first + [column for column in table if column not in first]]
    _refuse_repeated_labels(table)
    return table.reset_index(drop=True)


def refuse_respelt_palms(palms: pd.Series) -> None:
    """Refuse typed IDs that differ only in letter case: counted as two palms, they would spoil the rates."""
    spellings: dict[str, str] = {}
    for palm in palms.unique():
        if (other := spellings.setdefault(palm.casefold(), palm)) != palm:
            raise DataError(
                f"the palm IDs '{other}' and '{palm}' differ only in letter case. "
                "Spell them alike if they are one palm, or rename one if they are two"
            )


def _each(column: pd.Series, convert: Callable[[str], object]) -> pd.Series:
    """Convert each distinct label once."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return pd.Series([convert(str(label)) for label in distinct]).take(codes).set_axis(column.index)


def _ranks(column: pd.Series, sort: Callable[[list[str]], list[str]]) -> pd.Series:
    ranks = {label: rank for rank, label in enumerate(sort([str(x) for x in column.unique()]), start=1)}
    return _each(column, ranks.__getitem__)


def _hand_letter(label: str) -> str:
    hand = label.strip().lower()
    return _HANDS.get(hand, hand)


def _numbers(column: pd.Series) -> pd.Series | None:
    """Return the number in labels such as "02", "S2" or "(2)", if nothing else tells them apart."""
    found = {str(x): re.fullmatch(r"(\D*)(\d{1,9})(?:[.,]0+)?(\D*)", str(x)) for x in column.unique()}
    parts = {label: match for label, match in found.items() if match}
    wordings = {re.sub(r"[\W_]", "", match[1] + match[3]).lower() for match in parts.values()}
    if len(parts) < len(found) or len(wordings) > 1:
        return None
    return _each(column, lambda label: int(parts[label][2]))


def _session_numbers(column: pd.Series) -> pd.Series:
    if (numbers := _numbers(column)) is not None:
        return numbers
    labels = _each(column, lambda label: label.strip().lower())
    distinct = pd.Series(labels.unique())
    if not distinct.str.contains(r"\d+\D+\d+").all():
        return pd.Series(pd.factorize(labels)[0] + 1)
    year_first = distinct.str.match(r"\d{4}\D")
    month_first, day_first = (
        pd.to_datetime(distinct, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)
        for dayfirst in (False, True)
    )
    if month_first.isna().any():
        return _ranks(labels, lambda names: sorted(names, key=natural_key))
    order = month_first.rank(method="dense")
    if not order.equals(day_first.mask(year_first, month_first).rank(method="dense")):
        raise DataError(
            f"the order of the sessions {name_some(list(distinct))} depends on whether the day or the month "
            "comes first. Write them as 2024-12-31, or number them 1, 2, ..."
        )
    return labels.map(dict(zip(distinct, order.astype(int), strict=True)))


def _has_even_lights(table: pd.DataFrame) -> pd.Series:
    """Tell where every light has as many images. Elsewhere their order cannot say which form a cube."""
    counts = table.groupby(["palm", "session", "light"])["light"].transform("size")
    return counts.groupby([table["palm"], table["session"]]).transform("nunique") == 1


def _sample_numbers(table: pd.DataFrame) -> pd.Series:
    if "sample" not in table:
        return table.groupby(["palm", "session", "light"]).cumcount() + 1
    if (numbers := _numbers(table["sample"])) is not None:
        return numbers
    # Ranked across lights, so that a missing band does not shift its neighbours into the wrong cube.
    ranks = _ranks(table["sample"], lambda names: sorted(names, key=natural_key))
    return ranks.groupby([table["palm"], table["session"]]).rank(method="dense").astype(int)


def _refuse_repeated_labels(table: pd.DataFrame) -> None:
    repeated = table[table.duplicated(KEY, keep=False)]
    if len(repeated):
        first, second = repeated.iloc[0], repeated.iloc[1]
        files = f"{first['path']} and {second['path']}" if first["path"] else "two images"
        raise DataError(
            f"{files} are both palm '{first['palm']}', session {first['session']}, sample {first['sample']} "
            f"under {first['light']} light. Load one copy of the data, or label what tells them apart"
        )
