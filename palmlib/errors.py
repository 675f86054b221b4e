"""The errors that palmlib raises on purpose."""


class PalmError(Exception):
    """Base of every error that palmlib raises on purpose."""


class InputError(PalmError, ValueError):
    """An argument, array or setting cannot be used as given."""


class DataError(PalmError):
    """A file or folder is missing, unreadable or not laid out as expected."""


class ProtocolError(PalmError):
    """The data are sound but lack what an experiment needs, such as a second session."""


class CaptureError(PalmError):
    """A camera, an LED controller or the disk failed while taking a cube."""


class RoiError(PalmError):
    """No trustworthy ROI can be cut from a picture: a failure to acquire.

    Attributes
    ----------
    step : str
        The step of the extraction that gave up.
    cause : str
        What was wrong with the picture.
    file : str
        The picture's file, or "" for an array.
    """

    def __init__(self, step: str, cause: str, file: str = "") -> None:
        super().__init__(step, cause, file)
        self.step, self.cause, self.file = step, cause, file

    def __str__(self) -> str:
        return f"{self.file + ': ' if self.file else ''}no ROI at step '{self.step}': {self.cause}"
