"""Searching with all that is known of a cell: several views, their depth, and a table.

Each view is searched in turn, seeded with what the others found. A pose from any of them is then fitted in the world's
frame to everything at once, judged in every view, and competes there.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vdn.pose.adjust import Sighting, Term, adjust, moved
from vdn.pose.geometry import NEAREST
from vdn.pose.surface import Surface
from vdn.pose.table import Table
from vdn.score.compete import ACCEPTED, Referee, Verdict, settle
from vdn.score.hypothesis import POLISH, Hypothesis
from vdn.score.joint import NOT_RESTING, RESTING, Joint, JointReferee, depth_evidence, size_evidence, with_depth
from vdn.search.control import Search
from vdn.search.guide import Guide
from vdn.search.seeds import Seed, uncentred

FLOOR, RIVALS, BEHIND_WINNER = -6.0, 4, 7.0  # of a view's verdicts, so many contenders within these log odds are tried
SURE = 4.0  # joint log odds from which later views take a part as given
OUTDONE = 5.0  # log odds by which a pose must not fall short of a sure part, in that part's place and in its own view
ACROSS, IN_PLACE, OWN = (9, 6, 4, 3, 2), (4, 3, 2, 2), 4  # pixels searched: with other views, without, and in its own
MOST_TILT, MOST_FURTHER = math.radians(25), 0.12  # by which a table or depth may correct a pose
CROSSING = 0.05  # diameters between two lines of sight to one part
SHOWN = -3.0  # log odds from which a view's edges take part in the last fit
EFFORT = 0.65  # of each view's search, when others make up for what it misses


class Found(NamedTuple):
    """A contender of one view."""

    view: int
    alone: Hypothesis
    joints: list[Joint]  # at rest if it can be, or else free


class Together:
    def __init__(self, searches: Sequence[Search], table: Table | None) -> None:
        self.searches, self.table, self.views = searches, table, [search.view for search in searches]
        self.judge, self.threads = searches[0].judge, searches[0].threads
        self.network, self.referee = self.judge.network, JointReferee(Referee(self.judge))
        self.found: list[Found] = []
        self.work: Counter[str] = Counter()
        self.cut_short = False

    def run(self, started: float) -> list[Verdict[Joint]]:
        """The verdicts, best first."""
        verdicts: list[Verdict[Joint]] = []
        for number, search in enumerate(self.searches):
            sure = [verdict.winner for verdict in verdicts if verdict.winner.log_odds > SURE]
            search.effort = EFFORT if len(self.views) > 1 else 1.0
            if self.table or search.view.depth is not None:
                search.guide = Guide(self.network, search.view, self.table and self.table.seen_from(search.view.place))
            if self.table:
                search.ground_needs = math.inf
            outcome = search.run([self._seed(joint) for joint in sure if joint.seen[number]], started, FLOOR)
            self.work, self.cut_short = self.work + outcome.work, self.cut_short or outcome.cut_short
            new = list(self._worth_trying(number, outcome.verdicts, sure))
            self.found += self.threads.map(self._lifted, new)
            verdicts = settle(self.referee, [joint for found in self.found for joint in found.joints])
        return sorted(verdicts, key=lambda verdict: -verdict.score)

    def _seed(self, joint: Joint) -> Seed:
        return Seed(joint.solid, uncentred(self.network, joint.solid, joint.fit.pose), 1, sure=True)

    def _worth_trying(self, view: int, verdicts: list[Verdict[Hypothesis]], sure: list[Joint]) -> Iterator[Found]:
        taken = [there for joint in sure if (there := joint.seen[view])]
        for verdict in verdicts:
            least = max(verdict.winner.log_odds - BEHIND_WINNER, FLOOR)
            for alone in verdict.contenders[:RIVALS]:
                beaten = any(
                    alone.shares_place(other)
                    and (alone.log_odds < other.log_odds - OUTDONE or self.referee.in_view.same_answer(alone, other))
                    for other in taken
                )
                if alone.log_odds >= least and not beaten and self.searches[view].narrowing.is_possible(alone):
                    yield Found(view, alone, [])

    def _lifted(self, found: Found) -> Found:
        solid, view = found.alone.solid, self.views[found.view]
        to_world = view.to_world(self.network.solids["diameter"][solid])
        pose, eye = moved(to_world, found.alone.pose), to_world[:, 3]
        if view.depth is not None and len(gaps := Surface(self.network, solid, pose, view).gaps(pose)):
            further = np.median(gaps)
            pose[:, 3] = eye + (pose[:, 3] - eye) * math.exp(further * (abs(further) < MOST_FURTHER))
        joints = []
        if self.table:
            tilt, factor = self.table.offsets(solid, pose, eye)
            if tilt < MOST_TILT and abs(factor - 1) < MOST_FURTHER:
                joints.append(self._joint(found, self.table.set_down(solid, pose, eye), resting=True))
        if not joints or self._is_strained(found, joints[0]):
            joints.append(self._joint(found, pose, resting=False))
        if (crossing := self._triangulated(found, pose, joints[0])) is not None:
            joints.append(self._joint(found, crossing, resting=False))
        return found._replace(joints=joints)

    def _is_strained(self, found: Found, joint: Joint) -> bool:
        """Whether resting has cost a part its edges or its size, as it does one that leans or lies on another."""
        own, untrue = joint.seen[found.view], found.alone.level.pixels.noise.untrue
        return own is None or own.log_odds + size_evidence(joint.fit.stretch, untrue) < found.alone.log_odds - 1

    def _triangulated(self, found: Found, pose: np.ndarray, joint: Joint) -> np.ndarray | None:
        """A part that is 2% large seems 2% near, and out of another view's reach: slide it to where that saw one."""
        diameter = self.network.solids["diameter"][joint.solid]
        eye = self.views[found.view].to_world(diameter)[:, 3]
        for other in self.found:
            seen = joint.seen[other.view]
            if other.view != found.view and other.alone.solid == joint.solid and seen and seen.log_odds < ACCEPTED:
                to_world = self.views[other.view].to_world(diameter)
                rays = np.c_[pose[:, 3] - eye, -to_world[:, :3] @ other.alone.pose[:, 3]]
                further = np.linalg.lstsq(rays, to_world[:, 3] - eye)[0]
                if abs(further - 1).max() < MOST_FURTHER and math.dist(eye + rays @ further, to_world[:, 3]) < CROSSING:
                    return np.c_[pose[:, :3], eye + further[0] * rays[:, 0]]
        return None

    def _joint(self, found: Found, pose: np.ndarray, resting: bool) -> Joint:
        """A pose fitted to every view that has it in its frame, and judged in each."""
        solid, places = found.alone.solid, self._places(found.alone.solid)
        there = {i: moved(place, pose) for i, place in enumerate(places)}
        framed = [i for i in there if i == found.view or self._frames(i, there[i])]
        levels = {i: self.views[i].level_for(there[i][2, 3]) for i in framed}
        pixels = {i: self.judge.pixels_for(levels[i], solid, there[i])[0] for i in framed}
        sightings = [Sighting(pixels[i], places[i], OWN if i == found.view else ACROSS[0]) for i in framed]
        surfaces, terms = self._terms(solid, pose, framed, resting)
        # It starts as much larger as it has been moved further, so that it still lies on its own view's edges.
        larger = np.full(3, there[found.view][2, 3] / found.alone.pose[2, 3] - 1)
        reaches = ACROSS if len(framed) > 1 else IN_PLACE
        fit = adjust(self.network.shapes, solid, pose, sightings, reaches, terms, larger)

        seen: dict[int, Hypothesis] = {}
        for i in framed:
            judged = self.judge.examine(levels[i], solid, moved(places[i], fit.stretched), (1,))
            judged.origin = found.alone.origin if i == found.view else None
            seen[i] = judged if self.views[i].depth is None else with_depth(self.judge, self.views[i], judged)
        evidence = size_evidence(fit.stretch, sightings[0].pixels.noise.untrue)
        for i, surface in zip((i for i in framed if self.views[i].depth is not None), surfaces, strict=True):
            evidence += depth_evidence(surface, fit.stretched, seen[i]) / len(surfaces) ** 0.5
        evidence += RESTING if resting else NOT_RESTING if self.table else 0.0
        in_each = [seen.get(i) for i in range(len(self.views))]
        return Joint(solid, fit, in_each, resting if self.table else None, evidence)

    def finished(self, joint: Joint) -> Joint:
        """A winner fitted to the end, on the full pictures that show it, and placed in all that frame it."""
        places, pose = self._places(joint.solid), joint.fit.pose
        shown = {i: h for i, h in enumerate(joint.seen) if h and (h.log_odds > SHOWN or i == joint.best_view)}
        sightings = [Sighting(self.views[i].full.pixels, places[i], judged=found.pieces) for i, found in shown.items()]
        reaches = int(max(found.pixel for found in shown.values())) + 1, *POLISH
        terms = self._terms(joint.solid, pose, list(shown), bool(joint.resting))[1]
        fit = adjust(self.network.shapes, joint.solid, pose, sightings, reaches, terms, joint.fit.stretch)
        seen = list(joint.seen)
        for i, view in enumerate(self.views):
            if seen[i] is None and self._frames(i, there := moved(places[i], fit.stretched)):
                seen[i] = self.judge.examine(view.level_for(there[2, 3]), joint.solid, there, (1,))
        return replace(joint, fit=fit, seen=seen)

    def in_view(self, view: int, joint: Joint) -> Hypothesis:
        """A part that lies in a view, with its joint pose in that camera's frame."""
        fit, found = joint.fit.seen_from(self._places(joint.solid)[view]), joint.seen[view]
        assert found is not None
        return found.changed(pose=fit.pose, information=fit.information, log_odds=joint.log_odds)

    def _places(self, solid: int) -> list[np.ndarray]:
        return [view.place_for(self.network.solids["diameter"][solid]) for view in self.views]

    def _terms(self, solid: int, pose: np.ndarray, views: list[int], resting: bool) -> tuple[list[Surface], list[Term]]:
        surfaces = [Surface(self.network, solid, pose, self.views[i]) for i in views if self.views[i].depth is not None]
        terms: list[Term] = [surface.term for surface in surfaces]
        return surfaces, [*terms, self.table.term(solid, pose)] if resting and self.table else terms

    def _frames(self, view: int, pose: np.ndarray) -> bool:
        """Whether an object in this pose reaches into a view's picture."""
        image, _, camera, *_ = self.views[view].full.pixels
        (x, y, z), (height, width) = pose[:, 3], image.shape[:2]
        u, v, radius = camera.fx * x / z + camera.cx, camera.fy * y / z + camera.cy, camera.fx / z / 4
        return bool(z > NEAREST and -radius < u < width + radius and -radius < v < height + radius)
