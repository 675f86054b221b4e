"""The run folder. Results are staged beside it and move in only when the whole run has succeeded."""

import json
import os
import platform
import shutil
import tempfile
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from ..errors import DataError
from .notebooks import STUDIES
from .report import REPORT_FILES, files_of, write_report

FORMAT = 1
"""The version of ``run.json``."""

_PACKAGES = (
    "palmlib",
    "numpy",
    "scipy",
    "pandas",
    "numba",
    "opencv-python-headless",
    "matplotlib",
    "papermill",
)


class RunFolder:
    """A context in which studies write to `staging`, and `publish` moves their results to `path`.

    Only files that an earlier run wrote are ever replaced or removed.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()

    def __enter__(self) -> Self:
        self._refuse_foreign(REPORT_FILES, self._earlier_studies())
        self._is_new = not self.path.exists()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self.staging = Path(tempfile.mkdtemp(prefix=".running-", dir=self.path))
        except OSError as error:
            raise DataError(f"cannot write results to {self.path}: {error.strerror}") from error
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.staging)
        if self._is_new and not any(self.path.iterdir()):
            self.path.rmdir()

    def publish(self, records: list[dict[str, Any]], parameters: dict[str, Any]) -> Path:
        """Move the studies' results in, rewrite the report, and return the path of ``index.html``."""
        stamp = {
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
        }
        earlier = self._earlier_studies()
        studies = earlier | {record["name"]: record | stamp for record in records}
        order = [name for name in dict.fromkeys([*STUDIES, *studies]) if name in studies]
        seeds = [record.get("parameters", {}).get("seed", 0) for record in records]
        fingerprints = {d["name"]: d["fingerprint"] for record in records for d in record.get("data", [])}
        run = {"format": FORMAT, **stamp, "parameters": parameters, "seed": seeds[0]}
        run |= {"fingerprint": fingerprints, "studies": [studies[name] for name in order]}
        write_report(run, self.staging)
        new = [*(file for record in records for file in files_of(record)), *REPORT_FILES]
        self._refuse_foreign(new, earlier)
        for file in new:
            (self.path / file).parent.mkdir(exist_ok=True)
            (self.staging / file).replace(self.path / file)
        current = {file for study in studies.values() for file in files_of(study)}
        for file in {file for study in earlier.values() for file in files_of(study)} - current:
            (self.path / file).unlink(missing_ok=True)
        return self.path / "index.html"

    def _earlier_studies(self) -> dict[str, dict[str, Any]]:
        record = self.path / "run.json"
        if not record.is_file():
            return {}
        try:
            run = json.loads(record.read_text(encoding="utf-8"))
            if run["format"] > FORMAT:
                raise DataError(f"{record} was written by a newer palmlib; upgrade, or choose another --out")
            return {study["name"]: study for study in run["studies"]}
        except (ValueError, KeyError, TypeError):
            raise DataError(f"{record} is not palmlib's record of a run; choose another --out") from None

    def _refuse_foreign(self, files: list[str], earlier: dict[str, dict[str, Any]]) -> None:
        ours = {file for study in earlier.values() for file in (*files_of(study), *REPORT_FILES)}
        for file in files:
            if file not in ours and (self.path / file).exists():
                raise DataError(
                    f"{self.path / file} is not from an earlier run and would be lost; choose another --out"
                )
