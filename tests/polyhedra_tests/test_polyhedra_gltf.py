"""GLB files, written from the specifications of glTF and its extensions."""

import base64
import json
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from manifold3d import Manifold

import polyhedra

_RAW = Manifold.cube((30, 20, 10)).to_mesh()
POINTS, TRIANGLES = np.array(_RAW.vert_properties), np.array(_RAW.tri_verts)
FAR_END = POINTS[:, 0] == 30
BLOCK = (0, 0, 0), (30, 20, 10), 6000
QUARTER_TURN = [0, 0, 0.5**0.5, 0.5**0.5]  # about z
COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
DRACO = "KHR_draco_mesh_compression"


class File:
    """A file that holds the block, for a test to change."""

    def __init__(self, path):
        self.path, self.binary = path, b""
        self.json = {"asset": {"version": "2.0"}, "bufferViews": [], "accessors": [], "buffers": [{}]}
        self.attributes = {"POSITION": self.accessor(POINTS)}
        self.primitive = {"attributes": self.attributes, "indices": self.accessor(TRIANGLES.ravel(), "u2")}
        self.mesh, self.node = {"primitives": [self.primitive]}, {"mesh": 0}
        self.json |= {"meshes": [self.mesh], "nodes": [self.node], "scenes": [{"nodes": [0]}]}

    def view(self, data, **more):
        self.json["bufferViews"].append({"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data), **more})
        self.binary += data + bytes(-len(data) % 4)
        return len(self.json["bufferViews"]) - 1

    def accessor(self, values, kind="f4", **more):
        values = np.array(values, kind).reshape(len(values), -1)
        shape = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[values.shape[1]]
        described = {"componentType": COMPONENTS[kind], "count": len(values), "type": shape}
        self.json["accessors"].append({"bufferView": self.view(values.tobytes()), **described, **more})
        return len(self.json["accessors"]) - 1

    def sparse(self, rows, values, kind="u1"):
        return {
            "count": len(rows),
            "indices": {"bufferView": self.view(np.array(rows, kind).tobytes()), "componentType": COMPONENTS[kind]},
            "values": {"bufferView": self.view(bytes(8) + np.array(values, "f4").tobytes()), "byteOffset": 8},
        }

    def load(self, version=2):
        text = json.dumps(self.json).encode()
        chunks = [(b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", self.binary)]
        body = b"".join(struct.pack("<I4s", len(data), kind) + data for kind, data in chunks)
        self.path.write_bytes(struct.pack("<4sII", b"glTF", version, 12 + len(body)) + body)
        return polyhedra.load(self.path)

    def assert_refused(self, cause, **options):
        with pytest.raises(polyhedra.PolyhedronError, match=cause):
            self.load(**options)


@pytest.fixture
def file(tmp_path):
    return File(tmp_path / "part.glb")


def test_nodes_compose_and_only_the_default_scene_shows(file, shop):
    file.node |= {"translation": [1, 2, 3], "rotation": QUARTER_TURN, "scale": [2, 1, -1], "camera": 0}
    parent = {"children": [0, 2], "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 100, 0, 0, 1]}
    hidden = {"children": [3], "extensions": {"KHR_node_visibility": {"visible": False}}}
    file.json["nodes"] += [parent, hidden, {"mesh": 0}, {"mesh": 0}]
    file.json |= {"scene": 1, "scenes": [{"nodes": [4]}, {"nodes": [1]}]}
    shop.assert_fills(file.load(), (81, 2, -7), (101, 62, 3), 12000)


def test_a_file_with_no_scene_and_a_unit_of_its_own(file, shop):
    del file.json["scenes"]
    assert file.load().unit == "m"
    file.mesh["extras"] = {"units": "millimeters"}
    assert file.load().unit == "mm"
    shop.assert_fills(file.load(), *BLOCK)


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("kind", ["i1", "u1", "i2", "u2"])
def test_quantized_positions(file, shop, kind, normalized):
    low, high = np.iinfo(kind).min, np.iinfo(kind).max
    padded = np.c_[np.where(POINTS > 0, high, low), np.full(8, 77)]  # rows start on multiples of four bytes
    file.attributes["POSITION"] = file.accessor(padded, kind, type="VEC3", normalized=normalized)
    file.json["bufferViews"][-1]["byteStride"] = 4 * np.dtype(kind).itemsize
    if normalized:
        low, high = -(low < 0), 1  # the lowest signed value is -1, like the next
    step = np.array([30, 20, 10]) / (high - low)
    file.node |= {"scale": step.tolist(), "translation": (-low * step).tolist()}
    file.json["extensionsRequired"] = ["KHR_mesh_quantization"]
    shop.assert_fills(file.load(), *BLOCK)


def test_interleaved_attributes(file, shop):
    rows = np.c_[np.ones((8, 3)), POINTS].astype("f4")
    file.json["accessors"][0] |= {"bufferView": file.view(rows.tobytes(), byteStride=24), "byteOffset": 12}
    shop.assert_fills(file.load(), *BLOCK)


@pytest.mark.parametrize("kind", ["u1", "u2", "u4"])
def test_sparse_values_replace_stored_ones_or_zeros(file, shop, kind):
    positions = file.json["accessors"][0]
    positions["sparse"] = file.sparse(np.flatnonzero(FAR_END), POINTS[FAR_END] + (20, 0, 0), kind)
    shop.assert_fills(file.load(), (0, 0, 0), (50, 20, 10), 10000)
    del positions["bufferView"]
    positions["sparse"] = file.sparse(np.flatnonzero(POINTS.any(axis=1)), POINTS[POINTS.any(axis=1)], kind)
    shop.assert_fills(file.load(), *BLOCK)


def test_instances_are_placed_within_their_node(file, shop):
    copies = {"TRANSLATION": file.accessor([(0, 0, 50), (-5, 0, 50)]), "_ID": file.accessor([1, 2])}
    file.node |= {"translation": [0, 7, 0], "scale": [1, 1, 2]}
    file.node["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": copies}}
    shop.assert_fills(file.load(), (-5, 7, 100), (30, 27, 120), 14000)
    copies["ROTATION"] = file.accessor([(0, 0, 0, 32767), (0, 0, 23170, 23170)], "i2", normalized=True)
    copies["SCALE"] = file.accessor([(1, 1, 1), (2, 1, 1)])
    shop.assert_fills(file.load(), (-25, 7, 100), (30, 67, 120), 36000)


def test_morph_targets_count_by_the_nodes_weights_or_the_meshs(file, shop):
    longer = file.accessor(np.zeros((8, 3)), sparse=file.sparse(np.flatnonzero(FAR_END), [(20, 0, 0)] * 4))
    file.primitive["targets"] = [{"POSITION": longer}, {"NORMAL": 0}, {"POSITION": file.accessor([(0, 0, 4)] * 8)}]
    shop.assert_fills(file.load(), *BLOCK)
    file.mesh["weights"] = [0.5, 1, 0]
    shop.assert_fills(file.load(), (0, 0, 0), (40, 20, 10), 8000)
    file.node["weights"] = [1, 0, -1]
    shop.assert_fills(file.load(), (0, 0, -4), (50, 20, 6), 10000)


def test_a_skinned_mesh_follows_its_joints_and_not_its_node(file, shop):
    file.node |= {"skin": 0, "scale": [9, 9, 9]}
    file.json["nodes"] += [{"children": [2], "translation": [0, 0, 5]}, {"translation": [80, 0, 0]}]
    file.json["scenes"][0]["nodes"].append(1)
    bound = np.stack([np.eye(4), np.eye(4)])
    bound[1, 3, 0] = -30  # by columns: the second joint was at the far end, and has moved 50 from there
    file.json["skins"] = [{"joints": [1, 2], "inverseBindMatrices": file.accessor(bound)}]
    for k, weights in enumerate([np.where(FAR_END, 153, 255), np.where(FAR_END, 102, 0)]):  # 40% follows it
        file.attributes[f"JOINTS_{k}"] = file.accessor([(0, k, 0, 0)] * 8, "u1")
        file.attributes[f"WEIGHTS_{k}"] = file.accessor(np.outer(weights, (0, 1, 0, 0)), "u1", normalized=True)
    shop.assert_fills(file.load(), (0, 0, 5), (50, 20, 15), 10000)


def test_strips_fans_and_unindexed_triangles(file, shop):
    ring = np.array([(0, 0, 0), (30, 0, 0), (30, 20, 0), (0, 20, 0)])
    walls = [corner + (0, 0, z) for corner in ring[[0, 1, 2, 3, 0]] for z in (0, 10)]
    drawn = [(5, walls), (6, ring), (4, ring[[0, 1, 2, 0, 2, 3]] + (0, 0, 10)), (1, 9 * ring), (0, 9 * ring)]
    file.mesh["primitives"] = [{"mode": mode, "attributes": {"POSITION": file.accessor(p)}} for mode, p in drawn]
    shop.assert_fills(file.load(), *BLOCK)


def test_a_buffer_may_be_in_the_json_but_not_in_another_file(file, shop):
    data, file.binary = file.binary, b""
    file.json["buffers"][0]["uri"] = "data:application/octet-stream;base64," + base64.b64encode(data).decode()
    shop.assert_fills(file.load(), *BLOCK)
    file.path.with_name("part.bin").write_bytes(data)
    file.json["buffers"][0]["uri"] = "part.bin"
    file.assert_refused("another file, 'part.bin'")


def test_required_extensions_are_refused_by_name_unless_they_leave_the_shape_alone(file, shop):
    harmless = ["KHR_materials_unlit", "KHR_texture_basisu", "EXT_texture_webp", "KHR_lights_punctual"]
    file.json |= {"extensionsRequired": harmless, "extensionsUsed": [*harmless, DRACO, "EXT_meshopt_compression"]}
    file.primitive["extensions"] = {DRACO: {"bufferView": 0, "attributes": {"POSITION": 0}}}  # beside a plain copy
    shop.assert_fills(file.load(), *BLOCK)
    for name in ("EXT_meshopt_compression", "KHR_meshopt_compression", "ACME_bent_space", "odd"):
        file.json["extensionsRequired"] = [*harmless, name]
        file.assert_refused(f"extension {name},")


def test_draco(file, shop):
    draco = pytest.importorskip("DracoPy")
    packed = draco.encode(POINTS, TRIANGLES, quantization_bits=16)
    (positions,) = draco.decode(packed).attributes
    file.primitive["extensions"] = {
        DRACO: {"bufferView": file.view(packed), "attributes": {"POSITION": positions["unique_id"]}}
    }
    file.json["extensionsRequired"] = [DRACO]
    for accessor in file.json["accessors"]:
        del accessor["bufferView"]
    shop.assert_fills(file.load(), *BLOCK)


@pytest.mark.parametrize("hidden", [False, True])
def test_draco_is_named_when_it_is_damaged_or_its_extra_is_missing(monkeypatch, hidden):
    if hidden:
        monkeypatch.setitem(sys.modules, "DracoPy", None)
    with pytest.raises(polyhedra.PolyhedronError, match="pip install DracoPy" if hidden else "Draco"):
        polyhedra.load(Path(__file__).with_name("data") / "draco_stub.glb")


def test_damaged_files_are_refused(file):
    file.assert_refused("glTF 1", version=1)
    file.json["accessors"][0]["count"] = 9
    file.assert_refused("outside its data")
    file.json["accessors"][0] = {"componentType": 5126, "type": "VEC3", "count": 10**12}
    file.assert_refused("over the limit")
    file.node["children"] = [0]
    file.assert_refused("do not form trees")
