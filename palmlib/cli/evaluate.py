"""``palmlib evaluate``."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .options import BitDepth, MoreNames, Pattern, names_in


def run(
    folder: Annotated[
        str, typer.Argument(metavar="DIR", help="A folder of ROIs or whole hands, or a manifest.")
    ],
    more: MoreNames = None,
    matcher: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME ...", help="Such as compcode, or all. [default: our best]"),
    ] = None,
    light: Annotated[
        list[str] | None, typer.Option(metavar="NAME ...", help="[default: each light, then all fused]")
    ] = None,
    protocol: Annotated[
        str | None,
        typer.Option(help="sessions, all-pairs, one-sample or paper. [default: sessions if there are two]"),
    ] = None,
    fmr: Annotated[float, typer.Option(min=0, max=1, help="The FMR, as a fraction, for the FNMR.")] = 1e-4,
    accepted_only: Annotated[
        bool, typer.Option("--accepted-only", help="Leave out the images that `palmlib quality` rejects.")
    ] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the report.")] = Path("results/evaluation"),
    pattern: Pattern = None,
    bit_depth: BitDepth = None,
) -> None:
    """Measure error rates, print them, and save a report with the plots."""
    from ..datasets import load
    from ..lights import COMPOSITES, light_name
    from ..matching import MATCHERS, make_matcher
    from ..reproduce.evaluation import write_evaluation
    from ..reproduce.recognition import brief

    further = names_in(more)
    are_matchers = [name for name in further if matcher and (not light or name.lower() in MATCHERS)]
    if further and not (matcher or light):
        raise InputError(f"'{further[0]}' needs an option before it, such as --light or --matcher")
    matchers = [name.lower() for name in names_in(matcher, are_matchers)]
    matchers = list(MATCHERS) if matchers == ["all"] else matchers
    for name in matchers:
        make_matcher(name)  # a misspelt name fails before any frame is cropped
    lights = [light_name(name) for name in names_in(light, further) if name not in are_matchers] or None
    if lights and set(lights) & set(COMPOSITES):
        data = load(folder, pattern, bit_depth=bit_depth).with_mixes().select(lights=lights)
    else:
        data = load(folder, pattern, lights=lights, bit_depth=bit_depth)
    print(data)
    for copy in data.duplicates().itertuples():
        print(f"duplicate, left out: {copy.image} is the same picture as {copy.copy_of}")
    loading = {"data": folder, "pattern": pattern, "bit_depth": bit_depth, "lights": lights}
    table, findings, index = write_evaluation(
        data,
        matchers or [None],
        out,
        protocol=protocol,
        fmr=fmr,
        accepted_only=accepted_only,
        loading=loading,
    )
    print(f"Protocol: {table['protocol'][0]}. Intervals are 95%, by resampling palms.\n")
    print(brief(table).to_string(index=False))
    print()
    print(*map(textwrap.fill, findings), f"The report is {index}", sep="\n\n")
