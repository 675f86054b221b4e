"""The pictures that are timed: PolyU Multispectral if $PALM_DATA has it, and simulated ones otherwise."""

import os
import shutil
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

import palmlib as pl

SAMPLES = 12  # of a palm: six in each of two sessions
FULL = 500 * SAMPLES
PRIMARIES = ("red", "green", "blue")
LIGHT = "red"

_DISTINCT_FRAMES = 600


def variant(rois: np.ndarray, number: int) -> np.ndarray:
    """Return ROIs mirrored, turned and rolled into other palms; variant 0 is the ROIs themselves."""
    turned = np.rot90(rois[:, ::-1] if number & 4 else rois, number % 4, axes=(1, 2))
    return np.ascontiguousarray(np.roll(turned, 24 * (number // 8), axis=1))


class Material:
    """Folders of any number of images in the PolyU layout, made under `scratch` when first asked for."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        root = os.environ.get("PALM_DATA")
        self.real = Path(root).expanduser().absolute() if root else None
        if self.real and not (self.real / "polyu-ms").is_dir():
            raise SystemExit(f"$PALM_DATA has no folder polyu-ms in {root}; unset it to use simulated palms")

    def __str__(self) -> str:
        if not self.real:
            return "simulated ROIs and frames (set `PALM_DATA` to use real ones)"
        frames = "real frames of `polyu-nir-frames`" if self._real_frames else "simulated frames"
        return f"real ROIs of `polyu-ms` (a contrast-enhanced copy of PolyU Multispectral), and {frames}"

    @cached_property
    def data(self) -> pl.Dataset:
        """The full database: 500 palms under the three primaries."""
        if self.real:
            return pl.load(self.real / "polyu-ms", lights=PRIMARIES)
        simulated = pl.simulate(FULL // SAMPLES, lights=PRIMARIES)
        # The bands of a few palms at a time, as they share most of the rendering.
        for palm in simulated.palms:
            rows = simulated.samples[simulated.samples["palm"] == palm]
            for row, roi in zip(rows.itertuples(), simulated.read(rows), strict=True):
                name = f"{row.light}/{palm}/{row.session}_{row.sample:02}_s.jpg"
                cv2.imwrite(_made(self.scratch / "simulated" / name), roi)
        return pl.load(self.scratch / "simulated")

    def rois(self, images: int, lights: tuple[str, ...] = (LIGHT,)) -> Path:
        """Return a folder of so many ROIs under each light. Those beyond the database's are variants."""
        folder = self.scratch / f"rois-{images}-{len(lights)}"
        for light in () if folder.exists() else lights:
            rows = self.data.rows(light)
            for index, path in enumerate(rows["path"][:images]):
                shutil.copyfile(path, _made(folder / _name(light, index, "_s.jpg")))
            rois = self.data.rois(light) if images > len(rows) else np.empty(0)
            for start in range(len(rows), images, len(rows)):
                for index, roi in enumerate(variant(rois, start // len(rows)), start):
                    cv2.imwrite(_made(folder / _name(light, index, "_s.jpg")), roi)
        return folder

    def frames(self, images: int) -> Path:
        """Return a folder of so many whole frames: 600 different ones, repeated."""
        folder, rng = self.scratch / f"frames-{images}", np.random.default_rng(0)
        for index in () if folder.exists() else range(images):
            frame = self._frames[index % len(self._frames)]
            # Exact copies would be left out of a study as duplicates.
            noisy = cv2.add(frame, rng.integers(2, size=frame.shape, dtype=np.uint8))
            cv2.imwrite(_made(folder / _name("nir", index, ".jpg")), noisy)
        return folder

    @cached_property
    def _real_frames(self) -> list[Path]:
        found = sorted((self.real / "polyu-nir-frames").rglob("*.jpg")) if self.real else []
        return found[:: max(1, len(found) // _DISTINCT_FRAMES)]

    @cached_property
    def _frames(self) -> list[np.ndarray]:
        if self._real_frames:
            return list(map(pl.read_image, self._real_frames))
        return list(pl.simulate(_DISTINCT_FRAMES // SAMPLES, lights="nir").frames())


def _name(light: str, index: int, ending: str) -> str:
    palm, shot = divmod(index, SAMPLES)
    return f"{light}/{palm + 1:04}/{shot // 6 + 1}_{shot % 6 + 1:02}{ending}"


def _made(file: Path) -> str:
    file.parent.mkdir(parents=True, exist_ok=True)
    return str(file)
