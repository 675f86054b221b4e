"""Compare simulated ROIs with real, unenhanced ones, and time the simulator.

    python benchmarks/simulator_realism.py

Needs polyu-bmp and polyu-nir under $PALM_DATA. The simulator was fitted to the first half of each.
"""

import os
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from palmlib.images import read_image
from palmlib.lights import PAPER_LIGHTS
from palmlib.simulation import Palm

SHOTS = [(session, sample) for session in (1, 2) for sample in (1, 3, 5)]
OCTAVES = [(32, 64), (16, 32), (8, 16), (4, 8), (2, 4)]
INNER = np.s_[8:-8, 8:-8]


def read_rois(folders, suffix):
    """Return real ROIs, shape (palms, shots, 128, 128)."""
    names = [f"{session}_{sample:02d}_s.{suffix}" for session, sample in SHOTS]
    return np.array([[read_image(folder / name) for name in names] for folder in folders], np.float32)


def simulate_rois(light, palms):
    """Return simulated ROIs, shape (palms, shots, 128, 128)."""
    rois = [[palm.shot(*shot).roi(light) for shot in SHOTS] for palm in map(Palm, range(palms))]
    return np.array(rois, np.float32)


def smooth(roi, sigma):
    return cv2.GaussianBlur(roi, (0, 0), sigma)


def detail(roi):
    return smooth(roi, 1) - smooth(roi, 6)


def octave_contrasts(rois):
    """Return the radial spectrum: RMS contrast in per cent, for each octave of periods."""
    window = np.outer(np.hanning(128), np.hanning(128))
    relative = rois / rois.mean(axis=(1, 2), keepdims=True) - 1
    power = (np.abs(np.fft.fft2(relative * window)) ** 2).mean(axis=0) / (128**2 * (window**2).sum())
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(128), np.fft.fftfreq(128)))
    return {
        f"contrast at {short}-{long} px, %": 100
        * power[(frequency > 1 / long) & (frequency <= 1 / short)].sum() ** 0.5
        for short, long in OCTAVES
    }


def ridge_contrast(rois, fine, coarse, percentile):
    """Return how much darker (or brighter) than their surroundings the strongest ridges are, in per cent."""
    ratios = [(smooth(roi, fine) / smooth(roi, coarse))[INNER] for roi in rois]
    return 100 * abs(np.percentile(ratios, percentile, axis=(1, 2)).mean() - 1)


def correlation(a, b):
    return np.corrcoef(a[INNER].ravel(), b[INNER].ravel())[0, 1]


def compare_pair(a, b):
    """Return two ROIs' correlation, that of their detail before and after aligning, and their offset."""
    raw, (a, b) = correlation(a, b), (detail(a), detail(b))
    scores = cv2.matchTemplate(b, a[16:-16, 16:-16], cv2.TM_CCOEFF_NORMED)
    y, x = np.unravel_index(scores.argmax(), scores.shape)
    warp = np.array([[1, 0, x - 16], [0, 1, y - 16]], np.float32)
    try:
        aligned, warp = cv2.findTransformECC(a, b, warp, cv2.MOTION_AFFINE, (3, 15, 1e-3), None, 1)
    except cv2.error:
        aligned = scores.max()
    moved = (warp - np.eye(2, 3)) @ np.array([[32, 96, 32, 96], [32, 32, 96, 96], [1, 1, 1, 1]])
    return raw, correlation(a, b), aligned, np.hypot(*moved).mean()


def statistics(rois):
    """Return named statistics of ROIs of shape (palms, shots, 128, 128)."""
    first, means = rois[:, ::3].reshape(-1, 128, 128), rois.mean(axis=(2, 3))
    found = {
        "mean grey": means.mean(),
        "its spread between palms": means.mean(axis=1).std(ddof=1),
        "its change between sessions": np.abs(means[:, 0] - means[:, 3]).mean(),
        "RMS contrast, %": 100 * (rois.std(axis=(2, 3)) / means).mean(),
        **octave_contrasts(first),
        "dark lines, %": ridge_contrast(first, 0.8, 3, 1),
        "bright lines, %": ridge_contrast(first, 0.8, 3, 99),
        "veins and broad lines, %": ridge_contrast(first, 2.5, 8, 2),
    }
    names = ["correlation", "detail correlation", "aligned detail correlation", "misalignment in px"]
    for when, pairs in {"within": [(0, 1), (3, 5)], "between": [(0, 3), (2, 4)]}.items():
        medians = np.median([compare_pair(palm[i], palm[j]) for palm in rois for i, j in pairs], axis=0)
        found |= {f"{name} {when} sessions": value for name, value in zip(names, medians, strict=True)}
    found["correlation between palms"] = np.mean(
        [correlation(a, b) for i, a in enumerate(rois[:, 0]) for b in rois[:i, 0]]
    )
    return found


def milliseconds(work, count):
    start = time.process_time()
    for i in range(count):
        work(i)
    return 1000 * (time.process_time() - start) / count


def print_speed():
    for kind in ("roi", "frame"):
        palm = Palm(0)
        getattr(palm.shot(1, 1), kind)("green")
        first = milliseconds(lambda i, kind=kind: getattr(Palm(i).shot(1, 1), kind)("green"), 20)
        later = milliseconds(lambda i, kind=kind, palm=palm: getattr(palm.shot(1, i + 1), kind)("green"), 100)
        print(f"{kind}: {first:.1f} ms for a palm's first, {later:.2f} ms for each further one")

    def study(index):
        for light in PAPER_LIGHTS:
            palm = Palm(index)
            for shot in range(12):
                palm.shot(1 + shot // 6, 1 + shot % 6).roi(light)

    print(f"500 palms × 12 × 7 lights, from 10 palms: {milliseconds(study, 10) / 2:.0f} CPU-seconds")


def main():
    cv2.setNumThreads(1)
    root = Path(os.environ.get("PALM_DATA", "~/palm-data")).expanduser()
    green = sorted((root / "polyu-bmp" / "Multispectral_G").iterdir())
    nir = sorted((root / "polyu-nir" / "NIR").iterdir())[::4]
    columns = {}
    for light, folders, suffix in [("green", green, "bmp"), ("nir", nir, "jpg")]:
        half = len(folders) // 2
        columns[light, "simulated"] = statistics(simulate_rois(light, 60))
        columns[light, "real, 1st half"] = statistics(read_rois(folders[:half], suffix))
        columns[light, "real, 2nd half"] = statistics(read_rois(folders[half:], suffix))
    print(pd.DataFrame(columns).astype(float).round(2).to_string())
    print_speed()


if __name__ == "__main__":
    main()
