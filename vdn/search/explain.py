"""Why not? The segments, the groups, and the best matches that came to nothing, with where each stopped."""

from dataclasses import replace

import numpy as np

from vdn.group import Parameters, convex_groups
from vdn.match.select import VERIFY
from vdn.report.results import Detection, Result, Stalled
from vdn.search.control import Search
from vdn.search.report import Reporter
from vdn.verify.compete import Verdict

LISTED = 20


def explained(
    result: Result,
    search: Search,
    reporter: Reporter,
    unreported: list[tuple[Verdict, str | None]],
    reported: list[Verdict],
) -> Result:
    """The result with its reasons. An unreported verdict comes with the limit that it broke, if it broke one."""
    full, names = reporter.levels[-1], reporter.network.labels["objects"]
    segments = full.scene.tails.reshape(-1, 4)[~full.scene.joined]
    groups = convex_groups(segments, Parameters.for_picture(full.image.shape))
    members = [groups.members(g).tolist() for g in range(len(groups)) if len(groups.members(g)) > 1]
    members.sort(key=lambda group: -full.scene.length[group].sum())

    losers = [(v.contenders[0], v.probabilities[0], limit) for v, limit in unreported]
    for verdict in reported + [v for v, _ in unreported]:
        why = f"{names[verdict.contenders[0].solid]} explains its edges better"
        losers += [
            (rival, chance, why)
            for rival, chance in zip(verdict.contenders[1:], verdict.probabilities[1:], strict=True)
        ]
    losers.sort(key=lambda loser: -loser[1])
    rejected = [reporter.detection(found, chance) for found, chance, _ in losers[:LISTED]]
    rejected = [
        replace(found, reason=why or _weakness(found)) for found, (*_, why) in zip(rejected, losers, strict=False)
    ]
    lines = reporter.original(segments.reshape(-1, 2, 2)).reshape(-1, 4)
    return replace(result, segments=lines, groups=members, rejected=rejected, stalled=_stalled(search, reporter))


def _weakness(found: Detection) -> str:
    states = [edge.state for edge in found.edges]
    counts = ", ".join(f"{states.count(state)} {state}" for state in dict.fromkeys(sorted(states)))
    return f"too little evidence; its edges: {counts}"


def _stalled(search: Search, reporter: Reporter) -> list[Stalled]:
    """The likeliest matches of the last level searched that hold no explained segment, and no two the same one."""
    if not search.searched:
        return []
    level, rounds = min(search.searched.items())
    matcher = rounds.matcher
    pool, taken, chosen = matcher.pool, set(np.flatnonzero(matcher.pool.explained).tolist()), list[int]()
    ready = np.flatnonzero(matcher.to_verify[pool.node[: pool.counts[0]], 0] * ~rounds.refined_from[: pool.counts[0]])
    for match in ready[np.argsort(-pool.probability[ready], kind="stable")].tolist():
        if len(chosen) < LISTED and taken.isdisjoint(held := {d >> 1 for d in pool.segments[match].tolist() if d >= 0}):
            chosen.append(match)
            taken |= held

    def reason(match: int) -> str:
        if not pool.tries[VERIFY, match]:
            return "never selected for verification"
        return (
            "its poses found too few further edges"
            if rounds.solved_from[match]
            else "no object is likely to have its proportions"
        )

    names, rows = reporter.network.labels["names"], reporter.segments_of(level, chosen)
    return [
        Stalled(names[pool.node[m]], row, float(pool.probability[m]), reason(m))
        for m, row in zip(chosen, rows, strict=True)
    ]
