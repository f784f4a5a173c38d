"""How a match came about, from bare segments up."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vdn.match.matcher import Matcher
from vdn.match.relater import Relater
from vdn.report.results import Line, Step

type ToPicture = Callable[[np.ndarray], np.ndarray]  # from a scene's pixels (..., 2) to those of the user's picture


def lines_of(matcher: Matcher, matches: Sequence[int], to_picture: ToPicture) -> list[tuple[Line | None, ...]]:
    """For each match, the segment of each element."""
    directed, sizes = matcher.pool.segments[matches], matcher.network.nodes.size[matcher.pool.node[matches]]
    ends = to_picture(matcher.scene.tails[np.stack([directed, directed ^ 1], axis=2)])
    return [
        tuple(tuple(line) if d >= 0 else None for line, d in zip(row[:size], held, strict=False))
        for row, held, size in zip(
            ends.round(2).reshape(*directed.shape, 4).tolist(), directed.tolist(), sizes, strict=True
        )
    ]


def derivation(matcher: Matcher, match: int, to_picture: ToPicture) -> tuple[Step, ...]:
    """The matches that led to one, each after its parents, and last itself."""
    pool, labels, lineage = matcher.pool, matcher.network.labels, [match]
    for ancestor in lineage:
        lineage += [parent for parent in pool.parents[ancestor].tolist() if parent >= 0 and parent not in lineage]
    lineage.sort()  # a match is made after its parents
    steps = []
    for m, lines in zip(lineage, lines_of(matcher, lineage, to_picture), strict=True):
        node, parents = pool.node[m], tuple(lineage.index(parent) for parent in pool.parents[m].tolist() if parent >= 0)
        link = matcher.network.table.link[pool.entry[m]] if pool.entry[m] >= 0 else -1
        kind: Any = "combination" if link >= 0 else "indirect" if parents else "primitive"
        name, probability = labels["links"][link] if link >= 0 else None, float(pool.probability[m])
        steps.append(Step(labels["ids"][node], labels["names"][node], kind, name, parents, lines, probability))
    return tuple(steps)


def relation_derivation(relater: Relater, match: int, entry: int, to_picture: ToPicture) -> tuple[Step, ...]:
    """From a pair's elements, through its relation and its class, to the object that the entry is of."""
    network, pair = relater.network, relater.pairs[match]
    elements, links = relater.elements[pair[: 1 + (pair[0] != pair[1])]], network.related.links
    ids, names = (network.labels[key] + network.labels[f"related_{key}"] for key in ("ids", "names"))
    ends = np.stack([elements["centre"] - elements["axis"], elements["centre"] + elements["axis"]], axis=1)
    lines = tuple(
        map(tuple, to_picture(np.stack([ends.real, ends.imag], axis=2).astype(float)).round(2).reshape(-1, 4).tolist())
    )
    roundness, chances = tuple(elements["roundness"].tolist()), elements["probability"].tolist()

    lineage = [len(network.labels["ids"]) + int(network.index.node[entry])]
    while len(into := links[links["successor"] == lineage[0]]) and into["link"][0] < 0:
        lineage.insert(0, int(into["parent"][0]))
    steps = [
        Step(ids[node], names[node], "primitive", None, (), lines[i : i + 1], chances[i], roundness[i : i + 1])
        for i, node in enumerate(np.sort(into, order="slot")["parent"][:2].tolist() or lineage[:1])
    ]
    chance = math.prod(chances)
    if len(into):
        link = network.labels["related_links"][into["link"][0]]
        steps.append(Step(ids[lineage[0]], names[lineage[0]], "combination", link, (0, 1), lines, chance, roundness))
    for node in lineage[1:]:
        steps.append(Step(ids[node], names[node], "specialization", None, (len(steps) - 1,), lines, chance, roundness))
    return tuple(steps)
