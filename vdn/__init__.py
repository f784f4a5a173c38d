"""Find known rigid parts, and their poses, in one calibrated photograph.

    library = vdn.compile_library(["bracket.step", "wedge.step"])
    for found in library.match("bench.png", vdn.Camera.load("camera.yaml")).detections:
        print(found.model, found.score, found.pose.R, found.pose.t)

Names are imported when first used, so that `vdn --help` loads neither numba nor OpenCV.
"""

import logging

from vdn.errors import CameraError, LibraryError, ModelError, NetworkError, PictureError, QueryError, VdnError
lazy from vdn.api.batch import match_many
lazy from vdn.api.extension import Match, extend
lazy from vdn.api.library import Library, compile_library, load
lazy from vdn.api.tracker import Tracker, track
lazy from vdn.board.lens import calibrate
lazy from vdn.board.locate import locate
lazy from vdn.board.pattern import Board
lazy from vdn.camera import Camera, Place
lazy from vdn.inspection.results import Inspection
lazy from vdn.inspection.tolerances import Tolerances
lazy from vdn.picture.decode import read_picture
lazy from vdn.picture.exif import camera_from_exif
lazy from vdn.pose.transform import Pose
lazy from vdn.report.results import Arrangement, Detection, Result
lazy from vdn.search.options import Options

__version__ = "0.1.0"

__all__ = [
    "Arrangement",
    "Board",
    "Camera",
    "CameraError",
    "Detection",
    "Inspection",
    "Library",
    "LibraryError",
    "Match",
    "ModelError",
    "NetworkError",
    "Options",
    "PictureError",
    "Place",
    "Pose",
    "QueryError",
    "Result",
    "Tolerances",
    "Tracker",
    "VdnError",
    "calibrate",
    "camera_from_exif",
    "compile_library",
    "extend",
    "load",
    "locate",
    "match_many",
    "read_picture",
    "track",
]

logging.getLogger(__name__).addHandler(logging.NullHandler())
