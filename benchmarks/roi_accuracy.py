"""Count the located frames of a set, and measure how well their crops repeat.

    python benchmarks/roi_accuracy.py FRAMES [--pattern PATTERN] [--official ROIS]

Prints CompCode's all-pairs EER on the whole set and on its second half, beside that of the owner's ROIs of
the same pictures, and how far the ROI moves when a frame of the second half is turned, scaled or brightened.
"""

import argparse
import warnings

import pandas as pd

import palmlib as pl
from palmlib.datasets.samples import KEY
from palmlib.evaluation.alignment import steadiness

ALTERED_FRAMES = 200


def error_rates(data: pl.Dataset) -> pd.DataFrame:
    parts = {"whole": data, "second half": data.half(2)}
    tables = {name: pl.evaluate(part, "compcode", protocol="all-pairs") for name, part in parts.items()}
    return pd.concat(tables)[["eer", "eer_low", "eer_high", "d_prime", "genuine_pairs"]].droplevel(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frames")
    parser.add_argument("--pattern")
    parser.add_argument("--official")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)

    data = pl.load(arguments.frames, arguments.pattern)
    print(f"located {len(data)} of {len(data) + len(data.failures)}")
    print(data.failures[[*KEY, "cause"]].to_string(index=False) if len(data.failures) else "")
    print("our ROIs", error_rates(data.without_duplicates()).round(3), sep="\n")
    if arguments.official:
        official = pl.load(arguments.official)
        rows = official.samples.merge(data.samples[KEY], on=KEY)
        same = pl.Dataset.from_arrays(official.read(rows), **{column: rows[column] for column in KEY})
        print("official ROIs", error_rates(same.without_duplicates()).round(3), sep="\n")
    paths = data.half(2).samples["path"]
    frames = map(pl.read_image, paths.sample(min(len(paths), ALTERED_FRAMES), random_state=0))
    print("corner movement, % of the side", steadiness(frames).round(2).to_string(index=False), sep="\n")


if __name__ == "__main__":
    main()
