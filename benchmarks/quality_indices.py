"""Time Qm, Qn, Qh and Q against OpenCV's BRISQUE features, on one thread and the same ROIs.

    python benchmarks/quality_indices.py PEER_PYTHON [DATA]

PEER_PYTHON is the interpreter of another environment that has opencv-contrib-python-headless, which cannot
be installed beside palmlib's OpenCV. Without DATA, the palms are simulated.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np

import palmlib as pl
from palmlib.quality.indices import quality_indices

PEER = """
import sys, time, cv2, numpy
cv2.setNumThreads(1)
rois = numpy.load(sys.argv[1])
cv2.quality.QualityBRISQUE_computeFeatures(rois[0])
start = time.process_time()
for roi in rois:
    cv2.quality.QualityBRISQUE_computeFeatures(roi)
print(time.process_time() - start)
"""


def main(peer_python: str, data: str = "") -> None:
    dataset = pl.load(data) if data else pl.simulate(20, lights=["nir"])
    rois = dataset.read(dataset.rows(dataset.vein_light).head(600))
    quality_indices(rois[:2])
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder, joblib.parallel_config(n_jobs=1):
        np.save(file := Path(folder) / "rois.npy", rois)
        for _ in range(3):
            start = time.process_time()
            quality_indices(rois)
            ours.append(time.process_time() - start)
            theirs.append(float(subprocess.check_output([peer_python, "-c", PEER, file])))
    print(f"{len(rois)} {dataset.source} ROIs, CPU time an ROI, best of 3")
    print(f"Qm, Qn, Qh and Q  {1000 * min(ours) / len(rois):.2f} ms")
    print(f"BRISQUE features  {1000 * min(theirs) / len(rois):.2f} ms")
    print(f"ratio             {min(ours) / min(theirs):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
