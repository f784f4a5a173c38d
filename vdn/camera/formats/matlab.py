"""MATLAB's `cameraParameters` or `cameraIntrinsics`, as `jsonencode` writes them."""

import numpy as np

from vdn.camera.fields import Document, Fields, numbers
from vdn.errors import CameraError

_FIRST_PIXEL = 1  # where its centre lies


def read(document: Document) -> list[Document]:
    # Only MATLAB's exact spelling counts: a `radial_distortion` written by hand has OpenCV's pixel origin.
    if "CameraParameters2" in document:
        raise CameraError("holds MATLAB's stereo pair; save CameraParameters1 or CameraParameters2 alone")
    nested = document.get("Intrinsics")
    if "MappingCoefficients" in (nested if isinstance(nested, dict) else document):
        raise CameraError("MATLAB's fisheye model (Scaramuzza's, with MappingCoefficients) is not supported")
    if "RadialDistortion" not in document and not document.keys() >= {"FocalLength", "PrincipalPoint"}:
        return []
    fields = Fields(document)
    fields.take("intrinsics")  # cameraParameters repeats itself there
    camera: Document = {"K": _matrix(fields)}
    if (size := fields.array(["imagesize"], 0, 2)) is not None and len(size):
        camera["height"], camera["width"] = size
    if (radial := fields.array(["radialdistortion"], 2, 3, 6)) is not None:
        tangential = fields.array(["tangentialdistortion"], 2)
        k1, k2, *higher = radial
        camera["distortion"] = [k1, k2, *((0, 0) if tangential is None else tangential), *(higher or [0])]
    return [fields.unread | camera]


def _matrix(fields: Fields) -> np.ndarray:
    """The camera matrix, from each of the three ways in which MATLAB gives it."""
    found = {name: numbers(value, name, 9).reshape(3, 3) for name, value in fields.take("k").items()}
    for name, value in fields.take("intrinsicmatrix").items():
        found[name] = numbers(value, name, 9).reshape(3, 3).T
    focal, centre = fields.array(["focallength"], 2), fields.array(["principalpoint"], 2)
    skew = fields.scalars("skew").get("skew", next((K[0, 1] for K in found.values()), 0))
    if focal is not None and centre is not None:
        found["FocalLength"] = np.array([[focal[0], skew, centre[0]], [0, focal[1], centre[1]], [0, 0, 1]])
    if not found:
        raise CameraError("no camera matrix: expected MATLAB's K, IntrinsicMatrix, or FocalLength and PrincipalPoint")
    K, *others = found.values()
    if not all(np.allclose(K, other, rtol=0, atol=0.1) for other in others):
        raise CameraError(f"{' and '.join(found)} give different cameras")
    K[:2, 2] -= _FIRST_PIXEL
    return K
