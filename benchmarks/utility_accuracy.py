"""Measure the figures in docs/utility.md: discard ratios, acceptance of real ROIs and rejection of junk.

    python benchmarks/utility_accuracy.py [clean] [spoilt] [accepted] [junk] [--model FILE]

The real sets are read from $PALM_DATA. --model takes a file from train_utility.py --leave-out.
"""

import argparse
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import palmlib as pl
from palmlib.evaluation.discard import error_versus_discard, genuine_pairs
from palmlib.quality import quality_indices, utility_scores
from palmlib.quality.challenges import FAULTS, HELD_OUT_FAULTS, JUNK, add_fault, junk
from palmlib.quality.utility_model import UTILITY_MODEL, UtilityModel
from palmlib.simulation.distortions import DISTORTIONS, distort

DATA = Path(os.environ.get("PALM_DATA", "~/palm-data")).expanduser()
TRAINED_FAULTS = tuple(kind for kind in (*DISTORTIONS, *FAULTS) if kind not in HELD_OUT_FAULTS)


@cache
def load(name):
    return pl.load(DATA / name)


def spoil(roi, kind, level, rng):
    return (distort if kind in DISTORTIONS else add_fault)(roi, kind, level, rng)


def ratios(rows, rois, scores, protocol=None):
    """Return each score's discard ratio under CompCode, with its interval, as text."""
    pairs = genuine_pairs(rows, rois, pl.make_matcher("compcode"), protocol=protocol)
    table = error_versus_discard(pairs, pd.DataFrame(scores)).ratios
    return {row.Index: f"{row.ratio:.2f} ({row.low:.2f}-{row.high:.2f})" for row in table.itertuples()}


def clean(model):
    sets = [("polyu-nir", "nir"), ("tongji", None)] + [
        ("polyu-ms", c) for c in ("red", "green", "blue", "nir")
    ]
    for name, light in sets:
        for part, data in {"second half": load(name).half(2), "whole": load(name)}.items():
            rows, rois = data.rows(light), data.rois(light)
            scores = {"utility": utility_scores(rois, model=model)["utility"]}
            label = {"set": name, "light": light or "", "palms": part}
            if name == "polyu-ms" or part == "whole":
                yield label | ratios(rows, rois, scores)
            else:
                yield label | ratios(rows, rois, scores | {"q": -quality_indices(rois)["q"]})
                yield label | {"palms": f"{part}, all pairs"} | ratios(rows, rois, scores, "all-pairs")


def spoilt(model):
    groups = {"trained": TRAINED_FAULTS, "held out": HELD_OUT_FAULTS} | {k: [k] for k in HELD_OUT_FAULTS}
    for name in ("polyu-nir", "tongji"):
        data = load(name).half(2)
        sound = data.rois()
        sound_utility = utility_scores(sound, model=model)["utility"].to_numpy()
        for group, kinds in groups.items():
            rng = np.random.default_rng(1)
            rois, utility = sound.copy(), sound_utility.copy()
            chosen = rng.choice(len(rois), len(rois) // 10, replace=False)
            rois[chosen] = [spoil(roi, rng.choice(kinds), rng.uniform(0.3, 1), rng) for roi in rois[chosen]]
            utility[chosen] = utility_scores(rois[chosen], model=model)["utility"]
            yield {"set": name, "faults": group} | ratios(data.rows(), rois, {"utility": utility})


def accepted(model):
    names = ("polyu-nir", "tongji", "polyu-ms", "polyu-bmp", "coep-frames", "tongji-frames")
    for name, data in {**{name: load(name) for name in names}, "simulated": pl.simulate(25)}.items():
        for light in data.lights:
            accept = utility_scores(data.rois(light), model=model)["accept"]
            yield {"set": name, "light": light, "accepted": accept.sum(), "of": len(accept)}


def rejected(model):
    rng = np.random.default_rng(1)
    sets = [("polyu-nir", None), ("tongji", None), ("polyu-ms", "green")]
    palms = np.vstack([rng.choice(load(name).half(2).rois(light), 200) for name, light in sets])
    pictures = {kind: [junk(kind, rng) for _ in palms] for kind in JUNK}
    pictures["blown out"] = [distort(roi, "overexposure", rng.uniform(0.8, 1)) for roi in palms]
    pictures["blurred, σ 4-6"] = [distort(roi, "blur", rng.uniform(2 / 3, 1)) for roi in palms]
    pictures["the same, with noise"] = [
        distort(roi, "noise", 0.05, rng) for roi in pictures["blurred, σ 4-6"]
    ]
    for kind, rois in pictures.items():
        yield {
            "junk": kind,
            "rejected": (~utility_scores(rois, model=model)["accept"]).sum(),
            "of": len(rois),
        }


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
