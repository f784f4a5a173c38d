"""nerfstudio's and Instant NGP's `transforms.json`: a camera at the top, or in each of the frames."""

from vdn.camera.fields import Document, Fields
from vdn.camera.formats import colmap
from vdn.errors import CameraError

# The format's own example gives a fisheye such traces of p1 and p2, and its manual says that they are not used.
_TRACE = 1e-4
_SCENE = ("scale", "offset", "appliedscale")  # these place the scene in a unit cube


def read(document: Document) -> list[Document]:
    frames = document.get("frames")
    if not (isinstance(frames, list) and frames and all(isinstance(frame, dict) for frame in frames)):
        frames = [{}]
    if "fl_x" not in document and "fl_x" not in frames[0]:
        return []
    shared = {name: value for name, value in document.items() if name != "frames"}
    return [_camera(Fields(shared | frame)) for frame in frames]


def _camera(fields: Fields) -> Document:
    fields.take(*_SCENE)
    given = fields.scalars("flx", "fly", "cx", "cy")
    if len(given) < 4:
        raise CameraError("nerfstudio's camera needs all of fl_x, fl_y, cx and cy")
    camera: Document = {"fx": given["flx"], "fy": given["fly"]}
    camera |= {name: given[name] - colmap.FIRST_PIXEL for name in ("cx", "cy")}

    model = fields.unread.pop("camera_model", "OPENCV")
    if not isinstance(model, str) or model not in colmap.MODELS:
        raise CameraError(f"nerfstudio's camera_model {model!r:.40} is not supported: OPENCV and OPENCV_FISHEYE are")
    fisheye = fields.unread.pop("is_fisheye", False) is True or model == "OPENCV_FISHEYE"
    if fisheye:
        camera |= {name: value for name, value in fields.scalars("p1", "p2").items() if abs(value) > _TRACE}
    elif not fields.find("k5") and fields.scalars("k4").get("k4"):
        raise CameraError("nerfstudio's k4 in an ordinary lens is a term in r⁸, which is not supported")
    return fields.unread | camera | {"camera_model": "OPENCV_FISHEYE" if fisheye else "OPENCV"}
