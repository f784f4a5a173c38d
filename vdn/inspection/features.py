"""A verdict for each of a part's features, by whether this view and this light should show it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from polyhedra import Polyhedron
from polyhedra.features import HOLES, Feature
from polyhedra.geometry import across, cross, norm, unit
from vdn.inspection.fit import COARSE
from vdn.inspection.observation import Observation, Steps, lie_on, pixels_of, points_of, share_of
from vdn.inspection.results import FAULTS, FeatureState, FeatureVerdict, Measurement
from vdn.inspection.tolerances import Tolerances
from vdn.pose.pieces import CREASE, OUTLINE, STRAIGHT

LEAST_LENGTH = 2.5  # of the edges by which a feature is judged, in units of the noise's `shortest`
NARROWEST = 2.0  # a hole's mouth, in units of the noise's `resolved`
THERE, BLANK = 0.35, 0.2  # of that length, that shows if it is there; and that chance may show if it is not
WHOLE_SIDE = 0.7  # of one side of the rim of a bore or a slot, that must show: half of a slot is no slot
WHOLE = 0.85  # of agreement, from which nothing better is sought
SOUGHT, SPACING = 0.08, 1.5  # diameters around its place in which a feature is sought, and pixels between the tries
ELSEWHERE, BETTER = 0.55, 0.25  # the agreement that it needs there, and must gain on its own place
MOST_SOUGHT = 60  # pieces of a feature that take part in that search
NEAR = 1.5  # pixels: the prior's deviation of the last step of its fit
BLACK, WHITE = 12, 250  # grey levels past which a picture is clipped
FAINTER = 0.25  # the share of the contrast of the part's other edges that a feature's may have


class _Found(NamedTuple):
    """Where a feature's edges fit best: two shifts across its axis and the growth of its walls, in diameters."""

    change: np.ndarray
    covariance: np.ndarray
    steps: Steps  # at its pieces, once they are there


def judge_feature(feature: Feature, observations: Sequence[Observation], tolerances: Tolerances) -> FeatureVerdict:
    """A fault in any view counts, but a feature that one view shows is not missing."""
    verdicts = {verdict.state: verdict for verdict in (_in_view(feature, seen, tolerances) for seen in observations)}
    if "there" in verdicts and "missing" in verdicts:
        return verdict_of(feature, "unsure", "one view shows it, and another does not")
    return next(verdicts[state] for state in (*FAULTS[::-1], "there", "unsure", "not visible") if state in verdicts)


def verdict_of(feature: Feature, state: FeatureState, reason: str) -> FeatureVerdict:
    centre, size = tuple(feature.centre.tolist()), tuple(feature.size.tolist())
    return FeatureVerdict(feature.name, feature.kind, centre, size, state, reason)


def _in_view(feature: Feature, seen: Observation, tolerances: Tolerances) -> FeatureVerdict:
    own, noise = seen.own(feature), seen.pixels.noise
    least = LEAST_LENGTH * noise.shortest
    if not own.any():
        return verdict_of(feature, "not visible", "it is turned away or hidden")
    if share_of(seen.pieces[own], seen.framed[own]) < 1 / 2:
        return verdict_of(feature, "not visible", "it is outside the picture")
    others, judged = seen.pieces[~own], own & seen.framed
    judged[judged] = ~lie_on(pixels_of(seen.pieces[judged]), others, noise.resolved)
    pieces, mouth = seen.pieces[judged], seen.mouth(feature)[judged]
    if pieces["length"].sum() < least or _width(feature, seen.pieces[own]) < NARROWEST * noise.resolved:
        return verdict_of(feature, "not visible", "too little of it shows from here")

    found = _located(feature, seen, pieces, others)
    share = share_of(pieces, seen.shows(found.steps))
    if share >= THERE and pieces["length"][mouth].sum() > least and not _is_whole(pieces, mouth, found.steps):
        return verdict_of(feature, "unsure", "only part of its rim shows")
    if share >= THERE:
        return _placed(feature, found, seen.solid, tolerances)
    if share > BLANK:
        return verdict_of(feature, "unsure", f"only {share:.0%} of its edges show")
    walls = feature.size[2] / seen.solid.diameter * seen.scale * norm(cross(feature.axis, unit(seen.eye)))
    if feature.kind in ("pocket", "boss") and walls < seen.margin:
        return verdict_of(feature, "unsure", "its walls are seen edge on, so only a shadow would show it")
    if excuse := _poor_light(seen, pieces, seen.pieces[~own & seen.shown]):
        return verdict_of(feature, "unsure", excuse)
    return verdict_of(feature, "missing", "its edges should show, and do not")


def _is_whole(pieces: np.ndarray, mouth: np.ndarray, steps: Steps) -> bool:
    """Whether the near or the far side of a mouth shows from end to end. Either may have the shade of its wall."""
    sides = (mouth & (pieces["kind"] == kind) for kind in (OUTLINE, CREASE))
    return any(share_of(pieces[side], steps.clearness[side] > 1) >= WHOLE_SIDE for side in sides)


def _width(feature: Feature, pieces: np.ndarray) -> float:
    """How many pixels wide a hole looks. A single edge can show a notch or a boss."""
    if feature.kind not in HOLES:
        return np.inf
    along = np.c_[pieces["ny"], -pieces["nx"]] * pieces["length"][:, None] / 2
    return min(cv2.minAreaRect(np.r_[pixels_of(pieces) + along, pixels_of(pieces) - along].astype(np.float32))[1])


def _located(feature: Feature, seen: Observation, pieces: np.ndarray, others: np.ndarray) -> _Found:
    points, moves = points_of(pieces), _moves(feature, seen, pieces)

    def refined(start: np.ndarray) -> tuple[float, _Found]:
        J, prior, change = np.einsum("nk,ink->ni", seen.slopes(pieces), moves), (seen.scale / NEAR) ** 2, start
        for _ in range(2):
            steps = seen.steps(pieces, points + np.tensordot(change, moves, 1))
            weights = seen.weights(pieces) * (steps.clearness > 1) / (1 + steps.offset**2)
            covariance = np.linalg.inv(J.T * weights @ J + prior * np.eye(3))
            change = change + covariance @ (J.T * weights @ steps.offset - prior * (change - start))
        steps = seen.steps(pieces, points + np.tensordot(change, moves, 1))
        return share_of(pieces, seen.agreement(steps)), _Found(change, covariance, steps)

    here, found = refined(np.zeros(3))
    if here > WHOLE:
        return found
    tries, some = _tries(feature, seen), slice(None, None, len(pieces) // MOST_SOUGHT + 1)
    tried = points[some] + np.tensordot(tries, moves[:, some], 1)
    steps = seen.steps(pieces[some], tried)
    free = ~lie_on(seen.projected(tried)[..., :2], others, seen.pixels.noise.resolved)
    agreements = np.average(seen.agreement(steps) * free, axis=1, weights=pieces["length"][some])
    if agreements.max() < max(ELSEWHERE, here + BETTER):
        return found
    return refined(tries[agreements.argmax()])[1]


def _moves(feature: Feature, seen: Observation, pieces: np.ndarray) -> np.ndarray:
    """(3, n, 3): how the pieces' points move as the feature shifts each way across its axis, and as it grows."""
    solid, plane = seen.solid, across(feature.axis)
    # A curve's pieces bear its first row, so each takes the normals of the nearest of the feature's edges.
    middles = (solid.edges[feature.rows].mean(axis=1) - solid.centre) / solid.diameter
    rows = np.where(
        pieces["form"] == STRAIGHT, pieces["edge"], feature.rows[KDTree(middles).query(points_of(pieces))[1]]
    )
    walls = unit(solid.normals[rows].sum(axis=1) @ plane.T) @ plane
    growth = walls if feature.kind == "boss" else -walls
    return np.array([np.broadcast_to(plane[0], walls.shape), np.broadcast_to(plane[1], walls.shape), growth])


def _tries(feature: Feature, seen: Observation) -> np.ndarray:
    """(k, 3) changes: every shift at the right size, and every size in the right place."""
    steps = np.arange(-SOUGHT, SOUGHT, SPACING / min(seen.scale, COARSE))
    shifts = np.stack(np.meshgrid(steps, steps, [0]), axis=-1).reshape(-1, 3)
    growths = steps[abs(steps) < feature.size[1] / seen.solid.diameter / 3]
    return np.r_[shifts, np.outer(growths, (0, 0, 1))]


def _placed(feature: Feature, found: _Found, solid: Polyhedron, tolerances: Tolerances) -> FeatureVerdict:
    diameter = solid.diameter
    shift, covariance = diameter * found.change[:2], diameter**2 * found.covariance
    limit, required = tolerances.limit("feature", diameter), tolerances.feature is not None
    deviation = np.sqrt(unit(shift + 1e-12) @ covariance[:2, :2] @ unit(shift + 1e-12))
    place = Measurement.of("its offset", float(np.linalg.norm(shift)), deviation, limit, required)
    width = Measurement.of("its oversize", 2 * diameter * found.change[2], 2 * covariance[2, 2] ** 0.5, limit, required)
    verdict = verdict_of(feature, "there", "its edges show")
    if place.state == "outside":
        verdict = verdict_of(feature, "out of place", place.described(solid.unit))
    elif width.state == "outside":
        verdict = verdict_of(feature, "wrong size", width.described(solid.unit))
    elif doubtful := [measured for measured in (place, width) if measured.state == "unsure"]:
        verdict = verdict_of(feature, "unsure", doubtful[0].described(solid.unit))
    if place.state != "unchecked":
        verdict = verdict._replace(offset=tuple((shift @ across(feature.axis)).tolist()), deviation=place.deviation)
    return verdict._replace(oversize=None if width.state == "unchecked" else width.value)


def _poor_light(seen: Observation, pieces: np.ndarray, shown: np.ndarray) -> str | None:
    """Why a feature that is there might not show, given the pieces of the rest of the part that do."""

    def colours(of: np.ndarray) -> np.ndarray:
        return seen.pixels.image[np.rint(of["v"]).astype(int), np.rint(of["u"]).astype(int)]

    here = float(np.median(colours(pieces).mean(axis=1)))
    if np.median(colours(pieces).min(axis=1)) > WHITE or here < BLACK:
        return "its place is in glare" if here > BLACK else "its place is too dark"
    contrast = np.quantile(shown["strength"] / (colours(shown).mean(axis=1) + BLACK), 0.75) if len(shown) else 0.0
    if FAINTER * contrast * here < seen.least_step:
        return "its edges do not show, but in this light they might not"
    return None
