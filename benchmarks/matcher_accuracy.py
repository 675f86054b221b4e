"""Measure the tables of docs/default-matcher.md: session 1 enrolled, session 2 probing, all pairs.

    python benchmarks/matcher_accuracy.py [tongji] [moved] [polyu] [harder] [--matcher NAME ...] [--half]

The real sets are read from $PALM_DATA. CPU time covers encoding and comparing, summed over threads.
"""

import argparse
import os
import resource
import time
from pathlib import Path

import cv2
import numpy as np

import palmlib as pl
from palmlib.evaluation import Roc
from palmlib.matching import fuse

DATA = Path(os.environ.get("PALM_DATA", "~/palm-data")).expanduser()
HARDER_PALMS = 30


def move(roi, rng, degrees=10, scale=0.1, pixels=10):
    """Turn, scale and shift an ROI by uniform draws; the picture is mirrored into what comes into view."""
    matrix = cv2.getRotationMatrix2D(
        (63.5, 63.5), rng.uniform(-degrees, degrees), 1 + rng.uniform(-scale, scale)
    )
    matrix[:, 2] += rng.uniform(-pixels, pixels, 2)
    return cv2.warpAffine(roi, matrix, roi.shape, borderMode=cv2.BORDER_REFLECT)


def dull(roi, rng):
    """Blur by up to 2.5 pixels, keep 60% of the contrast, and add noise of up to 4 grey levels."""
    grey = cv2.GaussianBlur(roi.astype(np.float32), (0, 0), rng.uniform(0.3, 2.5))
    grey = 0.6 * grey + 0.4 * grey.mean() + rng.normal(0, rng.uniform(1.5, 4), roi.shape)
    return grey.round().clip(0, 255).astype(np.uint8)


def cover(roi, rng):
    """Paint a black or white square over a third of an ROI."""
    covered, (y, x) = roi.copy(), rng.integers(0, 128 - 74, 2)
    covered[y : y + 74, x : x + 74] = rng.choice([0, 255])
    return covered


def compare(name, data, light=None, spoil=None):
    """Return the distances, the probes' and the gallery's palms, and the CPU seconds."""
    rows, rois = data.rows(light), data.rois(light)
    palms = rows["palm"].to_numpy()
    if len(data.sessions) > 1:
        enrolled = (rows["session"] == data.sessions[0]).to_numpy()
    else:
        enrolled = (rows.groupby("palm").cumcount() % 2 == 0).to_numpy()
    probes, rng = rois[~enrolled], np.random.default_rng(0)
    if spoil:
        probes = np.array([spoil(roi, rng) for roi in probes])
    matcher = pl.make_matcher(name).fit(rois[enrolled])
    matcher.distances(*[matcher.transform(probes[:2])] * 2)  # compiles
    start = time.process_time()
    distances = matcher.distances(matcher.transform(probes), matcher.transform(rois[enrolled]))
    return distances, palms[~enrolled], palms[enrolled], time.process_time() - start


def report(label, name, result, untouched=None):
    """Print a table row for all palms, and one for the `untouched` ones."""
    distances, probes, gallery, seconds = result
    parts = {"all": (slice(None), slice(None))}
    if untouched:
        parts["second half"] = tuple(np.isin(palms, untouched) for palms in (probes, gallery))
    for part, (rows, columns) in parts.items():
        palms = np.unique(np.concatenate([probes[rows], gallery[columns]]), return_inverse=True)[1]
        block = distances[rows][:, columns]
        same = palms[: len(block), None] == palms[len(block) :]
        roc = Roc.of(block[same], block[~same])
        missed = " | ".join(str(roc.at_fmr(fmr).false_non_matches) for fmr in (1e-4, 0))
        cost, count = f"{seconds:.1f}" if part == "all" else "", palms.max() + 1
        counts = f"{roc.genuine:,} | {roc.impostor:,}"
        print(
            f"| {label} | {name} | {count} | {100 * roc.eer:.4f} | {missed} | {counts} | {cost} |", flush=True
        )


def load(folder, half):
    """Return a set and its untouched palms, or with `half` only those palms."""
    data = pl.load(DATA / folder)
    return (data.half(2), None) if half else (data, data.half(2).palms)


def tongji(name, half, label="Tongji", spoil=None):
    data, untouched = load("tongji", half)
    report(label, name, compare(name, data, spoil=spoil), untouched)


def moved(name, half):
    tongji(name, half, "Tongji, probes moved", move)


def polyu(name, half):
    (data, untouched), results = load("polyu-ms", half), []
    for light in data.lights:
        results.append(compare(name, data, light))
        report(f"PolyU {light}", name, results[-1], untouched)
    distances, probes, gallery, seconds = zip(*results, strict=True)
    report("PolyU fused", name, (fuse(distances), probes[0], gallery[0], sum(seconds)), untouched)


def harder(name, _half):
    """Spoil the probes of the last palms of each set, which no tuning saw; add own ROIs and simulation."""
    spoils = {
        "as they are": None,
        "moved twice as far": lambda roi, rng: move(roi, rng, 20, 0.2, 20),
        "dulled": dull,
        "a third covered": cover,
    }
    for folder in ("tongji", "polyu-nir"):
        data = pl.load(DATA / folder)
        data = data.select(palms=data.palms[-HARDER_PALMS:])
        for label, spoil in spoils.items():
            report(f"{folder}, {label}", name, compare(name, data, spoil=spoil))
    simulated = pl.simulate(30, samples=3, lights=["nir"])
    report("simulated, nir", name, compare(name, simulated))
    frames = pl.load(DATA / "tongji-frames")
    report("tongji-frames, our ROIs", name, compare(name, frames))
    coep = pl.load(DATA / "coep-frames", "{palm}_IMG__ ({sample})").without_duplicates()
    report("coep-frames, our ROIs", name, compare(name, coep))


def main():
    tables = {table.__name__: table for table in (tongji, moved, polyu, harder)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(tables)}; all by default")
    parser.add_argument("--matcher", nargs="+", default=["elastic"], help="names for make_matcher")
    parser.add_argument("--half", action="store_true", help="only the second half of the palms: quicker")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(tables):
        parser.error(f"there is no table {min(unknown)!r}")
    print("| Set | Matcher | Palms | EER, % | Missed at FMR 0.01% | at FMR 0 | Genuine | Impostor | CPU s |")
    print("|---" * 9 + "|")
    for table in arguments.tables or tables:
        for name in arguments.matcher:
            tables[table](name, arguments.half)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB")


if __name__ == "__main__":
    main()
