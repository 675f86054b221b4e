"""The one way in which palmlib compiles a function with numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import codegen, config


def has_avx512() -> bool:
    """Tell whether kernels are compiled for AVX-512. numba's cache keeps each processor's code apart."""
    chosen = vars(config)["CPU_FEATURES"]
    features = codegen.get_host_cpu_features() if chosen is None else chosen
    return "+avx512f" in features


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator like ``numba.njit(**options)`` that releases the GIL and caches on disk."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        # numba raises when neither the install nor the user's cache folder is writable.
        with suppress(RuntimeError):
            compiled.enable_caching()
        return compiled

    return decorate
