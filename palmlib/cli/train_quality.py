"""``palmlib train-quality``: learn a model for Qn and Qh from good vein images."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import DataError, InputError
from .options import BitDepth, Pattern

if TYPE_CHECKING:
    from ..datasets import Dataset


def run(
    data: Annotated[Path, typer.Argument(help="A folder of ROIs or whole hands, or a manifest.")],
    out: Annotated[Path, typer.Option(help="The JSON file to write.")],
    choose: Annotated[
        int | None,
        typer.Option(min=1, help="Take only this many: evenly lit, with clear veins, spread over the palms."),
    ] = None,
    half: Annotated[
        int | None, typer.Option(min=1, max=2, help="Take only the first or the second half of the palms.")
    ] = None,
    light: Annotated[str | None, typer.Option(help="The light, if not the one nearest to 850 nm.")] = None,
    pattern: Pattern = None,
    bit_depth: BitDepth = None,
) -> None:
    """Train a model for Qn and Qh on good vein images, 40 or more.

    The shipped model comes from the NIR ROIs of PolyU Multispectral, with --half 1 --choose 120.
    """
    from ..quality.model import QualityModel
    from ..quality.selection import choose_good

    if out.suffix.lower() != ".json":
        raise InputError(f"--out must name a .json file, not {out}")
    dataset = _load(data, pattern, bit_depth, needs_labels=bool(half or light))
    if half:
        dataset = dataset.half(1 if half == 1 else 2)
    rows = dataset.rows(light or dataset.vein_light)
    rois = dataset.read(rows)
    if choose:
        chosen = choose_good(rois, rows["palm"], choose)
        rows, rois = rows.iloc[chosen], rois[chosen]
    part = f"half {half} of " if half else ""
    description = (
        f"{len(rois)} {dataset.source} ROIs from {part}{dataset.name}, light {rows['light'].iloc[0]}"
    )
    QualityModel.train(rois, description=description, names=list(rows["path"])).save(out)
    typer.echo(f"Trained on {description}. Wrote {out}")


def _load(data: Path, pattern: str | None, bit_depth: int | None, *, needs_labels: bool) -> Dataset:
    from ..datasets import load
    from ..datasets.layouts import MANIFEST
    from ..images import find_pictures

    try:
        return load(data, pattern, bit_depth=bit_depth)
    except DataError:
        # Training needs no identities, so a plain folder of pictures will do: each stands for a palm.
        plain = data.is_dir() and not (data / MANIFEST).exists() and "/" not in "".join(find_pictures(data))
        if pattern or needs_labels or not plain:
            raise
    return load(data, "{palm}", bit_depth=bit_depth)
