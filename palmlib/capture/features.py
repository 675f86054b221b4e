"""Read and write a camera's GenICam features as plain values, checking every write."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import CaptureError


@contextmanager
def camera_errors(action: str) -> Iterator[None]:
    """Turn the errors of GenICam's libraries into a `CaptureError` that says what was being done."""
    from genicam import genapi, gentl

    try:
        yield
    except (genapi.GenericException, gentl.GenericException) as error:
        # After " : " comes a place in GenICam's own source.
        cause = str(error).split(" : ")[0].removeprefix("GenTL exception: ").strip()
        lost = "" if isinstance(error, genapi.GenericException) else "; it may be unplugged or in use"
        raise CaptureError(f"the camera failed to {action}{lost}: {cause}") from error


class Features:
    """A camera's node map. No node leaves this class: touching one after closing crashes the process."""

    def __init__(self, node_map: Any) -> None:
        self._node_map = node_map

    def close(self) -> None:
        """Forget the node map, so that later use is an error."""
        self._node_map = None

    def has(self, name: str) -> bool:
        """Tell whether the camera offers this feature in its present state."""
        from genicam import genapi

        if self._node_map is None:
            raise CaptureError("the camera is closed, perhaps because another was opened: open it again")
        with camera_errors(f"look up {name}"):
            return self._node_map.has_node(name) and genapi.is_available(self._node_map.get_node(name))

    def first(self, *names: str) -> str | None:
        """Return the first of a feature's names, old and new, that this camera knows."""
        return next((name for name in names if self.has(name)), None)

    def _node(self, name: str) -> Any:
        if not self.has(name):
            raise CaptureError(f"the camera has no feature {name}")
        return self._node_map.get_node(name)

    def get(self, name: str) -> Any:
        """Return a feature's value from the camera itself, not from GenICam's cache."""
        with camera_errors(f"read {name}"):
            return self._node(name).get_value(False, True)

    def choices(self, name: str) -> list[str]:
        """Return the values that an enumeration can take now; none if the feature is missing."""
        with camera_errors(f"read {name}"):
            return list(self._node(name).symbolics) if self.has(name) else []

    def limits(self, name: str) -> tuple[float, float]:
        """Return a number's least and greatest value."""
        with camera_errors(f"read {name}"):
            node = self._node(name)
            return node.min, node.max

    def execute(self, name: str) -> None:
        """Run a command."""
        with camera_errors(f"run {name}"):
            self._node(name).execute()

    def set(self, name: str, value: Any, *, tolerance: float = 0.0) -> Any:
        """Write a feature, and return what it reads back.

        As cameras round, a number may come back off by 2% or by `tolerance`; anything else is an error.
        """
        from genicam import genapi

        with camera_errors(f"set {name} to {value}"):
            node = self._node(name)
            kinds = {genapi.IFloat: (int, float), genapi.IInteger: (int,), genapi.IBoolean: (bool,)}
            expected = kinds.get(type(node), (str,))
            if not hasattr(node, "value") or type(value) not in expected:
                raise CaptureError(f"the camera's {name} cannot take the value {value!r}")
            if isinstance(node, genapi.IEnumeration) and value not in (choices := self.choices(name)):
                raise CaptureError(f"the camera's {name} can be {', '.join(choices)}, but not {value}")
            if int in expected and not node.min <= value <= node.max:
                raise CaptureError(
                    f"the camera's {name} goes from {node.min:g} to {node.max:g}, not {value:g}"
                )
            if genapi.is_writable(node):  # a fixed feature is fine if it has the value already
                node.value = value
            taken = self.get(name)
            rounded = float in expected and math.isclose(taken, value, rel_tol=0.02, abs_tol=tolerance)
        if taken != value and not rounded:
            raise CaptureError(f"the camera ignored {name} = {value}: it reads back as {taken}")
        return taken

    def prefer(self, name: str, value: Any) -> None:
        """Set a feature if the camera has it and can change it to this value."""
        from genicam import genapi

        with camera_errors(f"set {name} to {value}"):
            writable = self.has(name) and genapi.is_writable(self._node(name))
        if writable and (not isinstance(value, str) or value in self.choices(name)):
            self.set(name, value)
