"""Options that several commands share."""

from typing import Annotated

import typer

Pattern = Annotated[
    str | None,
    typer.Option(
        help="How the files are named, such as '{palm}_{light}_{sample}', if that is not recognised."
    ),
]
BitDepth = Annotated[
    int | None,
    typer.Option(min=8, max=16, help="The bits that the camera filled in 16-bit files, such as 12."),
]
