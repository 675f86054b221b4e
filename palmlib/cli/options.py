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
MoreNames = Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")]
"""Catches the further names in ``--only tilt distortion``, as an option takes one value."""


def names_in(*groups: list[str] | None) -> list[str]:
    """Return the distinct names given by repeating an option, or with spaces or commas between them."""
    names = (name.strip() for group in groups for text in group or [] for name in text.split(","))
    return list(dict.fromkeys(filter(None, names)))
