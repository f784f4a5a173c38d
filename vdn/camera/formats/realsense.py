"""The fields of librealsense's `rs2_intrinsics`: width, height, fx, fy, ppx, ppy, model and coeffs."""

import re

import numpy as np

from vdn.camera.fields import Document, Fields, numbers, plain, unique
from vdn.errors import CameraError

# In the order of the SDK's numbers for them.
_MODELS = ("none", "modifiedbrownconrady", "inversebrownconrady", "ftheta", "brownconrady", "kannalabrandt4")
_RENAMED = {"ppx": "cx", "ppy": "cy"}
_TOLERANCE = 0.25  # pixels, between the SDK's projection and OpenCV's


def read(document: Document) -> list[Document]:
    if "ppx" not in map(plain, document) and not document.keys() >= {"model", "coeffs"}:
        return []
    camera = unique((_RENAMED.get(plain(name), name), value) for name, value in document.items())
    key = "model" if "model" in camera else "distortion_model"
    # Python prints distortion.none or <distortion.none: 0>, and C has RS2_DISTORTION_NONE.
    model = re.sub(r"^<?(rs2)?distortion\.?|:\d>$", "", plain(camera.get(key, "")))
    model = {str(number): name for number, name in enumerate(_MODELS)}.get(model, model)
    if model == "ftheta":
        raise CameraError("RealSense's lens model ftheta is not supported")
    if model in ("modifiedbrownconrady", "inversebrownconrady"):
        _check_like_opencv(Fields(camera), camera[key])
        model = "brownconrady"
    if model in _MODELS:
        del camera[key]
        camera["projection_model"] = model
    return [camera]


def _check_like_opencv(fields: Fields, model: str) -> None:
    """Refuse a lens that OpenCV's formula, with the same coefficients, would not match.

    Despite its name, the SDK projects with the inverse model just as with the modified one: by OpenCV's formula,
    except that the tangential terms see the point after its radial scaling.
    """
    coefficients = fields.array(["coeffs", "distortioncoeffs", "distortioncoefficients", "distcoeffs"], 5)
    if coefficients is None:
        raise CameraError(f"names RealSense's lens model {model!r:.50}, but gives no coeffs")
    k1, k2, p1, p2, k3 = coefficients
    fx, fy, cx, cy = numbers(list(fields.scalars("fx", "fy", "cx", "cy").values()), "fx, fy, ppx and ppy", 4)
    if min(fx, fy) < 1:
        return  # Camera names that fault
    x, y = np.meshgrid(np.linspace(-cx, cx, 9) / fx, np.linspace(-cy, cy, 9) / fy)
    r2 = x * x + y * y
    # (dx, dy) = 2 (p2 x + p1 y) (x, y) (scale² - 1)
    scale = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
    difference = np.abs(2 * (p2 * x + p1 * y) * (scale**2 - 1)) * np.hypot(fx * x, fy * y)
    if difference.max() > _TOLERANCE:
        raise CameraError(
            f"RealSense's lens model {model!r:.50} is not supported with these coefficients: "
            f"it is up to {difference.max():.1f} pixels from OpenCV's"
        )
