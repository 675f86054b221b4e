"""``palmlib evaluate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from .options import BitDepth, MoreNames, Pattern, names_in

if TYPE_CHECKING:
    import pandas as pd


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
    table, index = write_evaluation(
        data,
        matchers or [None],
        out,
        protocol=protocol,
        fmr=fmr,
        accepted_only=accepted_only,
        loading=loading,
    )
    print(f"Protocol: {table['protocol'][0]}. Intervals are 95%, by resampling palms.\n")
    print(_printable(table).to_string(index=False))
    print(f"\nThe report is {index}")


def _printable(table: "pd.DataFrame") -> "pd.DataFrame":
    def cells(row: "pd.Series") -> dict[str, str]:
        fnmr = f"{row.fnmr:.3f} ({row.false_non_matches}/{row.genuine_pairs})"
        return {
            "matcher": row.matcher,
            "light": row.light,
            "EER %": f"{row.eer:.3f} [{row.eer_low:.3f}, {row.eer_high:.3f}]",
            f"FNMR % at FMR {row.at_fmr:g}%": fnmr if row.fnmr >= 0 else "too few pairs",
            "rank-1 %": f"{row.rank1:.2f} ({row.probes - row.rank1_errors}/{row.probes})",
            "d'": f"{row.d_prime:.2f}",
            "impostor pairs": str(row.impostor_pairs),
            "not acquired": str(row.failures_to_acquire),
        }

    return table.apply(cells, axis=1, result_type="expand")
