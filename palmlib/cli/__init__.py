"""The ``palmlib`` command. Each subcommand is a module whose ``run`` imports what it needs when called."""

import atexit
import gc
import importlib
import pkgutil
import sys
import warnings

import typer

from ..errors import PalmError

app = typer.Typer(
    help="Palmprint and palm-vein research, from camera and LEDs to the finished table.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _module in pkgutil.iter_modules(__path__):
    if _run := getattr(importlib.import_module(f".{_module.name}", __name__), "run", None):
        app.command(_module.name.replace("_", "-"))(_run)


def main() -> None:
    """Run the command line, telling of our own errors and warnings in plain words."""
    warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
    # Searching the libraries' own objects for garbage, on import and at exit, is a quarter of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (PalmError, OSError) as error:
        sys.exit(f"error: {error}")
