"""The public databases' layouts, as their owners distribute them."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

Labels = tuple[str, int, int, str]
"""Palm, session, sample and light."""


class Layout(NamedTuple):
    """How one database names its files.

    `tail` matches the end of a lower-case path without its suffix, so wrapper folders do not matter.
    """

    database: str
    holds: Literal["rois", "frames", "either"]
    tail: str
    labels: Callable[[re.Match[str]], Labels]


_POLYU_BANDS = {"r": "red", "g": "green", "b": "blue", "i": "nir"}
_POLYU = r"/(?:(red|green|blue|nir)|multispectral_([rgbi]))/(\d+)/(\d)_(\d+)"


def _polyu(m: re.Match[str]) -> Labels:
    return m[3], int(m[4]), int(m[5]), m[1] or _POLYU_BANDS[m[2]]


def _casia_multispectral(m: re.Match[str]) -> Labels:
    return f"{m[1]}_{m[2]}", (int(m[4]) + 2) // 3, int(m[4]), m[3]


def _casia_palmprint(m: re.Match[str]) -> Labels:
    # One folder's files carry another subject's number; folders cannot repeat, so they decide.
    return f"{m[1] or m[2]}_{m[3]}", 1, int(m[4]), "white"


def _tongji(m: re.Match[str]) -> Labels:
    # Its print and vein databases are named alike, so the files do not tell the light.
    palm, sample = divmod(int(m[2]) - 1, 10)
    return f"{palm + 1:04}", int(m[1]), sample + 1, ""


def _polyu_ii(m: re.Match[str]) -> Labels:
    return f"{int(m[1]):03}", "fs".index(m[2]) + 1, int(m[3]), "white"


def _iit_delhi(m: re.Match[str]) -> Labels:
    return f"{m[2]}_{m[1][0]}", 1, int(m[3]), "white"


def _vera(m: re.Match[str]) -> Labels:
    return f"{m[1]}_{m[2]}", int(m[3]), int(m[4]), "nir"


_VERA = r"/\d+-[mf]/(\d+)_([lr])_(\d)_(\d+)"

# Where a folder holds both a database's ROIs and its frames, the earlier line wins.
LAYOUTS = (
    Layout("PolyU Multispectral", "rois", _POLYU + "_s", _polyu),
    Layout("PolyU Multispectral", "either", _POLYU, _polyu),
    Layout("CASIA Multi-Spectral", "either", r"/(\d+)_([lr])_(\d{3}|wht)_(0[1-6])", _casia_multispectral),
    Layout("CASIA Palmprint", "either", r"(?:/(\d{4}))?/(\d{4})_[mf]_([lr])_(\d+)", _casia_palmprint),
    Layout("Tongji", "either", r"/session([12])/(\d{5})", _tongji),
    Layout("PolyU II", "either", r"/polyu_(\d+)_([fs])_(\d+)", _polyu_ii),
    Layout("IIT Delhi", "either", r"/(left|right)/(\d{3})_(\d+)", _iit_delhi),
    Layout("IIT Delhi", "either", r"/(left|right) hand/(\d{3})_(\d+)", _iit_delhi),
    Layout("VERA Palmvein", "rois", "/roi" + _VERA, _vera),
    Layout("VERA Palmvein", "either", _VERA, _vera),
)
