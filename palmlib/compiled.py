"""The one way in which palmlib compiles a function with numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import codegen, config
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


def has_avx512() -> bool:
    """Tell whether kernels are compiled for AVX-512. numba's cache keeps each processor's code apart."""
    chosen = vars(config)["CPU_FEATURES"]
    features = codegen.get_host_cpu_features() if chosen is None else chosen
    return "+avx512f" in features


class _Cache(FunctionCache):
    """numba's cache on disk, but quicker to load, and never the cause of an error."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import all of its compiler, and SciPy, which takes a third of a short command's
        # time. Compiled code needs only the runtime, and the compiler imports the rest itself on a miss.
        rtsys.initialize(target_context)
        with suppress(OSError):
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # such as a full disk
            super().save_overload(sig, data)


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator like ``numba.njit(**options)`` that releases the GIL and caches on disk."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        # numba raises when neither the install nor the user's cache folder is writable.
        with suppress(RuntimeError):
            compiled._cache = _Cache(function)
        return compiled

    return decorate
