"""The properties of match extension."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from vdn.api.extension import Match, Segments, carry, extend
from vdn.api.library import Library
from vdn.network.build import embeddings
from vdn.network.graph import fits
from vdn.network.structure import MAX_ELEMENTS, Structure
from vdn.testing.matches import Reference, conflicting_pairs, match_pairs, matches, numberings, parents, reference

type Extend = Callable[[Library, Match, Match], Iterable[Match]]

SMALL = 6  # elements in a drawing that is searched exhaustively
COSTS = {"subgraphs": 10, "complete": 50}  # an example of these makes hundreds of calls, and counts as so many


def run(prove: Callable[..., None], examples: int, seeded: bool, **strategies: st.SearchStrategy[Any]) -> None:
    """Try a property on some examples, and raise its AssertionError for the smallest that fails."""
    chosen = settings(
        max_examples=examples,
        derandomize=seeded,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    chosen(given(**strategies)(prove))()


def require(condition: object, complaint: str) -> None:
    """As `assert`, which `python -O` would remove."""
    if not condition:
        raise AssertionError(complaint)


def check_extension(
    library: Library,
    extension: Extend = extend,
    *,
    properties: Sequence[str] | None = None,
    examples: int = 100,
    seeded: bool = True,
) -> None:
    """Check an extension function on a library, for all of `PROPERTIES` or for those named.

    Only figures of lines are extended, so a library of round parts may leave nothing to check.

    >>> vdn.testing.check_extension(library, vdn.extend, examples=2)
    """
    for name in PROPERTIES if properties is None else properties:
        strategy, prove = PROPERTIES[name]
        entries = reference(library).entries
        if name == "indirect":
            entries = [entry for entry in entries if entry.link is None]
        if entries:
            count = max(examples // COSTS.get(name, 1), 1)
            run(_bound(prove, library, extension), count, seeded, case=strategy(library))


def _bound(prove: Callable[..., None], library: Library, extension: Extend) -> Callable[..., None]:
    def holds(case: tuple[Any, ...]) -> None:
        prove(reference(library), lambda a, b: [Match(n, tuple(s)) for n, s in extension(library, a, b)], *case)

    return holds


type Bound = Callable[[Match, Match], list[Match]]


def _held(segments: Segments) -> list[int]:
    return [s >> 1 for s in segments if s is not None]


def _within(part: Segments, whole: Segments) -> bool:
    return all(s is None or s == t for s, t in zip(part, whole, strict=True))


@st.composite
def _near_misses(draw: st.DrawFn, library: Library) -> tuple[Match, Match]:
    """Parents that overlap as much as any do, with a new segment in place of one of the second's."""
    entry = draw(st.sampled_from(reference(library).closest))
    first, (node, segments) = parents(entry, draw(matches(library, entry.successor)))
    i = draw(st.integers(0, len(segments) - 1))
    return first, Match(node, (*segments[:i], 2 * MAX_ELEMENTS, *segments[i + 1 :]))


def _any_pairs(library: Library) -> st.SearchStrategy[Any]:
    unrelated = st.tuples(matches(library, partial=True), matches(library, partial=True))
    whole, partial = match_pairs(library), match_pairs(library, partial=True)
    return st.one_of(whole, partial, _near_misses(library), conflicting_pairs(library), unrelated)


def _restricts(known: Reference, extended: Bound, first: Match, second: Match) -> None:
    for whole in extended(first, second):
        held = _held(whole.segments)
        require(len(set(held)) == len(held), f"restricts: {whole} gives one segment to two elements")
        require(
            set(held) == {*_held(first.segments), *_held(second.segments)}, f"restricts: {whole} is not their union"
        )
        for parent in (first, second):
            images = (carry(whole.segments, m) for node, m in known.places(whole.node) if node == parent.node)
            require(any(_within(parent.segments, image) for image in images), f"restricts: {whole} lacks {parent}")


@st.composite
def _relabelled(draw: st.DrawFn, library: Library) -> tuple[Any, ...]:
    pair = draw(_any_pairs(library))
    turns = [draw(st.sampled_from(reference(library).turns(match.node))) for match in pair]
    return *pair, turns, draw(numberings(1 + max(_held(pair[0].segments + pair[1].segments))))


def _order(known: Reference, extended: Bound, first: Match, second: Match, turns: list, numbering: tuple) -> None:
    def renumbered(match: Match) -> Match:
        return Match(match.node, tuple(None if s is None else numbering[s >> 1] ^ (s & 1) for s in match.segments))

    def forms(some: Iterable[Match]) -> set[Match]:
        return set(map(known.least, some))

    made = extended(first, second)
    require(forms(extended(second, first)) == forms(made), "order: swapping the parents changes the extensions")
    turned = (Match(m.node, carry(m.segments, turn)) for m, turn in zip((first, second), turns, strict=True))
    require(forms(extended(*turned)) == forms(made), "order: a parent's automorphism changes the extensions")
    again = extended(renumbered(first), renumbered(second))
    require(forms(again) == forms(map(renumbered, made)), "order: renumbering the segments changes the extensions")


def _conflicts(known: Reference, extended: Bound, first: Match, second: Match) -> None:
    made = extended(first, second) + extended(second, first)
    require(not made, f"conflicts: parents that contradict each other extend to {made}")


@st.composite
def _indirect_entries(draw: st.DrawFn, library: Library) -> tuple[Any, ...]:
    entry = draw(st.sampled_from([entry for entry in reference(library).entries if entry.link is None]))
    return entry, draw(matches(library, entry.successor))


def _indirect(known: Reference, extended: Bound, entry: Any, whole: Match) -> None:
    def chain(match: Match) -> list[Match] | None:
        """What direct links make at this node from these bare segments, or None if a link on the way is missing."""
        if len(match.segments) == 1:
            return [match]
        for link in known.links[match.node]:
            parts = [Match(n, carry(match.segments, m)) for n, m in zip(link.parents, link.maps, strict=True)]
            if all(known.least(part) in map(known.least, chain(part) or ()) for part in parts):
                return [made for made in extended(*parts) if made.node == match.node]
        return None

    first, second = parents(entry, whole)
    shortcut, stepwise = [made for made in extended(first, second) if made.node == whole.node], chain(whole)
    if shortcut and stepwise:
        # Of the matches that these segments make at the node, compare the one that lies as `whole` does.
        forms = [carry(made.segments, turn) for made in shortcut for turn in known.turns(whole.node)]
        require(known.least(whole) in map(known.least, stepwise), f"indirect: direct links give {stepwise}")
        require(any(_within(form, whole.segments) for form in forms), f"indirect: the shortcut gives {shortcut}")


def _numbered(library: Library) -> st.SearchStrategy[Any]:
    return st.tuples(numberings(MAX_ELEMENTS))


def _complete(known: Reference, extended: Bound, numbering: Segments) -> None:
    """Every entry is tried, since a sample would pass a function that lacks only a rare node."""
    for entry in known.entries:
        covered = {d >> 1 for d in entry.first_map + entry.second_map}
        elements = range(known.structure(entry.successor).size)
        whole = Match(entry.successor, tuple(numbering[i] if i in covered else None for i in elements))
        first, second = parents(entry, whole)
        made = (known.least(match) for match in extended(first, second) if match.node == whole.node)
        way = "indirectly" if entry.link is None else f"by the link {entry.link}"
        require(known.least(whole) in made, f"complete: {first} and {second} should extend {way} to {whole}")


@st.composite
def _drawings(draw: st.DrawFn, library: Library) -> tuple[Structure]:
    known = reference(library)
    shapes = [known.structure(node) for node in known.nodes if 2 <= known.structure(node).size <= SMALL]
    shape = draw(st.sampled_from(shapes))
    return (shape.part(draw(numberings(shape.size))),)


def _subgraphs(known: Reference, extended: Bound, drawing: Structure) -> None:
    """Extending a drawing's segments again and again, keeping what fits it, finds what networkx finds in it."""
    found = [known.least(Match(known.nodes[0], (2 * i,))) for i in range(drawing.size)]
    seen = set(found)
    for i, first in enumerate(found):
        for second in found[:i]:
            if len({*_held(first.segments)} & {*_held(second.segments)}) < min(len(first[1]), len(second[1])):
                for made in map(known.least, extended(first, second)):
                    whole = len({*_held(made.segments)}) == len(made.segments)
                    if made not in seen and whole and fits(known.structure(made.node), drawing.part(made.segments)):  # type: ignore[arg-type]
                        found.append(made)
                    seen.add(made)

    expected = {known.nodes[0]: set(found[: drawing.size])}
    for node in known.nodes[1:]:
        # An edited network may have lost the links into a node, so some link's parents must cover the embedding.
        covers = {
            frozenset(_held(a.segments + b.segments))
            for link in known.links[node]
            for a, b in itertools.product(*(expected.get(parent, ()) for parent in link.parents))
            if len({*_held(a.segments)} & {*_held(b.segments)}) == len({*_held(link.maps[0])} & {*_held(link.maps[1])})
        }
        places = embeddings(known.structure(node), drawing)
        expected[node] = {known.least(Match(node, place)) for place in places if frozenset(_held(place)) in covers}
    differing = set().union(*expected.values()) ^ set(found)
    require(not differing, f"subgraphs: only one of networkx and extension finds {sorted(differing)}")


PROPERTIES: dict[str, tuple[Callable[[Library], st.SearchStrategy[Any]], Callable[..., None]]] = {
    "restricts": (_any_pairs, _restricts),
    "order": (_relabelled, _order),
    "conflicts": (conflicting_pairs, _conflicts),
    "indirect": (_indirect_entries, _indirect),
    "subgraphs": (_drawings, _subgraphs),
    "complete": (_numbered, _complete),
}
