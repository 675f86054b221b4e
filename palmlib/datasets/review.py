"""Contact sheets on which a person can check thousands of crops at a glance."""

from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np

from ..preprocessing import PalmLocation
from ..preprocessing.views import shrink

_WIDTH, _HEIGHT, _LINE = 240, 180, 14
_COLUMNS, _PER_SHEET = 8, 48
_ORANGE, _SKY, _WHITE = (0, 159, 230), (233, 180, 86), (255, 255, 255)  # blue, green, red


def sketch(frame: np.ndarray, location: PalmLocation | None) -> np.ndarray:
    """Return a thumbnail of a frame, with the outline, key points and ROI drawn on it."""
    zoom = min(_WIDTH / frame.shape[1], _HEIGHT / frame.shape[0], 1)
    tile = np.zeros((_HEIGHT, _WIDTH, 3), np.uint8)
    if zoom * min(frame.shape) >= 2:
        small = cv2.normalize(shrink(frame, zoom), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)[
            :_HEIGHT, :_WIDTH
        ]
        tile[: small.shape[0], : small.shape[1]] = small[..., None]
    if location:
        outline, corners, key_points = (
            ((points + 0.5) * zoom).astype(np.int32)
            for points in (location.outline, location.corners, location.key_points)
        )
        cv2.polylines(tile, [outline], True, _SKY)
        cv2.polylines(tile, [corners], True, _ORANGE, 2, cv2.LINE_AA)
        for point in key_points.tolist():
            cv2.circle(tile, point, 3, _ORANGE, cv2.FILLED, cv2.LINE_AA)
    return tile


class ContactSheets:
    """Writes sheets of the located frames, of the failures, and one of the least hand-like crops."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._waiting: dict[str, list[np.ndarray]] = defaultdict(list)
        self._written: Counter[str] = Counter()
        self._doubtful: list[tuple[float, np.ndarray]] = []
        folder.mkdir()

    def add(self, thumbnail: np.ndarray | None, name: str, *, misfit: float = 0, cause: str = "") -> None:
        """Add one frame, which failed if there is a `cause`."""
        tile = np.zeros((_HEIGHT + 2 * _LINE + 4, _WIDTH, 3), np.uint8)
        tile[:_HEIGHT] = 0 if thumbnail is None else thumbnail
        for line, text in enumerate((name[-36:], cause[:42]), start=1):
            printable = text.encode(errors="replace").decode()
            cv2.putText(tile, printable, (2, _HEIGHT + line * _LINE), cv2.FONT_HERSHEY_SIMPLEX, 0.38, _WHITE)
        kind = "failed" if cause else "located"
        self._waiting[kind].append(tile)
        if len(self._waiting[kind]) == _PER_SHEET:
            self._write(kind)
        if not cause:
            self._doubtful = sorted([*self._doubtful, (misfit, tile)], key=lambda pair: -pair[0])[:_PER_SHEET]

    def finish(self) -> None:
        """Write the sheets that are not full."""
        self._waiting["doubtful"] = [tile for _, tile in self._doubtful]
        for kind in [kind for kind, tiles in self._waiting.items() if tiles]:
            self._write(kind)

    def _write(self, kind: str) -> None:
        tiles = self._waiting.pop(kind)
        columns = min(_COLUMNS, len(tiles))
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
        sheet = np.vstack([np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns)])
        self._written[kind] += 1
        encoded = cv2.imencode(".jpg", sheet, (cv2.IMWRITE_JPEG_QUALITY, 85))[1]
        (self.folder / f"{kind}-{self._written[kind]:04}.jpg").write_bytes(encoded.tobytes())
