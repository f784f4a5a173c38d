"""The frozen network: the arrays that the matcher runs on and the library file stores.

Nodes are numbered with the *structural* ones first, those that specialize no other. Only they are matched by
extension. The rest, their *specializations*, follow in the order of the structural node that they descend from.
A `_start` array gives each node's run of rows in another array. Element maps are padded with -1.
"""

import difflib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polyhedra.jit import inner
from polyhedra.solid import Polyhedron
from vdn.errors import LibraryError, NetworkError
from vdn.network.archive import read_archive, write_archive
from vdn.network.bounds import is_sound
from vdn.network.index import Index, RelatedNodes
from vdn.network.migration import migrated
from vdn.network.models import Model, Shapes, shapes_of, unpack
from vdn.network.rests import Rests

SHARED, MEETING = range(2)  # how two matches touch: they hold one segment, or two of their segments meet


class Nodes(NamedTuple):
    # For each structural node:
    size: np.ndarray  # elements
    junctions: np.ndarray  # (nodes, 2 * MAX_ELEMENTS) the junction at the tail of each directed element
    parallels: np.ndarray  # (nodes, MAX_ELEMENTS)
    joint_start: np.ndarray
    joints: np.ndarray  # (j, 3) two directed elements and their turn
    automorphism_start: np.ndarray
    automorphisms: np.ndarray
    specialization_start: np.ndarray  # its run of node numbers
    # For every node:
    prior: np.ndarray
    object: np.ndarray  # -1 where it describes none
    feature_start: np.ndarray
    features: np.ndarray  # (f, 3) kind, first, second
    densities: np.ndarray  # (f, BINS)


class Table(NamedTuple):
    """The extension table. Entry `entries[i]` is filed under `keys[i]`; the keys are sorted."""

    keys: np.ndarray
    entries: np.ndarray
    combinable: np.ndarray  # (2, nodes, nodes) whether any entry joins two nodes, for each kind of contact
    parents: np.ndarray  # (t, 2)
    successor: np.ndarray
    maps: np.ndarray  # (t, 2, MAX_ELEMENTS)
    link: np.ndarray  # number of the combination link, or -1 for an indirect successor


class Occurrences(NamedTuple):
    """Where each structural node occurs, in the order of its specializations."""

    start: np.ndarray
    order: np.ndarray  # (nodes, MAX_ELEMENTS) each node's `testing_order`
    line_start: np.ndarray  # occurrence i of node n has `size[n]` lines, from line_start[n] + (i - start[n]) * size[n]
    lines: np.ndarray  # directed lines of the occurrence's object
    node: np.ndarray  # the specialization that holds it
    share: np.ndarray
    total: np.ndarray  # (nodes,) sum of the shares
    corners: np.ndarray  # (2, occurrences) the `corner_shapes`
    form_start: np.ndarray
    forms: np.ndarray  # flat: the `rigidity_forms` of each node in turn


@inner
def table_key(contact: int, first: int, a: int, second: int, b: int) -> int:
    """Directed element `a` of node `first` has the same segment as, or meets tail to tail, `b` of node `second`."""
    return (((first * 16 + a) << 24 | second) * 16 + b) * 2 + contact


@dataclass(frozen=True, eq=False)
class Frozen:
    labels: dict[str, Any]
    """What is text: the `unit`, and the lists `objects`, node `ids`, node `names` and `links`. The related nodes have
    their own: `related_ids`, `related_names` and `related_links`."""
    nodes: Nodes
    table: Table
    occurrences: Occurrences
    related: RelatedNodes
    index: Index
    solids: dict[str, np.ndarray]
    edges: np.ndarray
    """(e, 4 + MAX_ELEMENTS) the DAG's edges: parent, successor, link (-1 for a specialization), slot, element map."""

    @cached_property
    def shapes(self) -> Shapes:
        return shapes_of(self.solids)

    @cached_property
    def rests(self) -> Rests:
        solids, shapes = self.solids, self.shapes
        return Rests(solids["rests_start"], solids["rests"], shapes.spins, shapes.extremes, solids["diameter"])

    @cached_property
    def object_priors(self) -> np.ndarray:
        """How likely each object is against the others: 1 unless its nodes' priors were edited.

        As compiled, every view of an object shows its LINE-SEGMENT, and each of its related nodes has a weight of 1.
        """
        priors = np.zeros(len(self.labels["objects"]) + 1)
        np.maximum.at(priors, self.nodes.object, self.nodes.prior)
        np.maximum.at(priors, self.related.nodes["object"], self.related.nodes["weight"])
        return priors[:-1]

    @cached_property
    def needs_figures(self) -> bool:
        """Whether some object has no relations to be found by. Beside those, its figures change no result."""
        related = self.related.nodes["object"][self.related.nodes["weight"] > 0]
        return len(self.occurrences.node) > 0 and len(np.unique(related)) < len(self.labels["objects"])

    @cached_property
    def painted_share(self) -> float:
        """Of its objects, those that have relations."""
        return np.count_nonzero(np.diff(self.solids["viewpoints_start"])) / max(len(self.labels["objects"]), 1)

    def turned_by_twins(self, solid: int, pose: np.ndarray, slight: bool = False) -> list[np.ndarray]:
        """A kernel's pose after each of the solid's near-symmetries that are `slight`, or that are not."""
        rows = range(*self.solids["twins_start"][solid : solid + 2].tolist())
        twins = (self.solids["twins"][row] for row in rows if self.solids["slight"][row] == slight)
        return [pose @ np.vstack([twin, (0, 0, 0, 1)]) for twin in twins]

    def solid_number(self, name: str) -> int:
        objects = self.labels["objects"]
        if name not in objects:
            nearest = ", ".join(difflib.get_close_matches(str(name), objects, cutoff=0))
            raise NetworkError(f"the library has no model named {name!r}; the nearest names are {nearest}")
        return objects.index(name)

    def model(self, index: int) -> Model:
        return unpack(self.solids, index, self.labels["objects"][index], self.labels["unit"])

    def solid(self, index: int) -> Polyhedron:
        if index not in self._unpacked:
            self._unpacked[index] = self.model(index).solid
        return self._unpacked[index]

    @cached_property
    def _unpacked(self) -> dict[int, Polyhedron]:
        return {}

    def arrays(self) -> dict[str, np.ndarray]:
        groups = {name: getattr(self, name)._asdict() for name in _GROUPS} | {"solids": self.solids}
        return {f"{group}.{name}": a for group, arrays in groups.items() for name, a in arrays.items()} | {
            "edges": self.edges
        }

    def save(self, path: Path) -> None:
        write_archive(path, {"labels": self.labels}, self.arrays())

    @classmethod
    def load(cls, path: Path) -> Frozen:
        manifest, arrays = read_archive(path)

        def group(name: str) -> dict[str, np.ndarray]:
            return {key.removeprefix(f"{name}."): a for key, a in arrays.items() if key.startswith(f"{name}.")}

        try:
            labels, arrays = migrated(manifest["labels"], arrays, manifest["format_version"])
            tuples = {name: kind(**group(name)) for name, kind in _GROUPS.items()}
            frozen = cls(labels, solids=group("solids"), edges=arrays["edges"], **tuples)
        except (IndexError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise LibraryError(f"{path}: not a whole library ({error})") from error
        if not is_sound(frozen):
            raise LibraryError(f"{path}: its arrays do not belong together, so vdn did not write it")
        return frozen


_GROUPS: dict[str, Any] = {
    "nodes": Nodes,
    "table": Table,
    "occurrences": Occurrences,
    "related": RelatedNodes,
    "index": Index,
}
