"""Notebook parameters. papermill only warns of a misspelt one and guesses at types; we check both."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import InputError


def literals(cell: str) -> dict[str, Any]:
    """Return the names and values that a parameters cell assigns."""
    return {
        statement.targets[0].id: ast.literal_eval(statement.value)
        for statement in ast.parse(cell).body
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)
    }


def _check_type(name: str, value: Any, default: Any) -> None:
    kinds = (int, float) if isinstance(default, float) else (type(default),)
    if default is not None and type(value) not in kinds:
        raise InputError(f"the parameter '{name}' takes a value like {default!r}, not {value!r}")


def check_names(given: Mapping[str, Any], known: Mapping[str, Any]) -> None:
    """Refuse a parameter that no notebook has."""
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"there is no parameter '{unknown[0]}'; the parameters are {', '.join(known)}")


def converted(name: str, value: Any, default: Any) -> Any:
    """Return `value`, which may be text from the command line, with the type of its default."""
    if isinstance(value, str) and not isinstance(default, str):
        try:
            value = ast.literal_eval(value.capitalize() if isinstance(default, bool) else value)
        except ValueError, SyntaxError:
            raise InputError(
                f"the parameter '{name}' takes a value like {default!r}, not {value!r}"
            ) from None
    _check_type(name, value, default)
    return value


def check_injected(cells: Sequence[str]) -> None:
    """Check the cell that papermill put after the parameters cell, among the `cells` run so far."""
    for before, cell in zip(cells, cells[1:], strict=False):  # noqa: RUF007
        if cell.startswith("# Parameters\n") and "out = " in before:
            given, defaults = literals(cell), literals(before)
            check_names(given, defaults)
            for name, value in given.items():
                _check_type(name, value, defaults[name])
