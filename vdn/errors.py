"""Every error that vdn raises on purpose. A message names the file, where there is one, and the cause."""


class VdnError(Exception):
    """Bad input, or a job past a stated limit."""


class ModelError(VdnError):
    """A model cannot be read, or is not a part that vdn can find."""


class LibraryError(VdnError):
    """A library file cannot be read or written."""


class NetworkError(VdnError):
    """A network is not well formed, or lacks the node or object asked for."""


class CameraError(VdnError):
    """A calibration cannot be read, or does not fit the picture."""


class PictureError(VdnError):
    """A picture cannot be read."""


class QueryError(VdnError):
    """A query is refused, is wrong, or ran out of time."""
