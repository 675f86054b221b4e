"""Run notebooks through papermill, each in a fresh kernel of this very interpreter."""

import json
import os
import sys
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from ..datasets.layouts import find_samples
from ..errors import InputError, PalmError, ProtocolError
from .folder import RunFolder
from .notebooks import STUDIES, Role, find_notebooks
from .parameters import check_names, converted, literals

PathLike = str | os.PathLike[str]


def reproduce(
    *,
    data: PathLike | None = None,
    vein_data: PathLike | None = None,
    out: PathLike = "results",
    only: Iterable[str] = (),
    pattern: str | None = None,
    bit_depth: int | None = None,
    notebooks: PathLike | None = None,
    parameters: Mapping[str, Any] | None = None,
) -> Path:
    """Run the study notebooks, write the run folder, and return the path of its ``index.html``.

    Parameters
    ----------
    data, vein_data
        The palmprint set and the vein set, as `load` takes them. Where one is not given, its notebooks
        use the simulator.
    out
        The run folder. It changes only once every notebook has run, and keeps other studies' results.
    only
        Notebooks' names without their numbers. By default all run. One whose needs the data do not meet
        is reported as not run.
    notebooks
        A folder of edited copies, to run in place of the shipped notebooks.
    parameters
        Values for the notebooks' parameters, such as ``{"palms": 100, "seed": 1}``.
    """
    only, parameters = [only] if isinstance(only, str) else list(only), dict(parameters or {})
    sets = {key: path for key, path in {"data": data, "vein_data": vein_data}.items() if path is not None}
    for path in sets.values():
        find_samples(path, pattern)  # a wrong path fails now, not minutes into the run
    paths = {key: str(Path(path).expanduser().absolute()) for key, path in sets.items()}
    reading = {"pattern": pattern or "", "bit_depth": bit_depth or 0}
    jobs = _jobs(_choose(find_notebooks(notebooks), only), paths, reading, parameters)
    settings = {**paths, "only": only, "pattern": pattern, "bit_depth": bit_depth, **parameters}
    with RunFolder(out) as folder:
        records = []
        for number, (name, (notebook, values)) in enumerate(jobs.items(), start=1):
            label = f"[{number}/{len(jobs)}] {name} on {Path(values.get('data') or 'simulated palms').name}"
            try:
                records.append(_run(name, notebook, values, folder.staging, label))
            except ProtocolError as lack:
                print(f"{label}: not run, as {lack}", file=sys.stderr)
                records.append({"name": name, "parameters": values, "not_run": str(lack)})
        if all("not_run" in record for record in records):
            raise ProtocolError(f"notebook '{name}' cannot run on these data: {records[-1]['not_run']}")
        return folder.publish(records, settings)


def _choose(available: dict[str, Path], only: list[str]) -> dict[str, Path]:
    runnable = {name: path for name, path in available.items() if name not in ("index", "capture", "explore")}
    wanted = {name.strip().lower().replace("-", "_") for name in only} or STUDIES.keys() & runnable.keys()
    if unknown := sorted(wanted - {name.lower() for name in runnable}):
        raise InputError(f"there is no notebook '{unknown[0]}' to run; choose from {', '.join(runnable)}")
    if not wanted:
        raise InputError(f"name the notebooks to run with --only; there are {', '.join(runnable)}")
    return {name: path for name, path in runnable.items() if name.lower() in wanted}


def _jobs(
    chosen: dict[str, Path], paths: dict[str, str], reading: dict[str, Any], overrides: dict[str, Any]
) -> dict[str, tuple[Path, dict[str, Any]]]:
    """Return each notebook's path and the values of all its parameters."""
    jobs = {}
    known: dict[str, Any] = {}
    for name, notebook in chosen.items():
        cells = nbformat.read(notebook, as_version=4).cells
        values = literals("\n".join(c.source for c in cells if "parameters" in c.metadata.get("tags", [])))
        if not {"data", "out"} <= values.keys():
            raise InputError(f"{notebook} needs a cell tagged 'parameters' that sets data and out")
        role = STUDIES.get(name, Role(("data", "vein_data"), values.get("palms", 0)))
        data = next((paths[key] for key in role.reads if key in paths), "")
        ours = {"data": data, "palms": role.palms, **reading}
        values |= {key: value for key, value in ours.items() if key in values}
        settable = {key: value for key, value in values.items() if key not in ("data", "out", *reading)}
        values |= {key: converted(key, overrides[key], settable[key]) for key in overrides.keys() & settable}
        known |= settable
        del values["out"]
        jobs[name] = notebook, values
    check_names(overrides, known)
    if paths and not any(values["data"] for _, values in jobs.values()):
        right = "--vein-data" if "data" in paths else "--data"
        raise InputError(
            f"{', '.join(jobs)} would run on the simulator, not on your data; give them as {right}"
        )
    return jobs


class _OwnKernel(AsyncKernelManager):
    def __init__(self, **options: Any) -> None:
        # With no folders to search, "python3" is this interpreter and never a user-level kernel.
        specs = KernelSpecManager(kernel_dirs=[])
        super().__init__(kernel_spec_manager=specs, transport_encryption="auto", **options)

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        await super().start_kernel(env=os.environ | {"TQDM_DISABLE": "1"}, **options)


def _run(name: str, notebook: Path, values: dict[str, Any], staging: Path, label: str) -> dict[str, Any]:
    """Execute one notebook into `staging` and return its study's record."""
    executed = staging / "notebooks" / notebook.name
    executed.parent.mkdir(exist_ok=True)
    started = time.monotonic()
    try:
        # papermill reads braces in its paths as placeholders.
        source, target = (str(path).replace("{", "{{").replace("}", "}}") for path in (notebook, executed))
        result = papermill.execute_notebook(
            source,
            target,
            values | {"out": str(staging)},
            kernel_name="python3",
            kernel_manager_class=_OwnKernel,
            progress_bar={"desc": label, "unit": "cell", "leave": False, "disable": None},
            extra_arguments=["--IPKernelApp.log_level=CRITICAL"],  # it logs its own shutdown as an error
            request_save_on_cell_execute=False,
        )
    except papermill.PapermillExecutionError as error:
        executed.unlink()
        if error.ename == ProtocolError.__name__:
            raise ProtocolError(error.evalue) from None
        cause = f"cell {error.exec_count}: {error.ename}: {error.evalue}"
        raise PalmError(f"notebook '{name}' failed in {cause}\nEarlier results are unchanged.") from error
    except DeadKernelError as error:
        raise PalmError(f"notebook '{name}' failed: its kernel died, perhaps for lack of memory") from error
    print(f"{label}: {time.monotonic() - started:.0f} s", file=sys.stderr)
    # The staging folder is about to go; a rerun of the saved notebook should only show its results.
    for cell in result.cells:
        if "injected-parameters" in cell.metadata.get("tags", []):
            cell.source = "\n".join(line for line in cell.source.split("\n") if not line.startswith("out = "))
    nbformat.write(result, executed)
    record: dict[str, Any] = {}
    for saved in staging.glob("*.json"):
        record = json.loads(saved.read_text(encoding="utf-8"))
        saved.unlink()
    title = result.cells[0].source.partition("\n")[0].lstrip("# ")
    return record | {"name": name, "title": title, "notebook": notebook.name, "parameters": values}
