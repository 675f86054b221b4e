"""``palmlib reproduce``."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .options import BitDepth, MoreNames, Pattern, names_in


def run(
    more: MoreNames = None,
    data: Annotated[str | None, typer.Option(metavar="DIR", help="Palmprints. [default: simulated]")] = None,
    vein_data: Annotated[
        str | None, typer.Option(metavar="DIR", help="Palm veins. [default: simulated]")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run folder.")] = Path("results"),
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME ...", help="These notebooks alone, such as illumination."),
    ] = None,
    pattern: Pattern = None,
    bit_depth: BitDepth = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="A notebook parameter, such as palms=100 or seed=1."
        ),
    ] = None,
    notebooks: Annotated[Path | None, typer.Option(metavar="DIR", help="Run your edited notebooks.")] = None,
) -> None:
    """Run the notebooks and gather their tables and figures into a report."""
    from ..reproduce import reproduce

    if more and not only:
        raise InputError(f"'{more[0]}' needs an option before it, such as --data or --only")
    if malformed := [setting for setting in settings or [] if "=" not in setting]:
        raise InputError(f"--set takes NAME=VALUE, not '{malformed[0]}'")
    index = reproduce(
        data=data,
        vein_data=vein_data,
        out=out,
        only=names_in(only, more),
        pattern=pattern,
        bit_depth=bit_depth,
        notebooks=notebooks,
        parameters=dict(setting.split("=", 1) for setting in settings or []),
    )
    print(f"The report is {index}")
