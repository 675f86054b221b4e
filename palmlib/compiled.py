"""The one way in which palmlib compiles a function with numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator like ``numba.njit(**options)`` that releases the GIL and caches on disk."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        # numba raises when neither the install nor the user's cache folder is writable.
        with suppress(RuntimeError):
            compiled.enable_caching()
        return compiled

    return decorate
