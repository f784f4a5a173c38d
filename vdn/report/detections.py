"""From the search's hypotheses, in its own frames, to detections in the user's."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from polyhedra.distances import nearest_segments
from vdn.match.relater import Relater
from vdn.picture.view import View
from vdn.pose.adjust import Adjusted
from vdn.pose.pieces import BEHIND, BEYOND, CLAIMED, DOUBLED, OPEN, OUTSIDE, covers
from vdn.report.derivation import derivation, relation_derivation
from vdn.report.results import Detection, EdgeEvidence, Rival, Step
from vdn.report.symmetry import REFERENCE, nearest_symmetry, spin_of, upright_symmetries, with_free_spin
from vdn.score.compete import Verdict
from vdn.score.hypothesis import Hypothesis, Judge
from vdn.score.level import levelled
from vdn.search.options import Options
from vdn.search.seeds import uncentred

LEAST_RIVAL = 0.001  # a less probable rival is not listed
FOUND, PARTIAL = 0.6, 0.3  # support of an edge

_STATES = CLAIMED + 1
_UNJUDGED = {DOUBLED: "shared", OUTSIDE: "outside", BEHIND: "hidden", CLAIMED: "shared"}
_SAMPLES = (np.mgrid[:20, :20].reshape(2, -1).T.copy() + 0.5) / 20  # of a box, to measure what is visible in it


def _longest_chord(tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """The two furthest apart (2, 2) of the ends of a curve's pieces."""
    tail, head = divmod(int(np.linalg.norm(tails[:, None] - heads, axis=2).argmax()), len(heads))
    return np.array([tails[tail], heads[head]])


@dataclass(frozen=True)
class Reporter:
    judge: Judge
    view: View
    options: Options
    reference: np.ndarray = field(default_factory=REFERENCE.copy)  # of equivalent poses, the nearest to this is given
    polishes: bool = True  # false for poses that are fitted to the end already
    focal_doubt: float = 0.0  # the standard deviation of ln(the focal length), if that was estimated
    fits: list[Adjusted] = field(default_factory=list)  # of the winners so far

    def winner(self, verdict: Verdict[Hypothesis], others: Sequence[Hypothesis] = ()) -> Detection:
        """A verdict's winner, refined to the end. `others` are the objects beside it, which may hide it."""
        network, polished = self.judge.network, verdict.winner
        if self.polishes:
            self.fits.append(fit := levelled(self.judge, self.view.full, polished, others))
            information = fit.doubting_focal(self.focal_doubt) if self.focal_doubt else fit.information
            polished = polished.changed(pose=fit.pose, information=information)
        rivals = [(self._canonical(rival), chance) for rival, chance in verdict.rivals if chance >= LEAST_RIVAL]
        listed = tuple(
            Rival(network.solid(rival.solid).name, chance, uncentred(network, rival.solid, rival.pose))
            for rival, chance in rivals
        )
        return replace(self.detection(polished, verdict.score, others), rivals=listed)

    def detection(self, found: Hypothesis, score: float, others: Sequence[Hypothesis] = ()) -> Detection:
        found = self._canonical(found)
        solid, pose = self.judge.network.solid(found.solid), uncentred(self.judge.network, found.solid, found.pose)
        # The kernels turn the solid about its centre, which moves the model's origin by ω × (origin - centre).
        x, y, z = pose.R @ solid.centre
        jacobian = np.diag([1, 1, 1, *[solid.diameter] * 3])
        jacobian[3:, :3] = [[0, -z, y], [z, 0, -x], [-y, x, 0]]
        root = with_free_spin(np.linalg.inv(np.tril(found.information)), pose.R @ solid.spin) @ jacobian.T
        corners = self.view.camera.project(pose.apply(solid.vertices))
        low, high = np.nanmin(corners, axis=0).tolist(), np.nanmax(corners, axis=0).tolist()
        place = self.view.camera.place
        return Detection(
            model=solid.name,
            score=float(score),
            pose=pose,
            covariance=root.T @ root,
            symmetries=solid.symmetries.copy(),
            rivals=(),
            visible=self._visible(found, others),
            box=(low[0], low[1], high[0] - low[0], high[1] - low[1]),
            edges=self.edges(found),
            derivation=self._derivation(found),
            spin=spin_of(solid),
            camera_to_world=place.in_unit(self.judge.network.labels["unit"]).camera_to_world if place else None,
        )

    def _canonical(self, found: Hypothesis) -> Hypothesis:
        """The same hypothesis under the symmetry to report, with its pieces on the edges that now lie there."""
        solid, R = self.judge.network.solid(found.solid), found.pose[:, :3]
        symmetries, spin = solid.symmetries, spin_of(solid)
        if self.options.up is not None:
            axis, up = np.array(self.options.axis), np.array(self.options.up)
            symmetries, spin = upright_symmetries(R, symmetries, spin, axis, up)
        turn = nearest_symmetry(R, symmetries, spin, self.reference)[:3, :3]
        if np.trace(turn) > 3 - 1e-9:
            return found
        pieces = found.pieces.copy()
        on_edge, probe = pieces["kind"] <= BEYOND, pieces["kind"] == BEYOND
        # An edge's middle piece stands for it, since its ends lie on other edges too.
        own = pieces[on_edge & ~probe]
        shown, first, count = np.unique(own["edge"], return_index=True, return_counts=True)
        points = np.column_stack([own[name][first + count // 2] for name in "xyz"])
        moved = solid.curves.copy()
        moved[shown] = solid.curves[nearest_segments(solid.centre + solid.diameter * points @ turn, solid.edges)[1]]
        pieces["edge"][on_edge] = moved[pieces["edge"][on_edge]]
        return replace(found, pose=np.c_[R @ turn, found.pose[:, 3]], pieces=pieces)

    def _visible(self, found: Hypothesis, others: Sequence[Hypothesis]) -> float:
        (image, real, camera, noise, _), network = self.view.full.pixels, self.judge.network
        low, high = np.array(found.box[:2]) - noise.reach, np.array(found.box[2:]) + noise.reach
        points = low + _SAMPLES * (high - low)
        points = points[covers(network.shapes, found.solid, found.pose, camera, points)]
        seen = ((points >= 0) & (points < image.shape[1::-1])).all(axis=1)
        if len(real):
            seen[seen] = real[points[seen, 1].astype(int), points[seen, 0].astype(int)]
        diameters = network.solids["diameter"]
        for other in filter(found.overlaps, others):
            if other.pose[2, 3] * diameters[other.solid] < found.pose[2, 3] * diameters[found.solid]:
                seen &= ~covers(network.shapes, other.solid, other.pose, camera, points)
        return float(seen.sum() / max(len(seen), 1))

    def edges(self, found: Hypothesis) -> tuple[EdgeEvidence, ...]:
        pieces = found.pieces.compress(found.pieces["kind"] < BEYOND)
        pieces = pieces[np.argsort(pieces["edge"], kind="stable")]  # a symmetry may have given two edges one row
        starts = np.diff(pieces["edge"], prepend=-1) != 0
        first, last, which = np.flatnonzero(starts), np.flatnonzero(np.roll(starts, -1)), starts.cumsum() - 1
        sums = np.bincount(_STATES * which + pieces["state"], pieces["length"], _STATES * len(first))
        by_state = sums.reshape(-1, _STATES)
        supports = np.bincount(which, pieces["length"] * pieces["support"] * (pieces["state"] == OPEN))
        supports = supports / (by_state[:, OPEN] + 1e-9)
        middles = np.column_stack([pieces["u"], pieces["v"]])
        half = np.column_stack([pieces["ny"], -pieces["nx"]]) * pieces["length"][:, None] / 2
        tails, heads = middles - half, middles + half
        ends = np.stack([tails[first], heads[last]], axis=1)
        for k in np.flatnonzero(np.bincount(self.judge.network.solid(found.solid).curves)[pieces["edge"][first]] > 1):
            ends[k] = _longest_chord(tails[which == k], heads[which == k])
        ends = self.view.to_original(ends)
        columns = pieces["edge"][first], ends.round(2).reshape(-1, 4), supports, by_state
        listed, shortest = [], found.level.pixels.noise.shortest * found.pixel
        for edge, line, support, lengths in zip(*(column.tolist() for column in columns), strict=True):
            if sum(lengths) >= shortest:
                judged = "found" if support > FOUND else "partial" if support > PARTIAL else "missing"
                state: Any = _UNJUDGED.get(lengths.index(max(lengths)), judged)
                listed.append(EdgeEvidence(edge, tuple(line), round(support, 3), state))
        return tuple(sorted(listed))

    def _derivation(self, found: Hypothesis) -> tuple[Step, ...]:
        if found.origin is None:
            return ()
        matcher, match, occurrence = found.origin

        def to_picture(points: np.ndarray) -> np.ndarray:
            return self.view.to_original(found.level.to_full(points))

        if isinstance(matcher, Relater):
            return relation_derivation(matcher, match, occurrence, to_picture)
        steps = derivation(matcher, match, to_picture)
        labels, node = matcher.network.labels, matcher.network.occurrences.node[occurrence]
        own = {"node": labels["ids"][node], "name": labels["names"][node], "kind": "specialization", "link": None}
        return (*steps, steps[-1]._replace(parents=(len(steps) - 1,), **own))
