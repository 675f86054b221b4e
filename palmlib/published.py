"""The papers' printed numbers. They are shown beside our results; no computation reads them."""

import pandas as pd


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
