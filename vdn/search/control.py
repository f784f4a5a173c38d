"""The control loop: rounds on each level of a view, until nothing promising is left or a limit is reached."""

import math
import time
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vdn.match.extend import extend
from vdn.match.matcher import BatchExtension, Matcher
from vdn.match.relater import Relater
from vdn.picture.arcs import ARC
from vdn.picture.elements import elements_of
from vdn.picture.view import Level, View
from vdn.pose.table import Table
from vdn.score.belonging import belonging
from vdn.score.compete import ACCEPTED, HOPELESS, RECOVERY, Referee, Verdict, settle
from vdn.score.ground import Grounds
from vdn.score.hypothesis import Hypothesis, Judge, standing
from vdn.search.figures import FigureProposer
from vdn.search.guide import Guide
from vdn.search.narrow import Narrowing
from vdn.search.observer import Observer
from vdn.search.options import Options
from vdn.search.proposals import Proposer
from vdn.search.relations import RelationProposer, due_to_relations
from vdn.search.rounds import Rounds
from vdn.search.sections import slid_and_turned
from vdn.search.seeds import AGAIN, Seed, pulled_in
from vdn.support.threads import Threads

USUAL_AREA = 640 * 480  # pixels that are searched with an effort of one
SMALLEST, LARGEST, GROWTH = 0.5, 100.0, 0.8  # effort grows as this power of the area searched, between these limits
MATCHES, ROUNDS = 12_000, 9  # the usual budget, at that effort
PARTS = 12  # that it is meant for: past so many, each object verified adds to the effort
PATIENCE = 2  # past `ROUNDS`, a search goes on until so many rounds in a row have found nothing
SEVERAL, DRY = 3, 85.0  # with so many objects, it ends at these pixels unexplained for each barren round; fewer, less
RELATIONS_SHARE = 0.5  # of the budget at most, in a library that has figures too
HARDER = 8  # rounds more, where nothing is verified
SECOND_LOOK = 3  # rounds, where the best pose broke a physical limit
SURE = 3.0  # log odds at which an object is verified, and removes the matches that it explains
AS_WELL = 4.0  # log odds within which two poses fit about as well
DOUBTFUL = HOPELESS / 2  # log odds from which no neighbour makes a pose sure
UNSETTLED = -3.5  # and from which a better fit may
WITNESS = -3.0  # log odds from which a pose hints at where the ground is
PILED = 1.0  # an inferred ground counts nothing against a proposal that is not on it
SALIENT = 0.5  # probability of a segment that a search is cut short without


class Outcome(NamedTuple):
    verdicts: list[Verdict[Hypothesis]]  # best first
    work: Counter[str]  # the fields of `Stats`
    cut_short: bool


class Search:
    def __init__(
        self,
        judge: Judge,
        view: View,
        options: Options,
        threads: Threads,
        observer: Observer | None = None,
        extension: BatchExtension = extend,
    ) -> None:
        self.judge, self.view, self.options, self.threads = judge, view, options, threads
        self.observer, self.extension = observer or Observer(), extension
        self.narrowing = Narrowing(judge.network, view, options)
        self.referee, self.deadline, self.effort = Referee(judge), math.inf, 1.0
        self.guide: Guide | None = None
        # A ground is inferred only beside a pose of such log odds. Unlikely ones agree on a building's wall too.
        self.ground_needs, self.sure = ACCEPTED, SURE
        self.explained: dict[Level, np.ndarray] = {}  # for each that was searched, by segment: a verified object has it
        self.hypotheses: list[Hypothesis] = []
        self.verified: list[Hypothesis] = []
        self.work: Counter[str] = Counter()
        self.cut_short = False

    def run(self, seeds: Iterable[Seed] = (), started: float | None = None, floor: float = HOPELESS) -> Outcome:
        """Search each level, coarsest first, and settle the competition over them all.

        `seeds` compete with what the matcher finds. The time-out counts from `started`, by `time.perf_counter`.
        """
        self.deadline = (started or time.perf_counter()) + (self.options.timeout or math.inf)
        for seed in seeds:
            self._record(found := pulled_in(self.judge, self.view, seed))
            self.verified += [found] * seed.sure
        levels, dry = self.view.levels, False
        efforts = [self.effort * min(max(level.area / USUAL_AREA, SMALLEST), LARGEST) ** GROWTH for level in levels]
        for level, effort in zip(levels, efforts, strict=True):
            budget = self.options.budget * effort / sum(efforts) if self.options.budget else MATCHES * effort
            if not self._is_done():
                dry |= self._search(level, effort, int(budget))
        if not (self.verified or dry or self.options.budget or self._is_done()) and levels[0].can_halve:
            effort = efforts[0] * 4**-GROWTH  # a near or battered part has straighter edges at half size
            self._search(levels[0].halved, effort, int(MATCHES * effort))
        self._judge_in_company()
        return Outcome(sorted(self._verdicts(floor), key=lambda verdict: -verdict.score), self.work, self.cut_short)

    def _search(self, level: Level, effort: float, budget: int) -> bool:
        """Returns whether it ran dry."""
        proposers, chances = self._proposers(level, budget)
        rounds = Rounds(level, chances, proposers, self.judge, effort, self.threads, self.guide)
        for earlier in self.verified:
            rounds.remove(self.judge.examine(level, earlier.solid, earlier.pose))
        self._repeat(rounds, ROUNDS)
        if due_to_relations(self.judge.network) < RELATIONS_SHARE:
            self._look_harder(rounds)
        self._look_again(rounds)
        self._try_twins(level)
        self.explained[level] = rounds.explained
        self.cut_short |= any(proposer.full for proposer in proposers) or level.segments.best_dropped > SALIENT
        self.work["segments"] += len(level.scene.length)
        for proposer in proposers:
            self.work.update(proposer.work)
        return self._has_run_dry(rounds, PATIENCE)

    def _proposers(self, level: Level, budget: int) -> tuple[list[Proposer], np.ndarray]:
        """One for each kind of node that leads to an object, sharing the budget; and the segments' `belonging`."""
        network, weights, grouping = self.judge.network, self.judge.weights, self.options.grouping
        has_figures, has_relations = network.needs_figures, len(network.index.node) > 0
        elements = elements_of(level.scene, level.arcs if has_relations else np.empty(0, ARC))
        chances = belonging(level, elements, weights.elements)
        scene = level.scene._replace(probability=chances[: len(level.scene.length)])
        for_figures = int(budget * (1 - RELATIONS_SHARE * due_to_relations(network))) * has_figures
        corners = for_figures // 2 if self.options.budget else None  # a small one must leave room to extend them
        matcher = Matcher(network, scene, for_figures, grouping, self.extension, corners) if has_figures else None
        relater = Relater(network, scene, elements, chances, budget - for_figures, grouping) if has_relations else None
        self.observer.level_started(level, matcher, relater)
        proposers: list[Proposer] = []
        if matcher:
            proposers.append(FigureProposer(level, matcher, weights.completed, self.threads, self.observer))
        if relater:
            proposers.append(RelationProposer(level, relater, weights.aligned, self.threads, self.observer, self.guide))
        return proposers, scene.probability

    def _repeat(self, rounds: Rounds, count: int) -> None:
        """Run `count` rounds, and more while they keep finding objects."""
        done, last_find, last_lead, busy = 0, 0, 0, True
        while busy and (done < count or done - last_find < PATIENCE):
            finds, leads, done = len(self.verified) + rounds.places_taken, rounds.places_tried, done + 1
            busy = rounds.advance()
            self._refine(rounds, patient=True)
            self.work["iterations"] += 1
            self.observer.round_ended()
            last_lead = done if rounds.places_tried > leads else last_lead
            if len(self.verified) + rounds.places_taken > finds:
                last_find, rounds.effort = done, max(rounds.effort, len(self.verified) / PARTS)
                self._seek_ground(rounds)
                for proposer in () if self.options.budget else rounds.proposers:
                    proposer.allow_more()
            busy = busy and not self._has_run_dry(rounds, done - last_find)
            if self._is_done():
                break
        if not self._is_done():
            rounds.last_resort()
        self._refine(rounds, patient=False)  # those, and rivals that are still waiting
        promising = rounds.promising or (busy and done in (last_lead, last_find))
        self.cut_short |= promising and not self._has_enough()

    def _has_run_dry(self, rounds: Rounds, barren: int) -> bool:
        """Whether the parts seem to be found: the more rounds were `barren`, the more may be left unexplained."""
        if rounds.promising or (len(self.verified) < SEVERAL and barren < PATIENCE):
            return False
        allowed = DRY * (barren + 0.5)
        if rounds.unexplained() < allowed * min(len(self.verified) / SEVERAL, 1.0) ** 2:
            return True
        # A plain part that lies alone is seldom sure. If there is nothing else to see, no better pose will come.
        accepted = _best_of_each_place(h for h in self.hypotheses if h.level is rounds.level and h.log_odds > ACCEPTED)
        return len(accepted) > 0 and rounds.unexplained(accepted) < allowed / SEVERAL**2

    def _seek_ground(self, rounds: Rounds) -> None:
        """Once verified objects agree on the ground, the poses that rest on it go first."""
        if self.ground_needs < math.inf and not self.guide and len(self.verified) > 1:
            plane = Grounds(self.judge.network.rests, standing(self.verified)).agreed()
            if plane is not None:
                self.guide = Guide(self.judge.network, self.view, Table(self.judge.network, plane), PILED)
                rounds.follow(self.guide)

    def _look_harder(self, rounds: Rounds) -> None:
        """Figures are quick to match. The less that they have found, the longer their unlikely poses get a turn."""
        count = HARDER // (1 + len(self.verified))
        if count > 1 and not (self._is_done() or self._has_run_dry(rounds, PATIENCE)):
            rounds.relax()
            self._repeat(rounds, count)

    def _look_again(self, rounds: Rounds) -> None:
        """Where a pose that breaks a physical limit may have won, look for those that it crowded out."""
        here = (found for found in self.hypotheses if found.level is rounds.level and found.log_odds > ACCEPTED)
        impossible = [found.explained for found in here if not self.narrowing.is_possible(found)]
        if impossible and not self._is_done():
            rounds.restart_within(self.narrowing.limits, self.narrowing.rough_limits, np.concatenate(impossible))
            self._repeat(rounds, SECOND_LOOK)

    def _try_twins(self, level: Level) -> None:
        """Give the best pose of each place its near-symmetries as rivals, and one that is not sure a second fit."""
        best = _best_of_each_place(h for h in self.hypotheses if h.level is level and h.log_odds > UNSETTLED)

        def examined(start: tuple[Hypothesis, np.ndarray]) -> Hypothesis:
            found, pose = start
            return self.judge.examine(level, found.solid, pose, AGAIN).changed(origin=found.origin)

        starts = [(h, pose) for h in best for pose in self.judge.network.turned_by_twins(h.solid, h.pose)]
        accepted = (h for h in best if h.log_odds > ACCEPTED)
        starts += [(h, pose) for h in accepted for pose in slid_and_turned(self.judge.network.shapes, h)]
        starts += [(found, found.pose) for found in best if found.log_odds < self.sure]
        for found in self.threads.map(examined, starts if time.perf_counter() < self.deadline else []):
            self._record(found)

    def _judge_in_company(self) -> None:
        """Judge each pose that could still win again: among the verified objects, and on the ground."""
        witnesses = _best_of_each_place(h for h in self.hypotheses if h.log_odds > WITNESS)
        witnesses = witnesses if witnesses and witnesses[0].log_odds > self.ground_needs else []
        rows = [
            i for i, h in enumerate(self.hypotheses) if h.log_odds > HOPELESS - RECOVERY and h.level in self.explained
        ]
        if self.verified or witnesses:
            grounds = Grounds(self.judge.network.rests, standing(witnesses))
            for i, ground in zip(rows, grounds.under(standing([self.hypotheses[i] for i in rows])), strict=True):
                found = self.hypotheses[i]
                self.hypotheses[i] = self.judge.among(found, self.verified, self.explained[found.level], ground)

    def _refine(self, rounds: Rounds, patient: bool) -> None:
        for found in rounds.refine(patient):
            self._record(found)
            if self._is_sure(found):
                self.verified.append(found)
                rounds.remove(found)

    def _record(self, found: Hypothesis) -> None:
        self.hypotheses.append(found)
        self.work["verifications"] += 1
        self.observer.refined(found)

    def _is_sure(self, found: Hypothesis) -> bool:
        """Whether a pose is convincing beside the objects verified so far, and no rival of theirs."""
        beside = found if found.log_odds > DOUBTFUL else None
        for other in self.verified:
            beside = beside and self.referee.contest(beside, other)
        return beside is not None and beside.log_odds > self.sure

    def _verdicts(self, floor: float) -> list[Verdict[Hypothesis]]:
        """A pose that breaks a physical limit is no rival of a possible one that fits about as well.

        Where none does, the edges are those of something outside the limits: it wins, and is not reported.
        """
        verdicts, is_possible = settle(self.referee, self.hypotheses, floor), self.narrowing.is_possible
        if not self.narrowing.limited:
            return verdicts
        outside = [
            verdict.winner
            for verdict in verdicts
            if not any(is_possible(h) and h.log_odds > verdict.winner.log_odds - AS_WELL for h in verdict.contenders)
        ]
        return settle(self.referee, [*filter(is_possible, self.hypotheses), *outside], floor)

    def _has_enough(self) -> bool:
        enough = self.options.max_detections
        return enough is not None and sum(map(self.narrowing.reports, self.verified)) >= enough

    def _is_done(self) -> bool:
        late = time.perf_counter() > self.deadline
        self.cut_short |= late
        return late or self._has_enough()


def _best_of_each_place(some: Iterable[Hypothesis]) -> list[Hypothesis]:
    best: list[Hypothesis] = []
    for found in sorted(some, key=lambda found: -found.log_odds):
        if not any(found.shares_place(other) for other in best):
            best.append(found)
    return best
