"""Which volumes of a slicer's 3MF project are material.

Slicers save cutters, modifiers and support blockers as ordinary meshes, and say what they are in notes of their own.
"""

import enum
import json
import re
from collections import defaultdict
from typing import NamedTuple

from polyhedra.formats.package import Element, Package
from polyhedra.limits import Refusal


class Role(enum.Enum):
    MATERIAL = enum.auto()
    CUTTER = enum.auto()  # taken away from the material of its own object
    AID = enum.auto()  # guides or supports the print, and is no part of what is made


class Span(NamedTuple):
    """A volume that is a run of its object's triangles, as PrusaSlicer 2 saves it."""

    triangles: slice
    role: Role


class Member(NamedTuple):
    """A volume that is a component of its object, as Bambu Studio, OrcaSlicer and PrusaSlicer 3 save it."""

    id: int
    role: Role


_ROLES = {
    **dict.fromkeys(("ModelPart", "normal_part"), Role.MATERIAL),
    **dict.fromkeys(("NegativeVolume", "negative_part"), Role.CUTTER),
    **dict.fromkeys(("ParameterModifier", "modifier_part"), Role.AID),
    **dict.fromkeys(("SupportBlocker", "support_blocker", "SupportEnforcer", "support_enforcer"), Role.AID),
}
_CONFIG = re.compile(r"metadata/\w*model\w*\.config")  # Slic3r_PE_model.config, model_settings.config and their like
_PRUSA_3 = "metadata/prusaslicer3_project.json"
# In spite of its name, Cura's cutting mesh only changes the settings where it overlaps a part.
_CURA_AIDS = ("anti_overhang_mesh", "cutting_mesh", "infill_mesh", "support_mesh")


class Notes:
    """The volumes of the root model's objects, by object id."""

    def __init__(self, package: Package) -> None:
        self.spans: dict[int, list[Span]] = defaultdict(list)
        self.members: dict[int, list[Member]] = defaultdict(list)
        for name in filter(_CONFIG.fullmatch, package.names):
            # PrusaSlicer notes embossed text under a prefix that it never declares.
            for owner in package.xml(name, lenient=True).iterfind("{*}object"):
                self._note(owner)
        if _PRUSA_3 in package.names:
            for owner in json.loads(package.read(_PRUSA_3)).get("objects", []):
                volumes = owner.get("volumes", [])
                self.members[int(owner["id"])] = [Member(int(v["id"]), _role(v.get("type"))) for v in volumes]

    def _note(self, owner: Element) -> None:
        spans, members = [], []
        for volume in owner.iterchildren("{*}volume", "{*}part"):
            keys = {entry.get("key"): entry.get("value") for entry in volume.iterfind("{*}metadata")}
            kind = keys.get("volume_type") or keys.get("part_type") or volume.get("subtype")
            role = Role.AID if kind is None and keys.get("modifier") == "1" else _role(kind)
            if "firstid" in volume.attrib:
                spans.append(Span(slice(int(volume.get("firstid")), int(volume.get("lastid")) + 1), role))
            else:
                members.append(Member(int(volume.get("id")), role))
        # A project may describe an object twice, for two slicers.
        self.spans[int(owner.get("id"))] = self.spans[int(owner.get("id"))] or spans
        self.members[int(owner.get("id"))] = self.members[int(owner.get("id"))] or members

    def roles(self, owner: int, components: list[int]) -> list[Role | None]:
        """The role of each of an object's components, where the notes give one."""
        waiting = list(self.members[owner])
        roles: list[Role | None] = []
        for component in components:  # volumes that share a mesh share an id, and are then told apart by their order
            member = next((member for member in waiting if member.id == component), None)
            roles.append(member.role if member else None)
            if member:
                waiting.remove(member)
        if lost := [member.id for member in waiting if member.role is not Role.MATERIAL]:
            raise Refusal(f"its slicer's notes name a cutter or modifier, {lost[0]}, that object {owner} does not hold")
        return roles


def _role(kind: str | None) -> Role:
    if not kind:
        return Role.MATERIAL
    if "seam" in kind.lower():  # forks add several kinds that place the seam
        return Role.AID
    if kind not in _ROLES:
        raise Refusal(f"it holds a slicer's volume of the unknown kind {kind!r}: export the part as a plain mesh")
    return _ROLES[kind]


def cura_settings(owner: Element) -> dict[str, str]:
    """What Cura notes on an object or a build item, in its present form or its first."""
    entries = [*owner.iterfind("{*}metadatagroup/{*}metadata"), *owner.iterfind("{*}settings/{*}setting")]
    return {(e.get("name") or e.get("key") or "").rpartition(":")[2]: (e.text or "").strip() for e in entries}


def is_cura_aid(settings: dict[str, str]) -> bool:
    return any(settings.get(name, "").lower() in ("true", "1") for name in _CURA_AIDS)
