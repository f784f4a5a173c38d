"""A glTF 2 scene as a viewer first shows it: every instance, with its default morph weights and its skin's pose."""

import itertools

import numpy as np
from scipy.spatial.transform import Rotation

from polyhedra.formats.glb import DRACO, Glb, Json
from polyhedra.formats.model import Model, common_unit, corners_of, joined
from polyhedra.geometry import moved
from polyhedra.limits import Refusal, check_count

TRIANGLES, STRIP, FAN = 4, 5, 6  # a primitive's modes; the others draw points and lines
INSTANCING, VISIBILITY = "EXT_mesh_gpu_instancing", "KHR_node_visibility"
_READ = (DRACO, INSTANCING, VISIBILITY, "KHR_mesh_quantization")
# The second word of an extension that cannot change a shape, such as KHR_materials_unlit or EXT_texture_webp.
_APPEARANCE = ("materials", "texture", "techniques", "lights", "xmp", "animation")


def read_glb(data: bytes) -> Model:
    file = Glb(data)
    _check_extensions(file.json.get("extensionsRequired", []))
    nodes, bodies, units, count = file.json.get("nodes", []), [], set(), 0
    world = _world_transforms(nodes)
    for number in _shown(file.json):
        node = nodes[number]
        mesh = file.json["meshes"][node["mesh"]]
        # A skinned mesh is placed by its joints alone.
        placements = (np.eye(4) if "skin" in node else world[number]) @ _instances(file, node)
        for primitive in filter(_is_surface, mesh["primitives"]):
            file.decompress(primitive)
            vertices = _morphed(file, primitive, node.get("weights", mesh.get("weights", [])))
            if "skin" in node:
                vertices = _skinned(file, primitive["attributes"], vertices, _joints(file, node["skin"], world))
            corners = corners_of(vertices, _triangles(file, primitive, len(vertices)))
            count += len(corners) * len(placements)
            check_count(count)
            bodies += [moved(corners, T) for T in placements]
            units.add(_unit(mesh))
    return joined(bodies, common_unit(units))


def _check_extensions(required: list[str]) -> None:
    for name in required:
        if name not in _READ and name.partition("_")[2].partition("_")[0] not in _APPEARANCE:
            raise Refusal(f"it needs the glTF extension {name}, which is not read: export it without that")


def _unit(mesh: Json) -> str:
    """glTF is in metres, but trimesh saves other units as they are, and notes which."""
    extras = mesh.get("extras")
    return (isinstance(extras, dict) and extras.get("units")) or "m"


def _roots(nodes: list[Json]) -> list[int]:
    children = {child for node in nodes for child in node.get("children", [])}
    return [number for number in range(len(nodes)) if number not in children]


def _shown(document: Json) -> list[int]:
    """The nodes whose meshes the default scene draws."""
    nodes, scenes = document.get("nodes", []), document.get("scenes")
    found = list(scenes[document.get("scene", 0)].get("nodes", [])) if scenes else _roots(nodes)
    shown = []
    for number in found:  # which grows as it is read
        node = nodes[number]
        if node.get("extensions", {}).get(VISIBILITY, {}).get("visible", True):
            found += node.get("children", [])
            shown += [number] if "mesh" in node else []
    return shown


def _world_transforms(nodes: list[Json]) -> np.ndarray:
    """Each node's transform (4, 4) into the scene. It checks that the nodes form trees, so that every walk ends."""
    world = np.array([_local_transform(node) for node in nodes])
    found, reached = _roots(nodes), set()
    for number in found:  # which grows as it is read
        for child in nodes[number].get("children", []):
            if child in reached:
                raise Refusal(f"the file is damaged: its node {child} has two parents")
            reached.add(child)
            found.append(child)
            world[child] = world[number] @ world[child]
    if sorted(found) != list(range(len(nodes))):
        raise Refusal("the file is damaged: its nodes do not form trees")
    return world


def _local_transform(node: Json) -> np.ndarray:
    matrix = np.reshape(node.get("matrix", np.eye(4)), (4, 4)).T  # stored by columns
    return matrix @ _composed(node)[0]


def _composed(given: Json) -> np.ndarray:
    """Transforms (k, 4, 4) = translation · rotation · scale, from one of each or from k."""
    translation = np.reshape(given.get("translation", (0, 0, 0)), (-1, 3))
    rotation = Rotation.from_quat(np.reshape(given.get("rotation", (0, 0, 0, 1)), (-1, 4))).as_matrix()
    scale = np.reshape(given.get("scale", (1, 1, 1)), (-1, 1, 3))
    T = np.tile(np.eye(4), (max(len(translation), len(rotation), len(scale)), 1, 1))
    T[:, :3, :3], T[:, :3, 3] = rotation * scale, translation
    return T


def _instances(file: Glb, node: Json) -> np.ndarray:
    """The transforms (k, 4, 4) of a node's copies of its mesh, within the node."""
    attributes = node.get("extensions", {}).get(INSTANCING, {}).get("attributes", {})
    return _composed({name.lower(): file.floats(index) for name, index in attributes.items()})


def _is_surface(primitive: Json) -> bool:
    return primitive.get("mode", TRIANGLES) in (TRIANGLES, STRIP, FAN) and "POSITION" in primitive["attributes"]


def _triangles(file: Glb, primitive: Json, vertices: int) -> np.ndarray:
    """The triangles (m, 3) of a primitive. Those of a strip wind both ways, which repair puts right."""
    order = file.integers(primitive["indices"]).ravel() if "indices" in primitive else np.arange(vertices)
    mode = primitive.get("mode", TRIANGLES)
    if mode == TRIANGLES:
        return order.reshape(-1, 3)
    first = order[:-2] if mode == STRIP else np.full_like(order[:-2], order[0])
    return np.c_[first, order[1:-1], order[2:]]


def _morphed(file: Glb, primitive: Json, weights: list[float]) -> np.ndarray:
    """position = base + Σ weight · displacement"""
    vertices = file.floats(primitive["attributes"]["POSITION"])
    for weight, target in zip(weights, primitive.get("targets", []), strict=False):
        if weight and "POSITION" in target:
            vertices += weight * file.floats(target["POSITION"])
    return vertices


def _joints(file: Glb, index: int, world: np.ndarray) -> np.ndarray:
    """The transform (4, 4) that each joint of a skin gives to the vertices that follow it."""
    skin = file.json["skins"][index]
    joints = world[skin["joints"]]
    if "inverseBindMatrices" not in skin:
        return joints
    return joints @ file.floats(skin["inverseBindMatrices"]).reshape(-1, 4, 4).mT[: len(joints)]


def _skinned(file: Glb, attributes: Json, vertices: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """position = Σ weight · joint · base, over four joints in each set of attributes"""
    blend, sets = np.zeros((len(vertices), 4, 4)), itertools.count()
    while f"JOINTS_{(k := next(sets))}" in attributes:
        followed, weights = file.integers(attributes[f"JOINTS_{k}"]), file.floats(attributes[f"WEIGHTS_{k}"])
        for joint, weight in zip(followed.T, weights.T, strict=True):
            blend += weight[:, None, None] * joints[joint]
    if not blend[:, 3, 3].all():
        raise Refusal("the file is damaged: a skinned mesh has vertices that follow no joint")
    blend /= blend[:, 3:, 3:]  # the sum of the weights, which rounding moves from 1
    return np.einsum("nij,nj->ni", blend[:, :3, :3], vertices) + blend[:, :3, 3]
