"""The explorer's four panels. Slow work is done once, when a panel is made."""

from functools import lru_cache

import ipywidgets
import numpy as np
import pandas as pd

from ..datasets import Dataset
from ..datasets.audit import names_of
from ..evaluation import compare
from ..lights import light_label
from ..matching import CompCode, ElasticMatcher, Matcher, TextureCode, TwoDirectionalPCA, as_matcher
from ..preprocessing import standardize
from ..quality import assess
from ..simulation.distortions import DISTORTIONS, distort
from ..simulation.tilt import MAX_TILT, tilt
from .display import panel, picture, sentence, side_by_side

_TRAINING_ROIS = 1500  # the size of the paper's gallery


def _palm_menu(data: Dataset) -> ipywidgets.Dropdown:
    return ipywidgets.Dropdown(options=data.palms, description="Palm")


def _source(data: Dataset) -> str:
    return f"{data.source.capitalize()} data."


def browse(data: Dataset) -> ipywidgets.VBox:
    """Show any placing of any palm under every light."""
    by_palm = data.samples.groupby("palm")
    most = int(data.samples.drop_duplicates(["palm", "session", "sample"])["palm"].value_counts().max())

    def render(palm: str, placing: int, stretch: bool) -> str:
        cubes = list(by_palm.get_group(palm).groupby(["session", "sample"]))
        if placing > len(cubes):
            return sentence(f"Palm {palm} was placed only {len(cubes)} time(s).")
        (session, sample), rows = cubes[placing - 1]
        titles = map(light_label, rows["light"], rows["mixed"], strict=True)
        pictures = (picture(*view, stretch=stretch) for view in zip(data.read(rows), titles, strict=True))
        caption = f"Palm {palm}, session {session}, sample {sample}. {_source(data)}"
        return side_by_side(pictures) + sentence(caption)

    return panel(
        "browse",
        render,
        palm=_palm_menu(data),
        placing=ipywidgets.IntSlider(1, min=1, max=most, description="Placing"),
        stretch=ipywidgets.Checkbox(True, description="Stretch the contrast"),
    )


def reconstruction(data: Dataset, light: str | None = None) -> ipywidgets.VBox:
    """Show what (2D)²PCA keeps of a palm as Cu moves."""
    data = data.select(lights=[light or data.locating_light])
    matcher = TwoDirectionalPCA(energy=1).fit(standardize(data.read(data.samples.head(_TRAINING_ROIS))))
    first = data.samples.drop_duplicates("palm")

    def render(palm: str, cu: float) -> str:
        roi = standardize(data.read(first[first["palm"] == palm]))[0]
        rows, columns = matcher.shape_at(cu)
        kept = matcher.reconstruct(matcher.transform(roi)[0, :rows, :columns])
        views = {"standardised ROI": roi, "reconstruction": kept, "what is lost": 128 + roi - kept}
        caption = (
            f"At Cu {cu:.2f} the template has {rows}×{columns} numbers, {rows * columns / roi.size:.1%} of "
            f"the ROI's. Light: {data.lights[0]}. {_source(data)}"
        )
        # One scale for all three, or the loss would look as strong as the palm.
        return side_by_side(picture(2 * view - 128, title) for title, view in views.items()) + sentence(
            caption
        )

    cu = ipywidgets.FloatSlider(0.8, min=0.3, max=1, step=0.01, description="Cu")
    return panel("reconstruction", render, palm=_palm_menu(data), cu=cu)


def spoil(data: Dataset, light: str | None = None) -> ipywidgets.VBox:
    """Tilt and distort a palm, and show its quality scores before and after."""
    data = data.select(lights=[light or data.vein_light])
    first = data.samples.drop_duplicates("palm")

    def render(palm: str, degrees: int, kind: str, level: float) -> str:
        roi = data.read(first[first["palm"] == palm])[0]
        views = {"as captured": roi, "spoilt": distort(tilt(roi, degrees), kind, level)}
        scores = assess(list(views.values())).set_axis(list(views))
        verdict = "accepted" if scores["accept"].iloc[1] else f"rejected, {scores['reason'].iloc[1]}"
        numbers = scores.select_dtypes("number").T.to_html(
            border=0, col_space=90, float_format="{:.2f}".format
        )
        table = f'<div style="text-align:right">{numbers}</div>'
        pictures = [picture(view, title) for title, view in views.items()]
        caption = f"Synthetic tilt {degrees}°, {kind} {level:.2f}: {verdict}. {_source(data)}"
        return side_by_side([*pictures, table]) + sentence(caption)

    return panel(
        "spoil",
        render,
        palm=_palm_menu(data),
        degrees=ipywidgets.IntSlider(0, min=0, max=MAX_TILT, description="Tilt (°)"),
        kind=ipywidgets.Dropdown(options=DISTORTIONS, description="Distortion"),
        level=ipywidgets.FloatSlider(0, min=0, max=1, step=0.05, description="Level"),
    )


def worst_errors(
    data: Dataset, matcher: Matcher | str | None = None, light: str | None = None, *, count: int = 20
) -> ipywidgets.VBox:
    """Show the `count` farthest genuine pairs and closest impostor pairs, with their aligned codes."""
    matcher = as_matcher(matcher)
    result = compare(data, matcher, light or data.locating_light)
    worst = dict(list(result.worst(count).groupby("kind")))
    rivals = {"genuine": "closest impostor", "impostor": "farthest genuine"}

    @lru_cache(2 * count)
    def render(kind: str, rank: int) -> str:
        pair, rival = worst[kind].iloc[rank - 1], worst[rivals[kind].split()[1]].iloc[0]
        rows = result.rows.iloc[[pair["probe"], pair["gallery"]]]
        caption = (
            f"{kind.capitalize()} pair {rank}: distance {pair['distance']:.3f}; the {rivals[kind]} pair "
            f"is at {rival['distance']:.3f}. {_source(data)}"
        )
        return _aligned_pair(matcher, rows, data.read(rows)) + sentence(caption)

    return panel(
        "errors",
        render,
        kind=ipywidgets.ToggleButtons(options=list(rivals), description="Pairs"),
        rank=ipywidgets.IntSlider(1, min=1, max=min(map(len, worst.values())), description="Worst"),
    )


def _aligned_pair(matcher: Matcher, rows: pd.DataFrame, rois: np.ndarray) -> str:
    """Return two ROIs over their codes. A matcher that has no code of its own is shown with CompCode's."""
    titles = [f"{role}: {name}" for role, name in zip(("probe", "enrolled"), names_of(rows), strict=True)]
    pictures = [picture(roi, title, stretch=True) for roi, title in zip(rois, titles, strict=True)]
    code = matcher if isinstance(matcher, TextureCode) else CompCode()
    if isinstance(matcher, ElasticMatcher):
        rois = np.stack([matcher.align(*rois), rois[1]])
        pictures.append(picture(rois[0], "probe, aligned", stretch=True))
    probe, enrolled = code.transform(rois)
    moved, fixed = code.picture(probe, code.best_shift(probe, enrolled)), code.picture(enrolled)
    codes = {
        "probe's code, aligned": moved,
        "enrolled code": fixed,
        "white where they differ": np.sign(abs(moved - fixed)),
    }
    return side_by_side(pictures) + side_by_side(picture(255 * view, title) for title, view in codes.items())
