"""Rebuild palmlib/quality/utility_model.json from the first half of the palms of two real sets.

    python benchmarks/train_utility.py ~/palm-data/polyu-nir ~/palm-data/tongji

The first set holds vein ROIs from a contact rig, the second contactless prints. The model keeps pooled
coefficients only.
"""

import argparse
import json
import warnings
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from utility_accuracy import TRAINED_SCENES, scene

import palmlib as pl
from palmlib.evaluation.discard import genuine_pairs
from palmlib.evaluation.spoiling import TRAINED, spoil
from palmlib.quality import REASONS
from palmlib.quality.challenges import JUNK, junk
from palmlib.quality.utility_features import FEATURES, measure, orientations
from palmlib.quality.utility_model import DAMAGE_FLOOR, FORMAT, INPUTS, UTILITY_MODEL, VERSION, UtilityModel
from palmlib.simulation.distortions import digitize, distort

CAUSES = {
    "too dark": ["underexposure"],
    "saturated": ["overexposure", "glare"],
    "covered": ["occlusion", "misplacement"],
    "unevenly lit": ["uneven light", "shadow"],
    "blurred": ["blur", "motion blur"],
    "noisy": ["noise", "impulse noise", "mottle"],
    "low contrast": ["low contrast"],
    "degraded": ["compression", "banding", "pixelation", "line noise", "posterisation"],
}
CLASSES = ["sound", *REASONS]
CLASS_OF = {kind: CLASSES.index(cause) for cause, kinds in CAUSES.items() for kind in kinds}
EVIDENT = 0.4  # the level from which a fault deserves its name
# Chosen on the first half of the vein set, where a fit to all the inputs does worse on held-out palms.
LINE_INPUTS = (
    "dark_lines2",
    "dark_lines3",
    "dark_share1",
    "dark_share2",
    "coherence2",
    "coherence4",
    "energy3",
)
CAMERAS = 8000  # pairs of pictures a set, each seen through another imagined camera
SPOILT_COPIES = 4
JUNK_DAMAGE = 0.2
# CompCode shrugs off much that hurts other matchers, so any spoiling costs this much at level 1.
SPOILING_COST = 0.04
# Keeps a measure that barely varies in training from being magnified.
LEAST_SPREAD = 0.02


class Source(NamedTuple):
    rois: np.ndarray
    pairs: np.ndarray  # (P, 2) positions of genuine pairs
    excess: np.ndarray  # each ROI's mean genuine distance, less the set's
    features: np.ndarray
    layouts: np.ndarray


def read_source(folder):
    data = pl.load(folder).half(1)
    rois = data.rois()
    pairs = genuine_pairs(data.rows(), rois, pl.make_matcher("compcode"))
    ends = pairs[["enrolled", "probe"]].to_numpy()
    mean = np.bincount(ends.ravel(), pairs["distance"].repeat(2)) / np.bincount(ends.ravel())
    return Source(rois, ends, mean - mean.mean(), *measure(rois))


def rephotograph(pair, rng):
    """Return two ROIs as another sound camera and cropping rule might have given them."""

    def sometimes(chance, low, high, otherwise=0.0):
        return rng.uniform(low, high) if rng.random() < chance else otherwise

    images = pair.astype(np.float32)
    if zoom := sometimes(0.4, 0.75, 1.3):
        warp = cv2.getRotationMatrix2D((63.5, 63.5), rng.uniform(-12, 12), zoom)
        warp[rng.integers(2)] *= rng.uniform(0.85, 1.1)
        flags = {"flags": cv2.INTER_CUBIC, "borderMode": cv2.BORDER_REFLECT}
        images = np.array([cv2.warpAffine(image, warp, (128, 128), **flags) for image in images])
    for sigma, gain in [
        (rng.uniform(0.6, 1.6), sometimes(0.45, -1, 0, sometimes(0.5, 0, 1.8))),  # softer or sharper
        (rng.uniform(6, 20), sometimes(0.3, -0.4, 1.5)),  # local contrast
    ]:
        images += gain * (images - [cv2.GaussianBlur(image, (0, 0), sigma) for image in images])
    if flattening := sometimes(0.3, 0.5, 1):  # a more even light
        shading = np.array([cv2.GaussianBlur(image, (0, 0), 14) for image in images])
        images -= flattening * (shading - shading.mean())
    if deepening := sometimes(0.3, 0.5, 4):  # a light in which the main lines stand out from smooth skin
        smooth = np.array([cv2.GaussianBlur(image, (0, 0), 1) for image in images])
        depth = [cv2.GaussianBlur(image, (0, 0), 3) for image in images] - smooth
        images -= deepening * (depth - depth.std()).clip(0)
    level, spread = images.mean(), images.std()
    new_level = sometimes(0.6, 55, 190, level)
    new_spread = min(2 ** sometimes(0.6, np.log2(0.7 * spread), 5.7, np.log2(spread)), new_level / 2.7)
    images = (images - level) * new_spread / spread + new_level
    y, x = np.indices((128, 128)) / 64 - 1
    if rng.random() < 0.4:
        images *= np.exp(
            rng.normal(0, 0.12) * x + rng.normal(0, 0.12) * y - rng.uniform(0, 0.25) * (x**2 + y**2)
        )
    images = digitize(images + rng.normal(0, sometimes(0.4, 0, 0.5 + new_spread / 14), images.shape))
    if compression := sometimes(0.25, 0.01, 0.1):
        images = np.array([distort(image, "compression", compression) for image in images])
    return images


class Trials(NamedTuple):
    sound: tuple[np.ndarray, np.ndarray]  # `measure` of N sound pictures
    spoilt: tuple[np.ndarray, np.ndarray]  # and of SPOILT_COPIES copies of each
    damage: np.ndarray  # what each copy adds to the genuine distance
    causes: np.ndarray  # its place in CLASSES, or -1 if it has no one evident fault


def with_faults(roi, rng):
    """Return a copy with one or two faults, the worse one's level, and its entry in `Trials.causes`."""
    levels = rng.uniform(0.1, 1, rng.choice([1, 1, 1, 2]))
    for level, kind in zip(levels, kinds := rng.choice(TRAINED, len(levels)), strict=True):
        roi = spoil(roi, kind, level, rng)
    if rng.random() < 0.3:  # the sensor's noise comes after a fault of the optics
        roi = distort(roi, "noise", rng.uniform(0.01, 0.07), rng)
    evident = kinds[levels > EVIDENT]
    return roi, levels.max(), CLASS_OF[evident[0]] if len(evident) == 1 else -1


def with_mark(roi, rng):
    """The same for a glint, a mole or some background in a corner, which look worse than they are."""
    centre = np.where(rng.random(2) < 0.65, rng.choice([0, 127], 2), rng.uniform(0, 127, 2))
    offsets = np.indices(roi.shape) - centre[:, None, None]
    distance = np.linalg.norm(offsets, rng.choice([1, 2, np.inf]), axis=0)
    share = 2 ** rng.uniform(-10, -3)
    mask = (distance <= np.quantile(distance, share)).astype(np.float32)
    mask = cv2.GaussianBlur(mask, (0, 0), 2 ** rng.uniform(-3, 1))
    grey = rng.choice([0, 255, rng.uniform(0, 255)])
    return digitize(roi + mask * (grey - roi.astype(float))), share, CLASS_OF["occlusion"]


def run_trials(source, rng, alter=with_faults, count=CAMERAS):
    matcher = pl.make_matcher("compcode")
    sound, spoilt, damage, causes = [], [], [], []
    for number, pair in enumerate(rng.permuted(rng.choice(source.pairs, count), axis=1)):
        roi, mate = rephotograph(source.rois[pair], rng) if number % 4 else source.rois[pair]
        copies, levels, blamed = zip(*(alter(roi, rng) for _ in range(SPOILT_COPIES)), strict=True)
        templates = matcher.transform(np.array([mate, roi, *copies]))
        distances = matcher.distances(templates[1:], templates[:1])[:, 0]
        damage += list((distances[1:] - distances[0]).clip(0, JUNK_DAMAGE) + SPOILING_COST * np.array(levels))
        sound.append(roi)
        spoilt += copies
        causes += blamed
    return Trials(measure(np.array(sound)), measure(np.array(spoilt)), np.array(damage), np.array(causes))


def run_marked_trials(source):
    return run_trials(source, np.random.default_rng(1), with_mark, CAMERAS // 8)


def measure_junk(rng):
    patterns = [junk(rng.choice(JUNK), rng) for _ in range(CAMERAS)]
    return measure(np.array(patterns + [scene(rng.choice(TRAINED_SCENES), rng) for _ in range(CAMERAS // 4)]))


def fit(estimator, inputs, targets, names=FEATURES):
    """Fit a scikit-learn estimator to the named, standardised inputs; return layers that take all, raw."""
    used = np.isin(INPUTS, names)
    mean, spread = inputs[:, used].mean(axis=0), inputs[:, used].std(axis=0).clip(LEAST_SPREAD)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        estimator.fit((inputs[:, used] - mean) / spread, targets)
    if hasattr(estimator, "coefs_"):
        layers = list(zip(estimator.coefs_, estimator.intercepts_, strict=True))
    else:
        layers = [(estimator.coef_.reshape(-1, 1), np.ravel(estimator.intercept_))]
    weights, biases = layers[0]
    full = np.zeros((len(INPUTS), len(biases)))
    full[used] = weights / spread[:, None]
    return [(full, biases - (mean / spread) @ weights), *layers[1:]]


def mean_layout(layouts):
    """Average the layouts, each in the orientation that fits the average best."""
    views, usual = orientations(layouts), layouts[0]
    for _ in range(10):
        usual = views[np.einsum("oncyx,cyx->on", views, usual).argmax(axis=0), range(len(layouts))].mean(
            axis=0
        )
    return usual


def train(veins, prints, trials, rubbish):
    """Return a model. `veins` or `prints` is None, and `trials` lacks it, to leave a database out."""
    model = UtilityModel(mean_layout((prints or veins).layouts), {})
    networks = model.networks
    for name, source, names, penalty in (
        ("lines", veins or prints, LINE_INPUTS, 3000),
        ("pose", prints or veins, ["layout"], 0),
    ):
        inputs = model.inputs(source.features, source.layouts)
        networks[name] = fit(Ridge(penalty), inputs, source.excess, names)
    sound = [model.inputs(*trial.sound) for trial in trials]
    if veins and prints:
        is_print = np.repeat([False, True], CAMERAS)
        networks["posed"] = fit(LogisticRegression(C=0.01), np.vstack(sound[:2]), is_print)
    else:
        networks["posed"] = [(np.zeros((len(INPUTS), 1)), np.array([50.0 if prints else -50.0]))]

    sound = np.vstack(sound)
    spoilt = np.vstack([model.inputs(*trial.spoilt) for trial in trials])
    damage = np.concatenate([trial.damage for trial in trials])
    rubbish = model.inputs(*rubbish)
    # Spoiling also moves the prediction for a sound picture (blur makes lines look coherent): undo that.
    drift = model.sound_distance(spoilt) - model.sound_distance(sound).repeat(SPOILT_COPIES)
    inputs = np.vstack([sound, spoilt, rubbish])
    targets = np.r_[np.zeros(len(sound)), damage - drift + DAMAGE_FLOOR / 2, [JUNK_DAMAGE] * len(rubbish)]
    settings = {"batch_size": 256, "random_state": 0}
    *hidden, (weights, biases) = fit(
        MLPRegressor(hidden_layer_sizes=(64, 32), alpha=0.15, max_iter=40, **settings), inputs, 20 * targets
    )
    networks["damage"] = [*hidden, (weights / 20, biases / 20)]

    causes = np.concatenate([trial.causes for trial in trials])
    networks["cause"] = fit(
        MLPClassifier((64,), alpha=0.01, max_iter=40, **settings),
        np.vstack([sound, spoilt[causes >= 0], rubbish]),
        np.r_[[0] * len(sound), causes[causes >= 0], [CLASSES.index("no palm texture")] * len(rubbish)],
    )
    return model


def to_json(model):
    def rounded(array):
        return np.vectorize(lambda value: float(f"{value:.6g}"))(array).tolist()

    networks = {
        name: [[rounded(part) for part in layer] for layer in layers]
        for name, layers in model.networks.items()
    }
    stored = {"format": FORMAT, "version": VERSION, "inputs": INPUTS, "networks": networks}
    return json.dumps(stored | {"usual_layout": rounded(model.usual_layout)}, separators=(",", ":")) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("veins", type=Path)
    parser.add_argument("prints", type=Path)
    parser.add_argument("--out", type=Path, default=UTILITY_MODEL)
    parser.add_argument("--leave-out", type=Path, metavar="DIR", help="also save a model without each set")
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    veins, prints = read_source(arguments.veins), read_source(arguments.prints)
    trials = [run_trials(veins, rng), run_trials(prints, rng), *map(run_marked_trials, (veins, prints))]
    rubbish = measure_junk(np.random.default_rng(0))
    arguments.out.write_text(to_json(train(veins, prints, trials, rubbish)))
    if folder := arguments.leave_out:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "without-prints.json").write_text(to_json(train(veins, None, trials[::2], rubbish)))
        (folder / "without-veins.json").write_text(to_json(train(None, prints, trials[1::2], rubbish)))


if __name__ == "__main__":
    main()
