"""Run a peer or a command in a process of its own, on one thread or all cores, and print tables."""

import math
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
PEERS = HERE.parent / ".peers"

_THREAD_LIMITS = ("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")

problems: list[str] = []
"""Failed rows and answers that disagree. They are told at the end, so that the other rows still run."""

# A child's peak memory starts from its parent's on Linux, so a small process stands in between.
_STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[1:])
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


def environment(one_thread: bool) -> dict[str, str]:
    return os.environ | {"TQDM_DISABLE": "1"} | dict.fromkeys(_THREAD_LIMITS if one_thread else (), "1")


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    printed: list[str]


def run(command: Sequence[object], *, one_thread: bool = False, **variables: str) -> Run:
    """Run a command, and return its wall time and the peak memory of its largest process."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", _STOPWATCH, *map(str, command)],
        env=environment(one_thread) | variables,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    *printed, last = done.stdout.splitlines()
    seconds, peak = last.split()
    return Run(float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024), printed)


def install(package: str) -> tuple[Path, str]:
    """Install a peer from PyPI in an environment of its own. Return the interpreter and the version."""
    uv, python = [sys.executable, "-m", "uv", "--quiet"], PEERS / package / "bin" / "python"
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, PEERS / package], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, package], check=True)
    query = "import importlib.metadata, sys; print(importlib.metadata.version(sys.argv[1]))"
    return python, subprocess.check_output([python, "-c", query, package], text=True).strip()


@contextmanager
def peer_process(python: Path, job: str, one_thread: bool) -> Iterator[subprocess.Popen[str]]:
    command = [python, HERE / "peer_jobs.py", job]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment(one_thread)) as peer:
        yield peer


def duration(seconds: float) -> str:
    """Return a time to about three digits, in a fitting unit."""
    if math.isnan(seconds):
        return "**failed**"
    factor, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "µs")
    return f"{float(f'{seconds * factor:.3g}'):,g} {unit}"


def memory(size: float) -> str:
    return f"{size / 1e9:.2f} GB"


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
