"""``palmlib quality``."""

import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import DataError, InputError, RoiError
from .options import BitDepth

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from ..quality import QualityModel


def run(
    paths: Annotated[list[str], typer.Argument(metavar="PATH ...", help="Pictures, or folders of them.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Save the table instead of printing it.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own model for Qn and Qh, from train-quality.")
    ] = None,
    bit_depth: BitDepth = None,
) -> None:
    """Score ROIs or whole hands, and say what to change about those that are rejected.

    Higher utility (0-100) is better; lower Qm, Qn, Qh and Q are better. A picture that cannot be scored
    gets the worst scores and its reason.
    """
    import pandas as pd

    from ..parallel import blocks, parallel_map, workers
    from ..quality import causes
    from ..quality.model import BLOCK, QualityModel
    from ..tables import write_csv

    if out and out.suffix.lower() != ".csv":
        raise InputError(f"--out must name a .csv file, not {out}")
    if out and out.name.lower() == "manifest.csv":
        raise InputError(f"--out would put scores in the place of a data set's labels: rename {out}")
    files = list({file: depth or bit_depth for path in paths for file, depth in _pictures_at(path)}.items())
    score = partial(_assess_files, model=QualityModel.load(model) if model else None)
    size = min(BLOCK, -(-len(files) // workers()))
    parts = parallel_map(score, [files[block] for block in blocks(len(files), size)], progress="Scoring")
    table = pd.concat(parts, ignore_index=True)
    if out:
        write_csv(table, out)
    else:
        _print(table)
    rejections = causes(table["reason"][~table["accept"]]).value_counts()
    counts = "".join(f"; {cause}: {count:,}" for cause, count in rejections.items())
    print(f"Accepted {table['accept'].sum():,} of {len(table):,}{counts}" + (f". Saved {out}" if out else ""))


def _pictures_at(path: str) -> list[tuple[str, int | None]]:
    """Return the pictures at `path`, each with the bit depth that its data set records, if any."""
    from ..images import find_pictures

    if not (path and Path(path).exists()):
        raise DataError(f"{path}: no such file or folder")
    if not Path(path).is_dir():
        return [(str(Path(path)), None)]
    if not (pictures := find_pictures(path)):
        raise DataError(f"{path} holds no pictures")
    depths, folder = _recorded_depths(path), Path(path).absolute()
    return [(str(Path(path, picture)), depths.get(folder / picture)) for picture in pictures]


def _recorded_depths(folder: str) -> dict[Path, int]:
    from ..datasets.layouts import find_samples

    # Scoring needs no labels, so a folder that is no data set is just as good.
    with suppress(DataError), warnings.catch_warnings(action="ignore"):
        if "bit_depth" in (samples := find_samples(folder)):
            return dict(zip(map(Path, samples["path"]), samples["bit_depth"].tolist(), strict=True))
    return {}


def _read_roi(file: str, bit_depth: int | None) -> "np.ndarray | str":
    """Return a file's ROI, or the reason why it has none."""
    from ..images import read_image, resize_roi
    from ..preprocessing import extract_roi, is_frame

    try:
        picture = read_image(file, bit_depth=bit_depth)
        if not is_frame(picture):
            return resize_roi(picture)
        # Given the file, the extractor can also use its colours, but cannot be told its depth.
        return extract_roi(file if picture.itemsize == 1 else picture)
    except DataError as error:
        return f"unreadable: {str(error).removeprefix(f'{file}: ')}"
    except RoiError as error:
        return f"no ROI: {error.cause}"
    except InputError as error:
        return f"wrong size: {error}"


def _assess_files(files: list[tuple[str, int | None]], model: "QualityModel | None") -> "pd.DataFrame":
    import numpy as np
    import pandas as pd

    from ..quality import assess

    outcomes = [_read_roi(file, bit_depth) for file, bit_depth in files]
    scores = iter(assess([o for o in outcomes if not isinstance(o, str)], model=model).to_dict("records"))
    worst = {"qm": 1.0, "qn": np.inf, "qh": np.inf, "q": np.inf, "utility": 0.0, "accept": False}
    return pd.DataFrame(
        {"path": file} | (worst | {"reason": outcome} if isinstance(outcome, str) else next(scores))
        for (file, _), outcome in zip(files, outcomes, strict=True)
    )


def _print(table: "pd.DataFrame") -> None:
    names = [path if path.isprintable() else ascii(path) for path in table["path"]]
    width = max(map(len, [*names, "path"]))
    print(f"{'path':{width}} {'qm':>6} {'qn':>7} {'qh':>7} {'q':>7} utility accept reason")
    for name, row in zip(names, table.itertuples(), strict=True):
        scores = f"{row.qm:6.3f} {row.qn:7.2f} {row.qh:7.2f} {row.q:7.2f} {row.utility:7.1f}"
        print(f"{name:{width}} {scores} {'yes' if row.accept else 'no':6} {row.reason}".rstrip())
