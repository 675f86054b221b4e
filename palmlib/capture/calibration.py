"""What calibration finds for each light, and the file beside the rig file that keeps it."""

import io
import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..errors import CaptureError
from .storage import write_private

VERSION = 1


@dataclass
class Calibration:
    """Each light's exposure in milliseconds, and its flat field: a gain for each pixel."""

    exposures: dict[str, float] = field(default_factory=dict)
    flats: dict[str, np.ndarray] = field(default_factory=dict)

    def save(self, path: Path, setups: dict[str, str]) -> None:
        """Write an ``.npz`` file, whole or not at all. `setups` says how each light was made and seen."""
        header = json.dumps({"version": VERSION, "setups": setups, "exposures": self.exposures})
        content = io.BytesIO()
        flats = {f"flat_{light}": gains for light, gains in self.flats.items()}
        np.savez_compressed(content, allow_pickle=False, header=np.array(header), **flats)
        partial = path.with_name(f".{path.name}.partial")
        try:
            write_private(partial, content.getvalue())
            partial.replace(path)
        except OSError as error:
            raise CaptureError(f"cannot save the calibration as {path}: {error.strerror}") from error

    @classmethod
    def load(cls, path: Path, setups: dict[str, str]) -> Calibration:
        """Read what still holds: a light whose mix, camera or gain has changed since is left out."""
        if not path.exists():
            return cls()
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                header = json.loads(str(arrays["header"]))
                if header["version"] > VERSION:
                    raise CaptureError(f"{path} is from a newer palmlib: upgrade, or delete it and calibrate")
                valid = [light for light, setup in setups.items() if header["setups"].get(light) == setup]
                return cls(
                    {
                        light: float(header["exposures"][light])
                        for light in valid
                        if light in header["exposures"]
                    },
                    {light: arrays[f"flat_{light}"] for light in valid if f"flat_{light}" in arrays},
                )
        except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
            raise CaptureError(f"{path} is damaged: delete it, and calibrate again") from error
