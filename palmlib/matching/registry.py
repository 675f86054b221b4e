"""The matchers by name."""

import inspect
from typing import Any

from ..errors import InputError
from .base import Matcher
from .codes import BOCV, RLOC, CompCode, OrdinalCode, PalmCode
from .elastic import ElasticMatcher
from .subspace import PCA, RowPCA, TwoDirectionalPCA

MATCHERS: dict[str, type[Matcher]] = {
    "pca": PCA,
    "2dpca-rows": RowPCA,
    "2dpca": TwoDirectionalPCA,
    "palmcode": PalmCode,
    "compcode": CompCode,
    "ordinal": OrdinalCode,
    "rloc": RLOC,
    "bocv": BOCV,
    "elastic": ElasticMatcher,
}
"""Each matcher's class under its lower-case name. Add your own to use it wherever a name is taken."""

DEFAULT_MATCHER = "elastic"


def make_matcher(name: str | None = None, **settings: Any) -> Matcher:
    """Return the matcher of that name, in any case, or the default one; `settings` go to its class."""
    classes = {known.lower(): kind for known, kind in MATCHERS.items()}
    key = DEFAULT_MATCHER if name is None else str(name).strip().lower()
    if key not in classes:
        raise InputError(f"there is no matcher {name!r}; choose from {', '.join(classes)}")
    signature = inspect.signature(classes[key])
    try:
        signature.bind(**settings)
    except TypeError as error:
        known = ", ".join(signature.parameters) or "none"
        raise InputError(f"the matcher {key!r} {error}; its settings are: {known}") from None
    return classes[key](**settings)


def as_matcher(matcher: str | Matcher | None) -> Matcher:
    """Return a matcher as it is, or make the one of that name."""
    return matcher if isinstance(matcher, Matcher) else make_matcher(matcher)
