"""How well ROIs line up: their error against the truth, their steadiness, and what an error costs."""

from collections.abc import Iterable
from contextlib import suppress

import cv2
import numpy as np
import pandas as pd

from ..datasets import Dataset
from ..errors import RoiError
from ..geometry import cut_roi, roi_corners, roi_transform
from ..preprocessing import locate_palm
from .experiment import MatcherLike, evaluate

CHANGES = ("rotation", "scale", "brightness")


def corner_error(key_points: np.ndarray, reference: np.ndarray) -> float:
    """Return how far the worst corner of one ROI lies from the other's, in per cent of the latter's side."""
    corners, truth = (roi_corners(roi_transform(points)) for points in (key_points, reference))
    return float(100 * np.hypot(*(corners - truth).T).max() / np.hypot(*(truth[1] - truth[0])))


def rotate(frame: np.ndarray, degrees: float, zoom: float = 1) -> tuple[np.ndarray, np.ndarray]:
    """Return a frame turned on a black ground that holds all of it, and the 2×3 matrix of that move."""
    height, width = frame.shape[:2]
    move = cv2.getRotationMatrix2D((0, 0), degrees, zoom)
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * (width - 1, height - 1) @ move[:, :2].T
    move[:, 2] = -corners.min(axis=0)
    return cv2.warpAffine(frame, move, (np.ptp(corners, axis=0) + 1).round().astype(int).tolist()), move


def _changed(frame: np.ndarray, change: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    if change == "rotation":
        return rotate(frame, rng.uniform(0, 360))
    if change == "brightness":
        return cv2.convertScaleAbs(frame, alpha=rng.uniform(0.5, 1.5)), np.eye(2, 3)
    zoom = 2 ** rng.uniform(-1, 1)
    scaled = cv2.resize(
        frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    )
    return scaled, np.column_stack([zoom * np.eye(2), [(zoom - 1) / 2] * 2])


def steadiness(frames: Iterable[np.ndarray], seed: int = 0) -> pd.DataFrame:
    """Turn each frame by any angle, scale it by 0.5 to 2 and its brightness by 0.5 to 1.5, one at a time.

    Returns
    -------
    DataFrame
        A row for each change: the ``frames`` tried, how many were ``lost`` by it, and the ``median`` and
        95th percentile (``p95``) of `corner_error`, in which a lost frame counts as 100.
    """
    rng = np.random.default_rng(seed)
    rows = []
    for frame in frames:
        try:
            baseline = locate_palm(frame).baseline
        except RoiError:
            continue
        for change in CHANGES:
            changed, move = _changed(frame, change, rng)
            error = np.nan
            with suppress(RoiError):
                error = corner_error(locate_palm(changed).baseline, baseline @ move[:, :2].T + move[:, 2])
            rows.append((change, np.isnan(error), np.nan_to_num(error, nan=100)))
    return (
        pd.DataFrame(rows, columns=["change", "lost", "error"])
        .groupby("change", sort=False, as_index=False)
        .agg(
            frames=("error", "size"),
            lost=("lost", "sum"),
            median=("error", "median"),
            p95=("error", lambda errors: errors.quantile(0.95)),
        )
    )


def cost_of_misalignment(
    data: Dataset, errors: Iterable[float], matchers: list[MatcherLike], seed: int = 0
) -> pd.DataFrame:
    """Evaluate one light's ROIs as if each key point had a further normal error, drawn anew for each ROI.

    `errors` are standard deviations along each axis, in per cent of the distance between the key points.
    ROIs are cut again from the ROIs, so their rims repeat the edge instead of showing new skin.

    Returns
    -------
    DataFrame
        The rows of `evaluate`, with the ``error`` and the median ``corner_error`` that it causes.
    """
    rows, rois = data.rows(), data.rois()
    key_points = np.array([[0.0, 0], [0, 100]])
    to_roi = cv2.invertAffineTransform(roi_transform(key_points))
    in_roi = key_points @ to_roi[:, :2].T + to_roi[:, 2]
    noise = np.random.default_rng(seed).standard_normal((len(rois), 2, 2)) * np.ptp(in_roi[:, 1]) / 100
    labels = {column: rows[column] for column in ("palm", "session", "sample", "light")}
    tables = []
    for error in errors:
        misplaced = in_roi + error * noise
        recut = [cut_roi(roi, roi_transform(points)) for roi, points in zip(rois, misplaced, strict=True)]
        table = evaluate(Dataset.from_arrays(recut, **labels, source=data.source), matchers, seed=seed)
        shift = np.median([corner_error(points, in_roi) for points in misplaced])
        tables.append(table.assign(error=error, corner_error=shift))
    return pd.concat(tables, ignore_index=True)
