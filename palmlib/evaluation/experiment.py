"""Run a matcher on a data set under a protocol."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from functools import partial

import numpy as np
import pandas as pd

from ..datasets import Dataset
from ..datasets.samples import CUBE, name_some
from ..errors import ProtocolError
from ..lights import leds_of, light_label
from ..matching import DEFAULT_MATCHER, Matcher, as_matcher, fuse
from ..matching.subspace import SubspaceMatcher
from ..parallel import blocks
from ..preprocessing import standardize
from .comparisons import Comparisons
from .protocols import Fold, Protocol, plan
from .tallying import Distances, run_protocol

MatcherLike = Matcher | str | None

_KEPT_DISTANCES = 200_000_000  # 0.8 GB of matrices may wait to be fused; beyond that they are computed again


def complete_cubes(data: Dataset, lights: Sequence[str]) -> list[pd.DataFrame]:
    """Return each light's rows of the cubes that have all of `lights`, in the same order."""
    tables = [data.rows(light) for light in lights]
    shared = tables[0][CUBE]
    for table in tables[1:]:
        shared = shared.merge(table[CUBE])
    if shared.empty:
        raise ProtocolError(f"no sample of {data.name} has all of the lights {', '.join(lights)}")
    return [shared.merge(table) for table in tables]


def measure(matcher: MatcherLike, rois: np.ndarray, fold: Fold, *, keep: bool = False) -> Distances:
    """Fit a copy of `matcher` on the fold's gallery, and return the distances between `rois` by position.

    With `keep`, the fold's whole matrix is computed now, so that using it again costs nothing.
    """
    fitted = deepcopy(as_matcher(matcher))
    prepare: Callable[[np.ndarray], np.ndarray] = (
        standardize if isinstance(fitted, SubspaceMatcher) else np.asarray
    )
    fitted.fit(prepare(rois[fold.gallery]))
    templates = np.concatenate([fitted.transform(prepare(rois[block])) for block in blocks(len(rois), 2048)])
    if not keep:
        return partial(_computed, fitted, templates)
    return partial(_looked_up, _computed(fitted, templates, fold.probes, fold.gallery), fold)


def _computed(matcher: Matcher, templates: np.ndarray, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    return matcher.distances(templates[probes], templates[gallery])


def _looked_up(matrix: np.ndarray, fold: Fold, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    return matrix[fold.probes.searchsorted(probes)].take(fold.gallery.searchsorted(gallery), axis=1)


def fused(measures: Sequence[Distances], probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """Return the distances of several lights, fused."""
    return fuse([distances(probes, gallery) for distances in measures])


def can_keep(protocol: Protocol, lights: int) -> bool:
    """Tell whether the protocol's matrices for so many lights fit in memory together."""
    return lights * sum(len(fold.probes) * len(fold.gallery) for fold in protocol.folds) <= _KEPT_DISTANCES


def _run_fused(rows: pd.DataFrame, protocol: Protocol, measures: list[list[Distances]]) -> Comparisons:
    """Run the protocol on the lights' `measures`, each a list over the folds."""
    return run_protocol(rows, protocol, [partial(fused, lights) for lights in zip(*measures, strict=True)])


def _measure_folds(
    data: Dataset, matcher: MatcherLike, rows: pd.DataFrame, protocol: Protocol, keep: bool = False
) -> list[Distances]:
    rois = data.read(rows)
    return [measure(matcher, rois, fold, keep=keep) for fold in protocol.folds]


def _distinct(data: Dataset) -> Dataset:
    if len(copies := data.duplicates()):
        names = [f"{row.image} (same as {row.copy_of})" for row in copies.itertuples()]
        warnings.warn(f"left out {len(copies)} duplicate picture(s): {name_some(names)}", stacklevel=3)
    return data.without_duplicates()


def compare(
    data: Dataset,
    matcher: MatcherLike = None,
    light: str | Sequence[str] | None = None,
    *,
    protocol: str | None = None,
) -> Comparisons:
    """Compare the pairs of a protocol under one light, or under several lights fused.

    Parameters
    ----------
    matcher
        A matcher or its name; the default matcher if None.
    light
        All of the set's lights, fused, if None.
    protocol
        One of `PROTOCOLS`: "sessions" if None, or "all-pairs" for a set with one session.
    """
    lights = data.lights if light is None else [light] if isinstance(light, str) else list(light)
    data = _distinct(data.select(lights=lights))
    tables = complete_cubes(data, data.lights)
    planned = plan(tables[0], protocol)
    measures = [_measure_folds(data, matcher, rows, planned) for rows in tables]
    return (
        _run_fused(tables[0], planned, measures)
        if len(tables) > 1
        else run_protocol(tables[0], planned, measures[0])
    )


def compare_lights(
    data: Dataset, matcher: MatcherLike, protocol: str | None = None
) -> Iterator[tuple[str, Comparisons]]:
    """Yield each light with its comparisons, then the photographed lights fused, named as in "red+nir"."""
    tables = {light: data.rows(light) for light in data.lights}
    fusing = [light for light, rows in tables.items() if not rows["mixed"].any()]
    reusable = len(fusing) > 1 and all(
        tables[light][CUBE].equals(tables[fusing[0]][CUBE]) for light in fusing
    )
    kept = []
    for light, rows in tables.items():
        planned = plan(rows, protocol)
        keep = reusable and light in fusing
        measures = _measure_folds(data, matcher, rows, planned, keep and can_keep(planned, len(fusing)))
        kept += [measures] if keep else []
        yield light, run_protocol(rows, planned, measures)
    if reusable:
        yield "+".join(fusing), _run_fused(tables[fusing[0]], plan(tables[fusing[0]], protocol), kept)
    elif len(fusing) > 1:
        try:
            yield "+".join(fusing), compare(data, matcher, fusing, protocol=protocol)
        except ProtocolError as lack:
            warnings.warn(f"the lights are not fused, as {lack}", stacklevel=2)


def matcher_name(matcher: MatcherLike) -> str:
    """Return the name under which a matcher appears in tables."""
    if isinstance(matcher, Matcher):
        return type(matcher).__name__
    return (matcher or DEFAULT_MATCHER).lower()


def compare_all(
    data: Dataset, matchers: Iterable[MatcherLike], protocol: str | None = None
) -> dict[tuple[str, str], Comparisons]:
    """Return the comparisons of each matcher under each light, by (matcher, light)."""
    matchers = list(matchers)
    names = pd.Series([matcher_name(matcher) for matcher in matchers])
    names = names.mask(names.duplicated(keep=False), names + " " + (names.index + 1).astype(str))
    built = [as_matcher(matcher) for matcher in matchers]  # a misspelt name fails before any work
    return {
        (name, light): result
        for name, matcher in zip(names, built, strict=True)
        for light, result in compare_lights(data, matcher, protocol)
    }


def summarize(
    data: Dataset, results: dict[tuple[str, str], Comparisons], *, fmr: float = 1e-4, seed: int = 0
) -> pd.DataFrame:
    """Return a row of `Comparisons.summary` for each matcher and light, with the failures to acquire."""
    rows = []
    for (matcher, light), result in results.items():
        mixed = result.rows["mixed"].any()
        needed = leds_of(light) if mixed else [light, *light.split("+")]
        failed = data.failures[data.failures["light"].isin(needed)].drop_duplicates(CUBE)
        head = {"matcher": matcher, "light": light_label(light, mixed), "protocol": result.protocol.name}
        rows.append(head | result.summary(fmr=fmr, seed=seed) | {"failures_to_acquire": len(failed)})
    return pd.DataFrame(rows).assign(source=data.source)


def evaluate(
    data: Dataset,
    matcher: MatcherLike | Iterable[MatcherLike] = None,
    lights: Iterable[str] | None = None,
    *,
    protocol: str | None = None,
    fmr: float = 1e-4,
    seed: int = 0,
) -> pd.DataFrame:
    """Measure one matcher or several under each light, and under the lights fused.

    Duplicate pictures are left out, with a warning that names them.

    Returns
    -------
    DataFrame
        A row for each matcher and light: the EER, the FNMR at `fmr` (a fraction) and rank-1 accuracy, all
        in per cent, with 95% intervals and counts, and d′.
    """
    data = _distinct(data.select(lights=lights))
    matchers = [matcher] if matcher is None or isinstance(matcher, str | Matcher) else matcher
    return summarize(data, compare_all(data, matchers, protocol), fmr=fmr, seed=seed)
