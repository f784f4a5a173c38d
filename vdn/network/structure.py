"""The structure of a 2D model: which line elements meet, which way they turn, and which are parallel.

An element has a direction. Wherever elements, segments or a solid's lines are assigned to one another, the
*directed index* 2 * i stands for number i as it is and 2 * i + 1 for it reversed. An element map is a tuple that
gives, for each element of one model, a directed element of another.
"""

import functools
import hashlib
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

MAX_ELEMENTS = 8
MAX_FRAGMENT = 4  # every connected figure up to this size is a node; larger nodes are faces and pairs of faces

type ElementMap = tuple[int, ...]


def compose(first: Sequence[int], then: Sequence[int]) -> ElementMap:
    """The map that applies `first` and then `then`."""
    return tuple(then[i >> 1] ^ (i & 1) for i in first)


def identity(size: int) -> ElementMap:
    return tuple(range(0, 2 * size, 2))


@functools.cache
def joints(elements: tuple[tuple[int, int], ...]) -> tuple[tuple[int, int], ...]:
    """The pairs of elements that meet, each directed away from the junction."""
    tails = [junction for element in elements for junction in element]
    return tuple((a, b) for a, b in itertools.combinations(range(len(tails)), 2) if tails[a] == tails[b])


class Structure(NamedTuple):
    """A connected figure of line elements."""

    elements: tuple[tuple[int, int], ...]
    """The two junctions of each element, numbered from 0."""
    turns: tuple[int, ...]
    """For each of `joints`, the sign of the cross product of its arms in the picture (y down); 0 allows either."""
    parallels: tuple[int, ...]
    """For each element, the first element that is parallel to it in space: itself, if none comes earlier."""

    @property
    def size(self) -> int:
        return len(self.elements)

    @property
    def joints(self) -> tuple[tuple[int, int], ...]:
        return joints(self.elements)

    @property
    def degrees(self) -> list[int]:
        """How many elements meet at each junction."""
        tails = [junction for element in self.elements for junction in element]
        return [tails.count(junction) for junction in range(max(tails) + 1)]

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(tuple(self)).encode()).hexdigest()[:10]

    def part(self, chosen: Sequence[int]) -> Structure:
        """The figure that these directed elements make, in this order."""
        numbers: dict[int, int] = {}
        ends = [
            numbers.setdefault(self.elements[d >> 1][(d & 1) ^ end], len(numbers)) for d in chosen for end in (0, 1)
        ]
        elements = tuple(zip(ends[::2], ends[1::2], strict=True))
        turn = dict(zip(self.joints, self.turns, strict=True))
        arms = [compose(joint, chosen) for joint in joints(elements)]
        classes = [self.parallels[d >> 1] for d in chosen]
        turns = tuple(turn[a, b] if a < b else -turn[b, a] for a, b in arms)
        return Structure(elements, turns, tuple(map(classes.index, classes)))

    def is_connected(self) -> bool:
        return len(next(_numberings(self.elements))) == len(self.degrees)


@functools.cache
def canonical(structure: Structure) -> tuple[Structure, tuple[ElementMap, ...]]:
    """The one form that all relabellings of a structure share, and every map from that form's elements to these."""
    forms: dict[Structure, list[ElementMap]] = {}
    for order in _numberings(structure.elements):
        ends = [(order.index(u), order.index(v)) for u, v in structure.elements]
        ranked = sorted(range(structure.size), key=lambda i: sorted(ends[i]))
        chosen = tuple(2 * i + (ends[i][0] > ends[i][1]) for i in ranked)
        forms.setdefault(structure.part(chosen), []).append(chosen)
    form = min(forms)
    return form, tuple(sorted(forms[form]))


def automorphisms(structure: Structure) -> tuple[ElementMap, ...]:
    """The maps of a structure onto itself, the identity first."""
    maps = canonical(structure)[1]
    back = [2 * [d >> 1 for d in maps[0]].index(i) for i in range(structure.size)]
    back = [b + (maps[0][b >> 1] & 1) for b in back]
    return tuple(sorted(compose(back, other) for other in maps))


def _numberings(elements: tuple[tuple[int, int], ...]) -> Iterator[list[int]]:
    """Every breadth-first order of the junctions. No labelling changes this set, so its least member is canonical."""
    neighbours: dict[int, list[int]] = {}
    for u, v in elements:
        neighbours.setdefault(u, []).append(v)
        neighbours.setdefault(v, []).append(u)

    def visit(order: list[int], at: int) -> Iterator[list[int]]:
        if at == len(order):
            yield order
        else:
            for fresh in itertools.permutations(v for v in neighbours[order[at]] if v not in order):
                yield from visit([*order, *fresh], at + 1)

    for start in neighbours:
        yield from visit([start], 0)


@functools.cache
def parts(structure: Structure) -> tuple[tuple[Structure, ElementMap], ...]:
    """Each fragment and face within a structure, in canonical form, with a map from it into the structure."""
    found = []
    for size in range(1, structure.size):
        for chosen in itertools.combinations(identity(structure.size), size):
            ends = [end for d in chosen for end in structure.elements[d >> 1]]
            if len(set(ends)) > size + (size <= MAX_FRAGMENT):  # too many junctions to be connected, or to be a ring
                continue
            part = structure.part(chosen)
            if (size <= MAX_FRAGMENT or is_face(part)) and part.is_connected():
                form, maps = canonical(part)
                found.append((form, compose(maps[0], chosen)))
    return tuple(found)


def is_face(structure: Structure) -> bool:
    """Whether the elements make one closed ring."""
    return set(structure.degrees) == {2}
