"""The GLB container: its JSON, and the arrays that its accessors describe."""

import base64
import json
import struct
from typing import Any

import numpy as np

from polyhedra.limits import Refusal, check_bytes

type Json = dict[str, Any]

DRACO = "KHR_draco_mesh_compression"
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_HEADER = struct.Struct("<4sII")  # magic, version, length
_CHUNK = struct.Struct("<I4s")  # length, kind
_TRUNCATED = "the file is truncated, or is not GLB"


class Glb:
    def __init__(self, data: bytes) -> None:
        magic, version, length = _HEADER.unpack_from(data)
        if magic != b"glTF" or length > len(data):
            raise Refusal(_TRUNCATED)
        if version != 2:
            raise Refusal(f"it is glTF {version}, and only glTF 2 is read")
        self._chunks: dict[bytes, memoryview] = {}
        at = _HEADER.size
        while at + _CHUNK.size <= length:
            size, kind = _CHUNK.unpack_from(data, at)
            at += _CHUNK.size + size
            self._chunks.setdefault(kind, memoryview(data)[at - size : at])
        self.json: Json = json.loads(bytes(self._chunks[b"JSON"]).rstrip(b"\0"))
        self._buffers: dict[int, memoryview] = {}
        self._decompressed: dict[int, np.ndarray] = {}  # by accessor

    def floats(self, index: int) -> np.ndarray:
        """An accessor's values (count, width). Integers that it calls normalized are shares of their type's largest."""
        accessor, values = self.json["accessors"][index], self._stored(index)
        if accessor.get("normalized") and values.dtype.kind != "f":
            return np.maximum(values / np.iinfo(_COMPONENTS[accessor["componentType"]]).max, -1)
        return values.astype(float)

    def integers(self, index: int) -> np.ndarray:
        return self._stored(index).astype(np.int64)

    def decompress(self, primitive: Json) -> None:
        """Fill the accessors of a primitive that Draco compressed, unless the file holds a plain copy too."""
        packed, named = primitive.get("extensions", {}).get(DRACO), primitive["attributes"]
        if packed is None or "bufferView" in self.json["accessors"][named["POSITION"]]:
            return
        try:
            import DracoPy
        except ImportError:
            raise Refusal(
                "its meshes are compressed with Draco, which needs the extra 'draco': pip install DracoPy"
            ) from None
        try:
            mesh = DracoPy.decode(bytes(self._view(packed["bufferView"])))
            columns = {attribute["unique_id"]: attribute["data"] for attribute in mesh.attributes}
            self._decompressed |= {named[name]: columns[number] for name, number in packed["attributes"].items()}
            self._decompressed[primitive["indices"]] = mesh.faces
        except Exception as error:  # DracoPy's errors have no narrower base
            raise Refusal(f"a mesh that Draco compressed is damaged ({error})") from error

    def _stored(self, index: int) -> np.ndarray:
        if index in self._decompressed:
            return self._decompressed[index]
        accessor = self.json["accessors"][index]
        kind, shape = np.dtype(_COMPONENTS[accessor["componentType"]]), (accessor["count"], _WIDTHS[accessor["type"]])
        check_bytes(shape[0] * shape[1] * np.dtype(float).itemsize)
        values = self._table(accessor, kind, shape) if "bufferView" in accessor else np.zeros(shape, kind)
        if sparse := accessor.get("sparse"):  # rows that replace some of those
            count, rows = sparse["count"], sparse["indices"]
            places = self._table(rows, np.dtype(_COMPONENTS[rows["componentType"]]), (count, 1))
            values = values.copy()
            values[places[:, 0]] = self._table(sparse["values"], kind, (count, shape[1]))
        return values

    def _table(self, place: Json, kind: np.dtype, shape: tuple[int, int]) -> np.ndarray:
        """The rows at an offset in a buffer view, which may hold other data between them."""
        view, offset = self._view(place["bufferView"]), place.get("byteOffset", 0)
        row = shape[1] * kind.itemsize
        stride = self.json["bufferViews"][place["bufferView"]].get("byteStride") or row
        if offset < 0 or stride < row or offset + stride * (shape[0] - 1) + row > len(view):
            raise Refusal("the file is truncated or damaged: an accessor reaches outside its data")
        return np.ndarray(shape, kind, view, offset, (stride, kind.itemsize))

    def _view(self, index: int) -> memoryview:
        view = self.json["bufferViews"][index]
        if view["buffer"] not in self._buffers:
            self._buffers[view["buffer"]] = self._buffer(self.json["buffers"][view["buffer"]].get("uri"))
        start = view.get("byteOffset", 0)
        return self._buffers[view["buffer"]][start : start + view["byteLength"]]

    def _buffer(self, uri: str | None) -> memoryview:
        if uri is None:
            return self._chunks[b"BIN\0"]
        if not uri.startswith("data:"):
            raise Refusal(f"its meshes are in another file, {uri!r}: export it as one GLB file")
        return memoryview(base64.b64decode(uri.partition(",")[2]))
