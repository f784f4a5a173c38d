"""The network paper's Table 1, and the 3D matcher taken apart, as recall against work."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
lazy import networkx as nx

import vdn
from benchmarks.tables import table
from benchmarks.truth import Record, Shot, library_of, objects_found, shots, tally
from vdn.api.find import find
from vdn.match.figure import CHANCE_RATIO
from vdn.match.matcher import Matcher
from vdn.match.relater import Relater
from vdn.network.density import ANGLE, BINS, bin_edges
from vdn.picture.view import Level
from vdn.search.observer import Observer

BUDGETS = 250, 500, 1000, 2000, 12000
PAIR_BUDGETS = 100, 200, 400, 800, 12000


def table_1(dataset: Path) -> None:
    """The paper stopped its search at the last correct 3D match, so that is how far poses are counted here."""
    library, rows = library_of(dataset), []
    for shot in shots(dataset):
        run = Record(library, shot)
        owners = objects_found(library, run.search.hypotheses, shot)
        if not (correct := set(owners) - {-1}):
            continue
        last = max(map(owners.index, correct))
        iterations = run.refined_in[last]
        until = run.poses["round"] <= iterations
        pool = run.matcher.pool
        sizes = (pool.segments[: run.poses["pooled"][until].max()] >= 0).sum(axis=1)
        counts = until.sum(), run.poses["completed"][until].sum(), last + 1, len(correct)
        rows.append((len(run.level.scene.length), *counts, iterations + 2, len(sizes), sizes.mean()))
    segments, solved, completed, refined, correct, iterations, matches, size = np.mean(rows, axis=0)
    height = np.mean([_height(library, name) for name in library.solids])
    rows = [
        ("Objects in the library", len(library.solids), 3.25),
        ("Image segments", round(segments), 80.8),
        ("Poses refined", refined, 4.0),
        ("Poses refined for each correct one", refined / correct, 1.6),
        ("Poses completed for each correct one", completed / correct, ""),
        ("Poses solved for each correct one", solved / correct, ""),
        ("Iterations", iterations, 4.25),
        ("Height of the network", height, 4.73),
        ("Iterations for each level", iterations / height, 0.91),
        ("2D matches, bare segments included", round(matches), 252.5),
        ("Segments in a match", size, 2.37),
    ]
    table(f"Table 1, on {dataset.name}", ("Mean for a picture", "Ours", "Paper"), rows)


def _height(library: vdn.Library, name: str) -> int:
    """Nodes on the longest path to one of an object's views."""
    graph = library.network
    views = [node for node, owner in graph.nodes(data="object") if owner == name]
    return 1 + nx.dag_longest_path_length(graph.subgraph(set(views).union(*(nx.ancestors(graph, v) for v in views))))


def without_indirect(library: vdn.Library) -> vdn.Library:
    entries = library.frozen.table
    direct = entries.link[entries.entries] >= 0
    entries = entries._replace(keys=entries.keys[direct], entries=entries.entries[direct])
    return vdn.Library(replace(library.frozen, table=entries))


def without_densities(library: vdn.Library) -> vdn.Library:
    """Every stored density becomes that of chance."""
    nodes, edges = library.frozen.nodes, bin_edges("ratio")
    ratios = np.exp(-0.5 * ((edges[1:] + edges[:-1]) / 2 / CHANCE_RATIO) ** 2)
    chance = np.where(nodes.features[:, :1] == ANGLE, 1 / BINS, ratios / ratios.sum()).astype(np.float32)
    return vdn.Library(replace(library.frozen, nodes=nodes._replace(densities=chance)))


class Shuffled(Observer):
    """Gives GROPER's likelihoods to the wrong pairs."""

    def level_started(self, level: Level, matcher: Matcher, relater: Relater | None) -> None:
        np.random.default_rng(0).shuffle(matcher.ranking.affinity)


def outcome(
    dataset: Path,
    pictures: list[Shot],
    libraries: Sequence[vdn.Library],
    observer: Observer | None = None,
    **options: Any,
) -> list[float]:
    """Recall, false alarms, and the mean matches, poses solved and poses refined for a picture."""
    chosen = vdn.Options(threads=1, **options)
    results = [[find(one.frozen, s.picture, s.camera, chosen, observer) for one in libraries] for s in pictures]
    hits, false, targets = tally(dataset, pictures, [[d for r in some for d in r.detections] for some in results])
    work = [(r.stats.matches, r.stats.poses, r.stats.verifications) for some in results for r in some]
    return [hits / targets, false, *(np.sum(work, axis=0) / len(pictures)).round()]


def ablations(dataset: Path) -> None:
    library, pictures = library_of(dataset), list(shots(dataset))
    variants = {
        "GROPER": (library, {}),
        "Proximity": (library, {"grouping": "proximity"}),
        "No grouping": (library, {"grouping": "none"}),
        "GROPER shuffled": (library, {"observer": Shuffled()}),
        "No indirect extension": (without_indirect(library), {}),
        "No densities": (without_densities(library), {}),
    }
    curves = {
        name: np.array([outcome(dataset, pictures, [changed], budget=b, **options) for b in BUDGETS])
        for name, (changed, options) in variants.items()
    }
    goal = 0.9 * curves["GROPER"][-1, 0]
    rows = [
        (
            name,
            *curve[:, 0],
            round(np.interp(goal, np.maximum.accumulate(curve[:, 0]), curve[:, 2]))
            if curve[:, 0].max() >= goal
            else "never",
        )
        for name, curve in curves.items()
    ]
    header = "Budget", *(f"{budget:,}" for budget in BUDGETS), f"Matches to reach {goal:.2f}"
    table(f"Recall against the budget of 2D matches, on {dataset.name}", header, rows)

    apart = [library.remove(set(library.solids) - {name}) for name in library.solids]
    rows = [(name, *curve[-1]) for name, curve in curves.items()] + [
        ("A network for each object", *outcome(dataset, pictures, apart))
    ]
    table(f"With the whole budget, on {dataset.name}", ("", "Recall", "False", "Matches", "Poses", "Refined"), rows)


def relations(dataset: Path) -> None:
    """What grouping saves where parts are found by relations, and how each step narrows."""
    library, pictures = library_of(dataset), list(shots(dataset))
    rows = [
        (name, *(outcome(dataset, pictures, [library], budget=b, grouping=grouping)[0] for b in PAIR_BUDGETS))
        for name, grouping in (("GROPER", "groper"), ("Proximity", "proximity"), ("No grouping", "none"))
    ]
    table(f"Recall against the budget of pairs, on {dataset.name}", ("Budget", *(f"{b:,}" for b in PAIR_BUDGETS)), rows)

    runs = [Record(library, shot) for shot in pictures]
    work = [(r.relater.read, r.relater.tested, len(r.alignments), len(r.search.hypotheses)) for r in runs]
    pairs = sum(run.relater.matches for run in runs)
    steps = "In its classes", "Within its tolerances", "Aligned, once the view was tested", "Refined"
    rows = [("In the library", len(library.frozen.index.node)), *zip(steps, np.sum(work, axis=0) / pairs, strict=True)]
    table(f"Occurrences left for each of {pairs // len(runs):,} pairs, on {dataset.name}", ("", "Mean"), rows)
