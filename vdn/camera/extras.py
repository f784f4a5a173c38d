"""The check on what no reader took from a calibration file: none of it may describe the lens.

A value passes if its name says that it is about something else, or if no lens could be written so: as words, a count,
or a long table. Any other is refused, since leaving out a lens gives wrong poses that look right.
"""

import re
from collections.abc import Mapping
from typing import Any

from vdn.camera.fields import items
from vdn.errors import CameraError

_MOST_TERMS = 24  # a longer list is a table of corners or poses
_MOST_COUNTS = 4  # whole numbers, as in a rectangle
_MOST_WORDS = 3  # in the name of a lens model; more are a sentence


def _words(patterns: str) -> re.Pattern[str]:
    """A search for a word that starts with one of the patterns. A final "." asks for the whole word."""
    return re.compile(r"\b(?:" + "|".join(re.sub(r"\.$", r"\\b", word) for word in patterns.split()) + ")")


# These settle it, whatever else the name holds: `distortion_std_dev`, `depth_intrinsics`.
_OTHER_SUBJECT = _words(
    "err rms reproj residual std sigma uncertain cov(ariance)?. deviation comment note remark description "
    "extrinsic pose rotation translation depth imu"
)
# A camera may be called "fisheye_left"; but `model_name` and `distortion_file` are about the lens.
_LABEL = _words("name id. serial label title file path (ros)?topic author operator vendor manufacturer device")
_NOT_A_LABEL = _words("model distortion")
_SETTING = _words("fix estimate. flag num(ber)?. count.")  # of the calibrator: `fix_k1`
_MODELS = (
    r"fish omni(?!\s?vision) mei. e?ucm. unified ^ds$ (double)?spher kannala kb\d*. equi(?!p|val) f?theta "
    "atan. division scaramuzza ocam catadiop stereographic orthographic telecentric cylindric panoram cahv tsai "
    r"brown radtan radial rational poly(nom\w*)?\d*. prism spline inverse"
)
_MODEL = _words(_MODELS + " fov.")
_LENS = _words(
    _MODELS + r" dist(?!ance|ri) coef tangential decenter skew intrinsic lut. lookup [kpsbd]\d\d?. [kd]c?. "
    "xi. alpha beta kappa omega lambda tau[xy]?."
)
_HARMLESS = _words(
    # When, how and how well it was calibrated.
    "date time stamp created calibrated version ret(val)?. score quality accuracy mean avg coverage sharp elapsed "
    "duration board chess checker charuco aruco april tag marker pattern target detect square grid spacing cell corner "
    "(obj|img)?p(oin)?ts?. view frame sample criteria eps "
    # Where the camera is.
    "[rt]. [rt]vec transform position orientation quat euler roll pitch yaw baseline distance world hand robot mount "
    "rectification essential fundamental homography elev azimuth latitude longitude altitude aabb near far "
    # Its settings, and what follows from the camera matrix.
    "fps rate hz exposure gain gamma iso. shutter delay latency readout temp humidity white bright contrast focus "
    "aperture iris f. focal principal [hvd]?fov field angle aspect sensor pixel size width height mm. um. unit "
    "meta info"
)
_KNOWN_BY_TERMS = (
    ({"xi", "alpha"}, "the double sphere lens model"),
    ({"alpha", "beta"}, "the extended unified (EUCM) lens model"),
    ({"xi"}, "the omnidirectional (Mei's unified) lens model"),
)


def names_a_model(text: str) -> bool:
    """Whether some words name a lens model, supported or not."""
    return bool(_MODEL.search(_spaced(text)))


def check(unread: Mapping[str, Any]) -> None:
    """Raise CameraError, with their names, if any of the values could describe the lens."""
    doubts = [doubt for name, value in unread.items() for doubt in _doubts((name,), value, False)]
    last_names = {path[-1].lower() for path, _ in doubts}
    for terms, model in _KNOWN_BY_TERMS:
        if terms <= last_names:
            raise CameraError(f"has the {' and '.join(sorted(terms))} of {model}, which is not supported")
    if doubts:
        names = dict.fromkeys(repr(".".join(path))[:60] + words for path, words in doubts)
        raise CameraError(
            f"{', '.join(list(names)[:6])} may describe the lens, and is not understood; give OpenCV's coefficients "
            "as distortion_coefficients, and remove what is not about the lens"
        )


def _doubts(path: tuple[str, ...], value: Any, excused: bool) -> list[tuple[tuple[str, ...], str]]:
    """The doubtful values at or under `path`, each with its words if it is text. A harmless name excuses its parts."""
    name = _spaced(path[-1])
    if _OTHER_SUBJECT.search(name) or (_LABEL.search(name) and not _NOT_A_LABEL.search(name)):
        return []
    of_lens = bool(_LENS.search(name)) and not _SETTING.search(name)
    excused = not of_lens and (excused or bool(_HARMLESS.search(name)))
    parts = items(value)
    records = [part for part in parts if isinstance(part, Mapping)]
    doubts = [doubt for record in records for key in record for doubt in _doubts((*path, key), record[key], excused)]
    text = " ".join(str(part) for part in parts if not isinstance(part, Mapping))
    if len(records) < len(parts) and _could_be_lens(text, of_lens, excused):
        doubts.append((path, f" ({text:.40})" if names_a_model(text) else ""))
    return doubts


def _could_be_lens(text: str, of_lens: bool, excused: bool) -> bool:
    try:
        values = [float(word) for word in re.findall(r"[^\s,;()\[\]]+", text)]
    except ValueError:
        if of_lens:
            return text.lower() not in ("false", "no", "none")
        return len(text.split()) <= _MOST_WORDS and names_a_model(text)
    if of_lens:
        return any(values) or not values
    counts = len(values) <= _MOST_COUNTS and not re.search(r"\d,\d", text) and all(v.is_integer() for v in values)
    return any(values) and not (excused or counts or len(values) > _MOST_TERMS)


def _spaced(name: str) -> str:
    """`cameraMatrix_std` as "camera matrix std"."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower()
