"""A calibration's lens: its model and its coefficients, under the names that OpenCV and ROS give them."""

import re
from typing import Any

import numpy as np

from vdn.camera import extras
from vdn.camera.fields import Fields, items, plain
from vdn.errors import CameraError

_LISTS = (
    *("distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "distcoefs"),
    *("distortion", "dist", "d", "coeffs"),
)
_ORDINARY_TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4", "taux", "tauy")
_FISHEYE_TERMS = ("k1", "k2", "k3", "k4")

_MODEL_KEYS = ("distortionmodel", "distortiontype", "distmodel", "projectionmodel", "projectiontype")
# These may name a product instead, such as "Logitech C920".
_PRODUCT_KEYS = ("model", "modelname", "modeltype", "cameramodel", "cammodel", "cameratype", "lensmodel", "lenstype")
_FLAGS = ("fisheye", "fisheyemodel", "isfisheye", "usefisheye")
_ORDINARY = ("plumbbob", "rationalpolynomial", "radtan", "radialtangential", "brownconrady", "opencv", "fullopencv")
_FISHEYE = ("equidistant", "equi", "fisheye", "opencvfisheye", "kannalabrandt", "kannalabrandt4", "kb4")
_SILENT = ("", "pinhole", "perspective", "none")  # Kalibr's fisheyes are "pinhole" too
_TRUTH = {"1": True, "1.0": True, "true": True, "yes": True, "0": False, "0.0": False, "false": False, "no": False}

# In a list, -0,28 is read as -0 and 28, and 2,8e-01 as 2 and 8e-01. No lens has such a pair.
_SPLIT_NUMBER = re.compile(r"(?<!\S)[-+]?(\d+ 0*[1-9]\d*|[1-9] \d+[eE][-+]?\d+)(?!\S)")


def read(fields: Fields, asked: bool | None) -> tuple[np.ndarray, bool | None]:
    """Take the coefficients, and whether they are a fisheye's: None if neither the file nor the caller says."""
    models = {plain(value) for value in fields.find(*_MODEL_KEYS).values() if value}
    fisheye = _stated_fisheye(fields)
    if None not in (asked, fisheye) and asked != fisheye:
        raise CameraError(f"the file says that the lens is {'a' if fisheye else 'no'} fisheye, against the option")
    fisheye = asked if fisheye is None else fisheye
    listed, terms = _listed(fields), fields.scalars(*_ORDINARY_TERMS)
    if listed is None and not terms and models - set(_SILENT):
        raise CameraError("names a distortion model, but gives no coefficients: is the file cut short?")
    coefficients = _in_order(terms, fisheye) if listed is None else listed
    if listed is not None:
        order = _FISHEYE_TERMS if fisheye else _ORDINARY_TERMS
        in_list = dict(zip(order, listed, strict=False))
        if others := [name for name in terms if not np.isclose(terms[name], in_list.get(name, 0), atol=1e-4)]:
            raise CameraError(f"{others[0]} and the list of distortion coefficients disagree")
    if "none" in models and coefficients.any():
        raise CameraError("the distortion model is none, but its coefficients are not zero")
    return coefficients, fisheye


def skip(fields: Fields) -> None:
    """Take the lens unread, whatever its model."""
    fields.take(*_LISTS, *_ORDINARY_TERMS, *_MODEL_KEYS, *_PRODUCT_KEYS, *_FLAGS)


def _listed(fields: Fields) -> np.ndarray | None:
    fields.drop_nulls(*_LISTS)
    for name, value in fields.find(*_LISTS).items():
        if split := _SPLIT_NUMBER.search(" ".join(map(str, items(value)))):
            number = split[0].replace(" ", ",")
            raise CameraError(f"{name} seems to have decimal commas, as in {number:.40}; write a point for each")
    return fields.array(_LISTS)


def _in_order(terms: dict[str, float], fisheye: bool | None) -> np.ndarray:
    """Coefficients that were given one by one, as OpenCV's list."""
    used = {name for name, value in terms.items() if value}
    lone_k4 = "k4" in used and "k5" not in terms
    if fisheye is None and used <= set(_FISHEYE_TERMS) and (lone_k4 or terms.keys() == set(_FISHEYE_TERMS)):
        fisheye = True  # for the order only: the caller asks about any four coefficients
    if fisheye:
        if strangers := used - set(_FISHEYE_TERMS):
            raise CameraError(f"a fisheye has only k1, k2, k3 and k4, but {min(strangers)} is not zero")
        return np.array([terms.get(name, 0) for name in _FISHEYE_TERMS])
    if lone_k4:
        raise CameraError("k4 without k5 and k6 may be a term in r⁸, which is not supported; for OpenCV's, add them")
    length = next(count for count in (5, 8, 12, 14) if used <= set(_ORDINARY_TERMS[:count]))
    return np.array([terms.get(name, 0) for name in _ORDINARY_TERMS[:length]])


def _stated_fisheye(fields: Fields) -> bool | None:
    fields.drop_nulls(*_FLAGS)
    said = {name: _is_fisheye(name, model) for name, model in fields.take(*_MODEL_KEYS, *_PRODUCT_KEYS).items()}
    for name, flag in fields.take(*_FLAGS).items():
        if plain(flag) not in _TRUTH:
            raise CameraError(f"{name} must be true or false, not {flag!r:.40}")
        said[name] = _TRUTH[plain(flag)]
    said = {name: fisheye for name, fisheye in said.items() if fisheye is not None}
    if len(set(said.values())) > 1:
        raise CameraError(f"{' and '.join(said)} disagree on whether the lens is a fisheye")
    return next(iter(said.values()), None)


def _is_fisheye(key: str, model: Any) -> bool | None:
    if plain(model) in _FISHEYE + _ORDINARY:
        return plain(model) in _FISHEYE
    if plain(model) in _SILENT or (plain(key) in _PRODUCT_KEYS and _is_product(model)):
        return None
    raise CameraError(
        f"the lens model {model!r:.60} under {key} is not supported: only OpenCV's ordinary lens (plumb_bob, "
        "rational_polynomial) and its fisheye (equidistant) are"
    )


def _is_product(model: Any) -> bool:
    """Products have a number or several words in their names."""
    if not isinstance(model, str) or extras.names_a_model(model):
        return False
    return bool(re.search(r"[A-Za-z].*[\d ]|\d.*[A-Za-z]", model))
