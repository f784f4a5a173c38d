"""3MF, with its production extension: what the build makes, without supports and with cutters taken away."""

from typing import NamedTuple

import numpy as np
from lxml import etree

from polyhedra.cutting import cut
from polyhedra.formats.model import Model, corners_of, joined
from polyhedra.formats.package import Element, Package, part_name
from polyhedra.formats.slicers import Notes, Role, Span, cura_settings, is_cura_aid
from polyhedra.geometry import moved
from polyhedra.limits import Refusal, check_count
from polyhedra.units import UNITS, unit_name

_PATH = "{http://schemas.microsoft.com/3dmanufacturing/production/2015/06}path"
# Extensions that are read or that leave the shape alone, as their namespaces name them.
_UNDERSTOOD = ("/core/", "/production/2015/", "/material/", "/trianglesets/")
_SHAPES_NOT_READ = ("booleanshape", "displacementmesh", "levelset", "beamlattice", "mirrormesh")
_AIDS = ("support", "solidsupport", "other")  # types of object


class Volume(NamedTuple):
    corners: np.ndarray  # (m, 3, 3)
    role: Role


class _Part(NamedTuple):
    """One model file of the package. An id is unique only within it."""

    unit: str
    objects: dict[int, Element]
    items: list[Element]


def read_3mf(data: bytes) -> Model:
    project = _Project(Package(data))
    root = project.part(project.root)
    printed = [item for item in root.items if item.get("printable") not in ("0", "false")] or root.items
    bodies, count = [], 0
    for item in printed:
        volumes = [] if is_cura_aid(cura_settings(item)) else project.placed(item, project.root)
        count += sum(len(volume.corners) for volume in volumes)
        check_count(count)
        material, cutters = ([v.corners for v in volumes if v.role is role] for role in (Role.MATERIAL, Role.CUTTER))
        bodies += cut(material, cutters) if material and cutters else material
    if count and not bodies:
        raise Refusal("it holds only supports, modifiers or cutters, and no part")
    return joined(bodies, root.unit)


class _Project:
    def __init__(self, package: Package) -> None:
        self.root = package.root()
        self._package, self._notes = package, Notes(package)
        self._parts: dict[str, _Part] = {}
        self._objects: dict[tuple[str, int], list[Volume] | None] = {}  # None while it is being read

    def part(self, name: str) -> _Part:
        if name not in self._parts:
            model = self._package.xml(name)
            _check_extensions(model)
            objects = {int(element.get("id")): element for element in model.iterfind("{*}resources/{*}object")}
            unit = unit_name(model.get("unit", "millimeter"))
            self._parts[name] = _Part(unit, objects, model.findall("{*}build/{*}item"))
        return self._parts[name]

    def placed(self, reference: Element, within: str) -> list[Volume]:
        """The volumes of a build item or a component, in the frame and unit of the part that it stands `within`."""
        name = part_name(reference.get(_PATH)) if reference.get(_PATH) else within
        T = np.eye(4)
        if numbers := reference.get("transform", "").split():
            T[:3] = np.array(numbers, dtype=float).reshape(4, 3).T  # 3MF multiplies row vectors
        T[:3, :3] *= UNITS[self.part(name).unit] / UNITS[self.part(within).unit]
        return [Volume(moved(corners, T), role) for corners, role in self._object(name, int(reference.get("objectid")))]

    def _object(self, name: str, number: int) -> list[Volume]:
        if (name, number) not in self._objects:
            if number not in self.part(name).objects:
                raise Refusal(f"the file is damaged: its part {name!r} has no object {number}")
            self._objects[name, number] = None
            self._objects[name, number] = [volume for volume in self._volumes(name, number) if len(volume.corners)]
        if (volumes := self._objects[name, number]) is None:
            raise Refusal(f"the file is damaged: its object {number} contains itself")
        return volumes

    def _volumes(self, name: str, number: int) -> list[Volume]:
        element = self.part(name).objects[number]
        members = self._members(name, number)
        roles = (
            self._notes.roles(number, [member for member, _ in members]) if name == self.root else [None] * len(members)
        )
        # An object of Cura's that has children keeps its own mesh in a component, to which alone its settings apply.
        settings = cura_settings(element)
        aid, own = is_cura_aid(settings), settings.get("mesh_node_objectid")
        volumes = []
        for (member, held), role in zip(members, roles, strict=True):
            role = Role.AID if aid and own in (None, str(member)) else role
            volumes += [Volume(volume.corners, role or volume.role) for volume in held]
        spans = self._notes.spans[number] if name == self.root else []
        return _divided(volumes, spans) if any(span.role is not Role.MATERIAL for span in spans) else volumes

    def _members(self, name: str, number: int) -> list[tuple[int, list[Volume]]]:
        """The id and the volumes of an object's own mesh, and of each of its components."""
        element = self.part(name).objects[number]
        for child in [*element, *element.iterfind("{*}mesh/*")]:
            if (kind := etree.QName(child).localname) in _SHAPES_NOT_READ:
                raise Refusal(f"its object {number} is a 3MF {kind}, which is not read: export it as a plain mesh")
        role = Role.AID if element.get("type") in _AIDS else Role.MATERIAL
        members = [(number, [Volume(_corners(mesh), role)]) for mesh in element.iterfind("{*}mesh")]
        count = 0
        for component in element.iterfind("{*}components/{*}component"):
            volumes = self.placed(component, name)
            count += sum(len(volume.corners) for volume in volumes)
            check_count(count)  # components of components multiply
            members.append((int(component.get("objectid")), volumes))
        return members


def _divided(volumes: list[Volume], spans: list[Span]) -> list[Volume]:
    """An object's triangles, as the volumes that a slicer notes. Any that it passes over are material."""
    corners = np.concatenate([volume.corners for volume in volumes])
    rest = np.ones(len(corners), bool)
    for span in spans:
        if span.triangles.stop > len(corners) or not rest[span.triangles].all():
            raise Refusal("its slicer's notes on cutters and modifiers do not fit its triangles")
        rest[span.triangles] = False
    return [*(Volume(corners[span.triangles], span.role) for span in spans), Volume(corners[rest], Role.MATERIAL)]


def _check_extensions(model: Element) -> None:
    for prefix in model.get("requiredextensions", "").split():
        namespace = model.nsmap.get(prefix, prefix)
        if not any(known in namespace for known in _UNDERSTOOD):
            raise Refusal(f"it needs the 3MF extension {namespace}, which is not read: export it as a plain mesh")


def _corners(mesh: Element) -> np.ndarray:
    points = [float(vertex.attrib[axis]) for vertex in mesh.iterfind("{*}vertices/{*}vertex") for axis in "xyz"]
    triangles = mesh.iterfind("{*}triangles/{*}triangle")
    numbers = [int(triangle.attrib[corner]) for triangle in triangles for corner in ("v1", "v2", "v3")]
    return corners_of(np.reshape(points, (-1, 3)), np.array(numbers, np.int64).reshape(-1, 3))
