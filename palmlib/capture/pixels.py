"""Turn a camera's buffer into an array of counts.

harvesters 1.4 leaves row padding in its arrays and unpacks some 10-bit formats wrongly, so the raw
bytes are decoded here. The layouts are those of the GenICam Pixel Format Naming Convention.
"""

import numpy as np

from ..errors import CaptureError

BIT_DEPTHS = {
    "Mono12": 12,
    "Mono14": 14,
    "Mono16": 16,
    "Mono10": 10,
    "Mono8": 8,
    "Mono12p": 12,
    "Mono12Packed": 12,
}
"""The formats that can be decoded, in the order of preference."""


def choose_format(offered: list[str], wanted: str | None) -> str:
    """Return the pixel format wanted, or the best of those that the camera offers."""
    usable = [name for name in BIT_DEPTHS if name in offered]
    if not usable:
        raise CaptureError(
            f"the camera offers the pixel formats {', '.join(offered)}, but palmlib needs one of "
            + ", ".join(BIT_DEPTHS)
        )
    if wanted and wanted not in usable:
        raise CaptureError(f"camera.pixel_format: with this camera use {', '.join(usable)}, not {wanted}")
    return wanted or usable[0]


def decode(data: np.ndarray, pixel_format: str, *, width: int, height: int, padding: int = 0) -> np.ndarray:
    """Return a new (height, width) array, uint8 or uint16, from a buffer's bytes.

    `padding` is the number of spare bytes after each row.
    """
    packed = pixel_format.endswith(("p", "Packed"))
    if packed and width % 2:
        raise CaptureError(f"{pixel_format} cannot be decoded at the odd width {width}: use Mono12")
    row_bytes = width * 3 // 2 if packed else width * (1 if pixel_format == "Mono8" else 2)
    stride = row_bytes + padding
    if not 0 < stride * height <= len(data):
        raise CaptureError(
            f"the camera sent an incomplete frame: {len(data)} bytes for {width}×{height} {pixel_format}"
        )
    rows = data[: stride * height].reshape(height, stride)[:, :row_bytes].copy()
    if pixel_format == "Mono8":
        return rows
    if packed:
        return _unpack_12_bits(rows, low_bits_first=pixel_format == "Mono12p")
    counts = rows.view("<u2")
    if int(counts.max()) >> BIT_DEPTHS[pixel_format]:
        raise CaptureError(f"the camera sent counts too large for {pixel_format}: try Mono16 or Mono8")
    return counts


def _unpack_12_bits(rows: np.ndarray, *, low_bits_first: bool) -> np.ndarray:
    first, shared, last = (rows[:, start::3].astype(np.uint16) for start in range(3))
    even = first | (shared & 15) << 8 if low_bits_first else first << 4 | shared & 15
    odd = last << 4 | shared >> 4
    return np.stack([even, odd], axis=-1).reshape(len(rows), -1)
