"""Measure the figures in docs/utility.md: discard ratios, acceptance of real ROIs and rejection of junk.

    python benchmarks/utility_accuracy.py [clean] [spoilt] [accepted] [junk] [--model FILE]

The real sets are read from $PALM_DATA. --model takes a file from train_utility.py --leave-out.
"""

import argparse
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import skimage.data

import palmlib as pl
from palmlib.evaluation.discard import error_versus_discard, genuine_pairs
from palmlib.evaluation.spoiling import HELD_OUT, TRAINED, spoil_some
from palmlib.images import as_grey, find_pictures
from palmlib.quality import causes, quality_indices, utility_scores
from palmlib.quality.challenges import JUNK, junk
from palmlib.quality.utility_model import UTILITY_MODEL, UtilityModel
from palmlib.simulation.distortions import distort

DATA = Path(os.environ.get("PALM_DATA", "~/palm-data")).expanduser()
# Photographs that ship with scikit-image.
TRAINED_SCENES = ("astronaut", "brick", "camera", "coins", "grass", "page", "rocket")
HELD_OUT_SCENES = ("chelsea", "coffee", "gravel", "text")


@cache
def photograph(name):
    return as_grey(getattr(skimage.data, name)())


def scene(name, rng):
    """Return a random square of a photograph as an ROI."""
    picture = photograph(name)
    side = rng.integers(128, min(picture.shape))
    top, left = (rng.integers(length - side) for length in picture.shape)
    return cv2.resize(picture[top : top + side, left : left + side], (128, 128), interpolation=cv2.INTER_AREA)


@cache
def load(name):
    return pl.load(DATA / name)


def ratios(rows, rois, scores):
    """Return each score's discard ratio under CompCode, with its interval, as text."""
    pairs = genuine_pairs(rows, rois, pl.make_matcher("compcode"))
    table = error_versus_discard(pairs, pd.DataFrame(scores)).ratios
    return {row.Index: f"{row.ratio:.2f} ({row.low:.2f}-{row.high:.2f})" for row in table.itertuples()}


def clean(model):
    bands = [("polyu-ms", light) for light in ("red", "green", "blue")]
    for name, light in [("polyu-nir", None), ("tongji", None), *bands]:
        for part, data in {"second half": load(name).half(2), "whole": load(name)}.items():
            rois = data.rois(light)
            scores = {"utility": utility_scores(rois, model=model)["utility"]}
            if part == "second half":
                scores["q"] = -quality_indices(rois)["q"]
            yield {"set": name, "light": light or "", "palms": part} | ratios(data.rows(light), rois, scores)


def spoilt(model):
    groups = {"trained": TRAINED, "held out": HELD_OUT} | {kind: [kind] for kind in HELD_OUT}
    for name in ("polyu-nir", "tongji"):
        data = load(name).half(2)
        sound = data.rois()
        sound_utility = utility_scores(sound, model=model)["utility"].to_numpy()
        for group, kinds in groups.items():
            (rois, faults), utility = spoil_some(sound, kinds), sound_utility.copy()
            utility[faults.index] = utility_scores(rois[faults.index], model=model)["utility"]
            yield {"set": name, "faults": group} | ratios(data.rows(), rois, {"utility": utility})


def cropped(name, count=150):
    """Return our own ROIs of up to `count` frames, spread over a set."""
    files, rois = find_pictures(DATA / name), []
    for number in np.unique(np.linspace(0, len(files) - 1, count, dtype=int)):
        with suppress(pl.RoiError):
            rois.append(pl.extract_roi(DATA / name / files[number]))
    return rois


def gate(name, rois, model):
    scores = utility_scores(rois, model=model)
    counts = causes(scores["reason"][~scores["accept"]]).value_counts().to_dict()
    return {"pictures": name, "accepted": scores["accept"].sum(), "of": len(rois), "rejected as": counts}


def accepted(model):
    sets = {name: load(name) for name in ("polyu-nir", "tongji", "polyu-ms", "polyu-bmp")}
    for name, data in (sets | {"simulated": pl.simulate(50, samples=1)}).items():
        for light in data.lights:
            yield gate(f"{name} {light}", data.rois(light), model)
    for name in ("polyu-nir-frames", "tongji-frames", "coep-frames"):
        yield gate(name, cropped(name), model)


def rejected(model):
    rng = np.random.default_rng(1)
    sets = [("polyu-nir", None), ("tongji", None), ("polyu-ms", "green")]
    halves = [(load(name).half(2), light) for name, light in sets]
    palms = np.vstack([data.read(data.rows(light).sample(200, random_state=1)) for data, light in halves])
    pictures = {kind: [junk(kind, rng) for _ in palms] for kind in JUNK}
    pictures["blown out"] = [distort(roi, "overexposure", rng.uniform(0.8, 1)) for roi in palms]
    pictures["black"] = [distort(roi, "underexposure", rng.uniform(0.9, 1), rng) for roi in palms]
    pictures["blurred"] = [distort(roi, "blur", rng.uniform(2 / 3, 1)) for roi in palms]
    pictures["blurred and noisy"] = [distort(roi, "noise", 0.05, rng) for roi in pictures["blurred"]]
    pictures["unseen photographs"] = [scene(rng.choice(HELD_OUT_SCENES), rng) for _ in palms]
    for kind, rois in pictures.items():
        yield gate(kind, rois, model)


def main():
    parts = {"clean": clean, "spoilt": spoilt, "accepted": accepted, "junk": rejected}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--model", type=Path, default=UTILITY_MODEL)
    arguments = parser.parse_args()
    model = UtilityModel.from_json(arguments.model.read_text())
    for part in arguments.parts:
        print(pd.DataFrame(parts[part](model)).to_string(index=False, na_rep=""), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
