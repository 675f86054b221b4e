"""The palm's coordinate system: where the ROI lies, given the two finger valleys."""

import cv2
import numpy as np

ROI_SIZE = 128
"""Side of an ROI in pixels."""

ROI_SIDE = 1.05
"""Side of the ROI on the hand, in units of the distance between the key points."""

ROI_DEPTH = 0.68
"""Distance from the line through the key points to the ROI's centre, in the same units."""


def roi_transform(key_points: np.ndarray) -> np.ndarray:
    """Return the 2×3 matrix that takes ROI pixels (x, y) to frame pixels.

    `key_points` holds the (x, y) of the index-middle and ring-little valleys, shape (2, 2), ordered so
    that the first is the upper one when the frame is turned until the fingers point left. The ROI
    shows the palm in that position.
    """
    upper, lower = np.asarray(key_points, dtype=float)
    down = lower - upper
    towards_wrist = np.array([down[1], -down[0]])
    axes = np.column_stack([towards_wrist, down]) * ROI_SIDE / ROI_SIZE
    centre = (upper + lower) / 2 + ROI_DEPTH * towards_wrist
    return np.column_stack([axes, centre - axes.sum(axis=1) * (ROI_SIZE - 1) / 2])


def roi_corners(transform: np.ndarray) -> np.ndarray:
    """Return the ROI's corners in the frame, shape (4, 2), clockwise from its top left."""
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * ROI_SIZE - 0.5
    return square @ transform[:, :2].T + transform[:, 2]


def cut_roi(frame: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """Resample the ROI that `transform` describes from a grey frame, averaging what an ROI pixel covers."""
    fineness = max(1, int(np.ceil(np.hypot(*transform[:, 0]) - 0.1)))
    axes = transform[:, :2] / fineness
    fine = np.column_stack([axes, transform[:, 2] - axes.sum(axis=1) * (fineness - 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    roi = cv2.warpAffine(
        frame, fine, (ROI_SIZE * fineness,) * 2, flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return cv2.resize(roi, (ROI_SIZE, ROI_SIZE), interpolation=cv2.INTER_AREA)
