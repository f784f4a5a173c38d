"""BOP's `scene_camera.json`: a camera for each picture, by the picture's number."""

from vdn.camera.fields import Document
from vdn.errors import CameraError


def read(document: Document) -> list[Document]:
    entries = list(document.values())
    if not all(isinstance(entry, dict) and entry.keys() & {"cam_K", "cam_model"} for entry in entries):
        return []
    for entry in entries:
        check(entry)
    return entries


def check(entry: Document) -> None:
    """Refuse the cameras of data sets such as HOT3D, whose lenses are not OpenCV's."""
    if isinstance(model := entry.get("cam_model"), dict):
        kind = model.get("projection_model_type", "no model named")
        raise CameraError(f"its cameras are given as cam_model ({kind!r:.40}), which is not supported: only cam_K is")
