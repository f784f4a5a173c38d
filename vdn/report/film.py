"""Writing canvases as a video."""

import os
from pathlib import Path

import cv2
import numpy as np

from vdn.errors import VdnError
from vdn.support.files import PathLike, begin_beside, discard, naming

CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}  # those that every build of OpenCV writes


class Film:
    """A context manager. However it ends, the frames so far make a whole file, which only then takes its name."""

    def __init__(self, path: PathLike, rate: float) -> None:
        self.path, self.rate, self.suffix, self.count = path, rate, Path(path).suffix.lower(), 0
        if self.suffix not in CODECS:
            raise VdnError(f"{os.fspath(path)}: a video's name must end in {', '.join(CODECS)}")
        self.target, self.writer = Path(os.path.realpath(path)), cv2.VideoWriter()

    def __enter__(self) -> Film:
        with naming(self.path):
            self.temporary = begin_beside(self.target, self.suffix)  # by which OpenCV chooses the container
        return self

    def add(self, canvas: np.ndarray) -> None:
        if not self.count:
            codec = cv2.VideoWriter.fourcc(*CODECS[self.suffix])
            if not self.writer.open(str(self.temporary), codec, self.rate, canvas.shape[1::-1]):
                raise VdnError(f"{os.fspath(self.path)}: cannot be written: OpenCV refuses this size or kind of video")
        self.writer.write(cv2.cvtColor(canvas, cv2.COLOR_RGB2BGR))
        self.count += 1

    def __exit__(self, *_: object) -> None:
        try:
            self.writer.release()
            if self.count:
                with naming(self.path):
                    # OpenCV does not report a write that failed.
                    if cv2.VideoCapture(str(self.temporary)).get(cv2.CAP_PROP_FRAME_COUNT) < self.count - 1:
                        raise VdnError("cannot be written whole: is the disk full?")
                    os.replace(self.temporary, self.target)
        finally:
            discard(self.temporary)
