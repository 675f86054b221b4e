"""The peers' jobs, written as a competent user would. They run in the peers' own environments.

    python peer_jobs.py JOB

Each line of input names an .npz file. The job runs on its arrays, leaves its answer beside it, and
prints its CPU and wall time. What a job does before it returns its inner function is not timed.
"""

import sys
import time
from pathlib import Path

import numpy as np


def cu_sweep(rois, palm, galleries, cu_values, tuned):
    """Project and classify for each Cu. If `tuned`, work in single precision and project only once."""
    from sklearn.neighbors import KNeighborsClassifier

    def axes(rows):
        values, vectors = np.linalg.eigh((rows.T @ rows).astype(float))
        return np.cumsum(values[::-1]) / values.sum(), vectors[:, ::-1].astype(rows.dtype)

    def run():
        x = rois.astype(np.float32 if tuned else float)
        x -= x.mean(axis=(1, 2), keepdims=True)
        x *= 20 / x.std(axis=(1, 2), keepdims=True)
        correct = np.zeros(len(cu_values), int)
        for enrolled in galleries:
            centred = x - x[enrolled].mean(axis=0)
            gallery = centred[enrolled]
            energy1, v1 = axes(gallery.reshape(-1, 128))
            energy2, v2 = axes(gallery.swapaxes(1, 2).reshape(-1, 128))
            k1, k2 = (energy.searchsorted(cu_values) + 1 for energy in (energy1, energy2))
            once = v2[:, : k2[-1]].T @ centred @ v1[:, : k1[-1]] if tuned else None
            for index, (height, width) in enumerate(zip(k2, k1, strict=True)):
                features = once[:, :height, :width] if tuned else v2[:, :height].T @ centred @ v1[:, :width]
                features = features.reshape(len(x), -1)
                nearest = KNeighborsClassifier(1, algorithm="brute").fit(features[enrolled], palm[enrolled])
                correct[index] += (nearest.predict(features[~enrolled]) == palm[~enrolled]).sum()
        return correct

    return run


def encode(rois, filters):
    import cv2

    def code(roi):
        return np.argmin([cv2.filter2D(roi, -1, taps)[2::4, 2::4] for taps in filters], axis=0)

    return lambda: np.array([code(np.float32(roi)) for roi in rois])


def _flat_index(gallery):
    import faiss

    index = faiss.IndexBinaryFlat(8 * gallery.shape[1])
    index.add(gallery)
    return index


def all_pairs(shifted, gallery):
    """Search with each of the probes' 25 shifts. It keeps only the nearest, and knows no masks."""
    index = _flat_index(gallery)

    def run():
        distances, rows = np.array([index.search(probes, 1) for probes in shifted])[..., 0].swapaxes(0, 1)
        return rows[distances.argmin(axis=0), np.arange(rows.shape[1])]

    return run


def one_probe(shifted, gallery):
    index = _flat_index(gallery)

    def nearest(shifts):
        distances, rows = index.search(shifts, 1)  # a little faster than 25 calls
        return rows[distances.argmin(), 0]

    probes = np.ascontiguousarray(shifted.swapaxes(0, 1))
    return lambda: np.array([nearest(shifts) for shifts in probes])


def brisque(rois):
    import cv2

    return lambda: np.array([cv2.quality.QualityBRISQUE_computeFeatures(roi) for roi in rois])


def eer(genuine, impostor):
    import bob.measure

    negatives, positives = -impostor, -genuine  # bob takes similarities
    bob.measure.eer(negatives[:100], positives[:100])  # compiles
    return lambda: bob.measure.eer(negatives, positives)


def load(paths):
    import cv2

    names = paths.tolist()
    return lambda: np.array([cv2.imread(name, cv2.IMREAD_GRAYSCALE) for name in names])


def timed(run):
    """Return the answer of `run`, and its CPU and wall time in seconds."""
    cpu, wall = time.process_time(), time.perf_counter()
    answer = run()
    return answer, time.process_time() - cpu, time.perf_counter() - wall


if __name__ == "__main__":
    # Once it has freed a large block, glibc keeps memory instead of faulting it in for each call. That is the
    # state of any working session, and it doubles the speed of filter2D.
    np.ones(3_000_000)
    for line in sys.stdin:
        file = Path(line.rstrip("\n"))
        with np.load(file) as arrays:
            answer, *times = timed(globals()[sys.argv[1]](**arrays))
        np.save(file.with_suffix(".npy"), answer)
        print(*times, flush=True)
