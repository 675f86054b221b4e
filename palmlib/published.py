"""The papers' printed numbers. They are shown beside our results; no computation reads them."""

import pandas as pd

_PUBLISHED_INDICES = ("published_qm", "published_qn", "published_qh", "published_q")


def illumination_table() -> pd.DataFrame:
    """Return Table 1 of Guo, Zhang and Zhang: each light's highest accuracy in per cent, and its Cu."""
    rows = [
        ("blue", 97.2000, 0.75),
        ("cyan", 96.8777, 0.75),
        ("green", 96.6334, 0.80),
        ("magenta", 97.4333, 0.80),
        ("yellow", 97.8777, 0.80),
        ("red", 97.3555, 0.80),
        ("white", 97.6334, 0.80),
    ]
    return pd.DataFrame(rows, columns=["light", "published", "published_cu"])


def tilt_table() -> pd.DataFrame:
    """Return Table 1 of Wang et al.: the quality indices of one palm at six tilts, in degrees."""
    rows = [
        (0, 0.183, 7.468, 10.257, 1.622),
        (10, 0.206, 7.801, 11.762, 2.015),
        (20, 0.257, 7.714, 13.359, 2.708),
        (30, 0.290, 8.028, 14.263, 3.232),
        (40, 0.369, 7.997, 12.050, 3.699),
        (50, 0.394, 8.520, 12.750, 4.190),
    ]
    return pd.DataFrame(rows, columns=["tilt", *_PUBLISHED_INDICES])


def distortion_table() -> pd.DataFrame:
    """Return Table 2 of Wang et al.: the quality indices of six images of one palm, best first."""
    rows = [
        (1, 0.257, 7.966, 9.657, 2.261),
        (2, 0.357, 7.875, 10.629, 3.299),
        (3, 0.358, 8.040, 15.872, 4.284),
        (4, 0.552, 8.523, 14.788, 6.431),
        (5, 0.544, 8.301, 19.792, 7.645),
        (6, 0.550, 8.297, 23.009, 8.605),
    ]
    return pd.DataFrame(rows, columns=["id", *_PUBLISHED_INDICES])
