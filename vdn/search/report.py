"""From the search's hypotheses, in its own frames, to detections in the user's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vdn.camera import Camera
from vdn.network.arrays import Frozen
from vdn.pose.transform import Pose
from vdn.report.results import Detection, EdgeEvidence, Line, Rival, Step
from vdn.search.level import Level
from vdn.search.rounds import Rounds
from vdn.verify.compete import Hypothesis
from vdn.verify.context import covers
from vdn.verify.pieces import BEHIND, BEYOND, CLAIMED, DOUBLED, OPEN, OUTSIDE

SHORTEST_EDGE = 6.0  # pixels; a rim's many tiny edges are not listed
_UNJUDGED = {DOUBLED: "shared", OUTSIDE: "outside", BEHIND: "hidden", CLAIMED: "shared"}
_SAMPLES = (np.mgrid[:20, :20].reshape(2, -1).T + 0.5) / 20


def _moved_by(arm: np.ndarray) -> np.ndarray:
    """From (ω, δ) about one point to (ω, δ) about the point `arm` short of it, which the turn moves by arm × ω."""
    x, y, z = arm
    jacobian = np.eye(6)
    jacobian[3:, :3] = [[0, -z, y], [z, 0, -x], [-y, x, 0]]
    return jacobian


class Reporter:
    def __init__(
        self, network: Frozen, camera: Camera, levels: Sequence[Level], searched: Mapping[float, Rounds]
    ) -> None:
        self.network, self.camera, self.levels, self.searched = network, camera, levels, searched

    def original(self, pixels: np.ndarray) -> np.ndarray:
        """Pixels (..., 2) of the rectified picture in the original one."""
        fx, fy, cx, cy = self.levels[-1].camera
        return self.camera.project(
            np.concatenate([(pixels - (cx, cy)) / (fx, fy), np.ones_like(pixels[..., :1])], axis=-1)
        )

    def pose(self, found: Hypothesis) -> Pose:
        R = found.pose[:, :3]
        return Pose(R, found.pose[:, 3] * found.diameter - R @ self.network.solids["centre"][found.solid])

    def detection(
        self,
        found: Hypothesis,
        score: float,
        rivals: Sequence[tuple[Hypothesis, float]] = (),
        others: Sequence[Hypothesis] = (),
    ) -> Detection:
        """`others` are the objects that may hide it."""
        solid, pose = self.network.model(found.solid).solid, self.pose(found)
        jacobian = _moved_by(pose.R @ solid.centre) * np.repeat([1, found.diameter], 3)
        root = np.linalg.solve(np.tril(found.information), jacobian.T)
        corners = self.camera.project(pose.apply(solid.vertices))
        low, high = np.nanmin(corners, axis=0).tolist(), np.nanmax(corners, axis=0).tolist()
        names = self.network.labels["objects"]
        return Detection(
            model=solid.name,
            score=float(score),
            pose=pose,
            covariance=root.T @ root,
            symmetries=solid.symmetries.copy(),
            rivals=tuple(Rival(names[rival.solid], float(chance), self.pose(rival)) for rival, chance in rivals),
            visible=self._visible(found, others),
            box=(low[0], low[1], high[0] - low[0], high[1] - low[1]),
            edges=self.edges(found),
            derivation=self._derivation(*found.origin) if found.origin else (),
        )

    def turned(self, found: Detection, symmetry: int) -> Detection:
        """The same detection under one of its symmetries, which may move the model's origin."""
        pose = found.pose @ found.symmetries[symmetry]
        jacobian = _moved_by(found.pose.t - pose.t)
        return replace(found, pose=pose, covariance=jacobian @ found.covariance @ jacobian.T)

    def _visible(self, found: Hypothesis, others: Sequence[Hypothesis]) -> float:
        full, low, high = self.levels[-1], np.array(found.box[:2]) - 3, np.array(found.box[2:]) + 3
        pixels = low + _SAMPLES * (high - low)
        pixels = pixels[covers(self.network.shapes, found.solid, found.pose, full.camera, pixels)]
        seen = ((pixels >= 0) & (pixels < full.image.shape[1::-1])).all(axis=1)
        if full.valid is not None:
            seen[seen] = full.valid[pixels[seen, 1].astype(int), pixels[seen, 0].astype(int)]
        for other in others:
            if other.overlaps(found) and other.pose[2, 3] * other.diameter < found.pose[2, 3] * found.diameter:
                seen &= ~covers(self.network.shapes, other.solid, other.pose, full.camera, pixels)
        return float(seen.sum() / max(len(seen), 1))

    def edges(self, found: Hypothesis) -> tuple[EdgeEvidence, ...]:
        pieces = found.pieces[found.pieces["kind"] < BEYOND]
        edges, first, which, counts = np.unique(
            pieces["edge"], return_index=True, return_inverse=True, return_counts=True
        )
        by_state = np.bincount(5 * which + pieces["state"], pieces["length"], 5 * len(edges)).reshape(-1, 5)
        supports = np.bincount(which, pieces["length"] * pieces["support"] * (pieces["state"] == OPEN))
        supports = supports / (by_state[:, OPEN] + 1e-9)
        middles = np.column_stack([pieces["u"], pieces["v"]])
        half = np.column_stack([pieces["ny"], -pieces["nx"]]) * pieces["length"][:, None] / 2
        ends = np.stack([(middles - half)[first], (middles + half)[first + counts - 1]], axis=1)
        listed = []
        rows = zip(
            edges.tolist(),
            self.original(ends).round(2).reshape(-1, 4).tolist(),
            supports.tolist(),
            by_state.tolist(),
            strict=True,
        )
        for edge, line, support, lengths in rows:
            if sum(lengths) >= SHORTEST_EDGE * found.pixel:
                judged = "found" if support > 0.6 else "partial" if support > 0.3 else "missing"
                state: Any = _UNJUDGED.get(lengths.index(max(lengths)), judged)
                listed.append(EdgeEvidence(int(edge), tuple(line), round(support, 3), state))
        return tuple(listed)

    def segments_of(self, level: float, matches: Sequence[int]) -> list[tuple[Line | None, ...]]:
        """For each match, the segment of each element."""
        matcher = self.searched[level].matcher
        directed = matcher.pool.segments[matches]
        tails = self.searched[level].level.to_full(matcher.scene.tails[np.stack([directed, directed ^ 1], axis=2)])
        lines, sizes = (
            self.original(tails).round(2).reshape(*directed.shape, 4).tolist(),
            self.network.nodes.size[matcher.pool.node[matches]],
        )
        return [
            tuple(tuple(line) if d >= 0 else None for line, d in zip(row[:size], held, strict=False))
            for row, held, size in zip(lines, directed.tolist(), sizes, strict=True)
        ]

    def _derivation(self, level: float, match: int, occurrence: int) -> tuple[Step, ...]:
        pool, labels = self.searched[level].matcher.pool, self.network.labels
        lineage = [match]
        for ancestor in lineage:
            lineage += [parent for parent in pool.parents[ancestor].tolist() if parent >= 0 and parent not in lineage]
        lineage.sort()  # a match is made after its parents
        steps = []
        for m, segments in zip(lineage, self.segments_of(level, lineage), strict=True):
            node, parents = pool.node[m], tuple(lineage.index(parent) for parent in pool.parents[m] if parent >= 0)
            link = self.network.table.link[pool.entry[m]] if pool.entry[m] >= 0 else -1
            kind: Any = "combination" if link >= 0 else "indirect" if parents else "primitive"
            name = labels["links"][link] if link >= 0 else None
            steps.append(
                Step(
                    labels["ids"][node],
                    labels["names"][node],
                    kind,
                    name,
                    parents,
                    segments,
                    float(pool.probability[m]),
                )
            )
        node = self.network.occurrences.node[occurrence]
        own = {"node": labels["ids"][node], "name": labels["names"][node], "kind": "specialization", "link": None}
        return (*steps, steps[-1]._replace(parents=(len(steps) - 1,), **own))
