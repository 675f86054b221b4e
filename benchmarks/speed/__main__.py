"""Time palmlib, beside its peers and alone, and print the Markdown tables of docs/speed.md.

    python benchmarks/speed [PART | PART:ROW ...]        or        make benchmark ONLY="peers startup"

Without a name every part runs. The pictures are simulated unless $PALM_DATA holds `polyu-ms`.
"""

import platform
import re
import sys
import tempfile
import time
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import NamedTuple

import features
import joblib
import peers
from material import Material
from running import problems

from palmlib.compiled import has_avx512
from palmlib.matching import MATCHERS


class Part(NamedTuple):
    title: str
    run: Callable[[Material, list[str]], None]
    rows: Collection[str] = ()


PARTS = {
    "peers": Part("Beside the peers: one thread, CPU time", peers.compare, peers.CONTESTS),
    "peers-cores": Part(
        "Beside the peers: all cores, wall time",
        partial(peers.compare, all_cores=True),
        [name for name in peers.CONTESTS if name != "load"],
    ),
    "startup": Part("Starting", features.startup),
    "matchers": Part("Matchers", features.matchers, MATCHERS),
    "functions": Part("Functions", features.functions, features.FUNCTIONS),
    "commands": Part("Commands", features.commands, features.COMMANDS),
    "notebooks": Part("Notebooks", features.notebooks, features.NOTEBOOKS),
    "tenfold": Part("Ten times the paper's size, all cores", features.tenfold, features.TENFOLD),
}


def choose(names: list[str]) -> dict[str, list[str]]:
    """Return the rows wanted of each part."""
    chosen: dict[str, list[str]] = {}
    for name in names or PARTS:
        part, _, row = name.partition(":")
        if part not in PARTS or (row and row not in PARTS[part].rows):
            known = "\n".join(
                f"    {key}: {' '.join(value.rows)}".rstrip(": ") for key, value in PARTS.items()
            )
            sys.exit(f"{__doc__}\nThe parts, and their rows:\n{known}")
        chosen.setdefault(part, []).extend([row] if row else PARTS[part].rows)
    return chosen


def processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return (model[1] if model else platform.machine()) + (" with AVX-512" if has_avx512() else "")


def main(names: list[str]) -> None:
    chosen = choose(names)
    with tempfile.TemporaryDirectory(prefix="palmlib-speed-") as scratch:
        material = Material(Path(scratch))
        print(f"Hardware: {joblib.cpu_count()} cores of {processor()}. Python {platform.python_version()}.")
        print(f"Data: {material}.\n")
        for name, rows in chosen.items():
            print(f"### {PARTS[name].title}\n", flush=True)
            start = time.perf_counter()
            PARTS[name].run(material, rows)
            print(f"<!-- {name} took {time.perf_counter() - start:.0f} s -->\n")


if __name__ == "__main__":
    main(sys.argv[1:])
    sys.exit("\n".join(problems) or None)
