"""The run folder. Results are staged beside it and move in only when the whole run has succeeded."""

import json
import os
import platform
import shutil
import tempfile
import warnings
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from ..datasets.audit import checksum
from ..datasets.samples import name_some
from ..errors import DataError
from .notebooks import STUDIES
from .report import REPORT_FILES, files_of, write_report

RECORD = "run.json"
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

    Only files that an earlier run wrote are ever replaced or removed, and any that were edited since
    are moved aside.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()

    def __enter__(self) -> Self:
        self._refuse_foreign(REPORT_FILES, self._earlier_run()[0])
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
        earlier, checksums = self._earlier_run()
        records = [record for record in records if "not_run" not in record or record["name"] not in earlier]
        studies = earlier | {record["name"]: record | stamp for record in records}
        order = [name for name in dict.fromkeys([*STUDIES, *studies]) if name in studies]
        seeds = [record.get("parameters", {}).get("seed", 0) for record in records]
        fingerprints = {d["name"]: d["fingerprint"] for record in records for d in record.get("data", [])}
        run = {"format": FORMAT, **stamp, "parameters": parameters, "seed": next(iter(seeds), 0)}
        run |= {"fingerprint": fingerprints, "studies": [studies[name] for name in order]}
        write_report(run, self.staging)
        new = [*(file for record in records for file in files_of(record)), *REPORT_FILES]
        self._refuse_foreign(new, earlier)
        current = {*REPORT_FILES, *(file for study in studies.values() for file in files_of(study))}
        stale = {file for study in earlier.values() for file in files_of(study)} - current
        self._rescue_edits({*new, *stale}, checksums)
        checksums = {file: checksums[file] for file in current & checksums.keys()}
        checksums |= {file: checksum(self.staging / file) for file in new}
        record = json.dumps(run | {"checksums": dict(sorted(checksums.items()))}, indent=1)
        (self.staging / RECORD).write_text(record, encoding="utf-8")
        for file in [*new, RECORD]:
            (self.path / file).parent.mkdir(exist_ok=True)
            (self.staging / file).replace(self.path / file)
        for file in stale:
            (self.path / file).unlink(missing_ok=True)
        return self.path / "index.html"

    def _rescue_edits(self, files: set[str], checksums: dict[str, str]) -> None:
        present = sorted(file for file in files & checksums.keys() if (self.path / file).is_file())
        if edited := [file for file in present if checksum(self.path / file) != checksums[file]]:
            shelter = Path(tempfile.mkdtemp(prefix="edited-", dir=self.path))
            for file in edited:
                (shelter / file).parent.mkdir(exist_ok=True)
                (self.path / file).replace(shelter / file)
            warnings.warn(f"your edited {name_some(edited)} moved to {shelter}", stacklevel=3)

    def _earlier_run(self) -> tuple[dict[str, dict[str, Any]], dict[str, str]]:
        """Return the studies that the folder holds, by name, and their files' checksums."""
        record = self.path / RECORD
        if not record.is_file():
            return {}, {}
        try:
            run = json.loads(record.read_text(encoding="utf-8"))
            if run["format"] > FORMAT:
                raise DataError(f"{record} was written by a newer palmlib; upgrade, or choose another --out")
            return {study["name"]: study for study in run["studies"]}, dict(run.get("checksums", {}))
        except ValueError, KeyError, TypeError:
            raise DataError(f"{record} is not palmlib's record of a run; choose another --out") from None

    def _refuse_foreign(self, files: list[str], earlier: dict[str, dict[str, Any]]) -> None:
        ours = {file for study in earlier.values() for file in (*files_of(study), *REPORT_FILES)}
        for file in files:
            if file not in ours and (self.path / file).exists():
                raise DataError(
                    f"{self.path / file} is not from an earlier run and would be lost; choose another --out"
                )
