"""The compiler's main path: read the solids, describe each on its own, and merge the descriptions."""

import contextlib
import functools
import multiprocessing
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor, Executor, Future
from dataclasses import replace

import networkx as nx

from polyhedra import Polyhedron
from vdn.compile.describe import Description, describe, is_plain
from vdn.compile.doubts import warn_of_doubts
from vdn.compile.organise import organise
from vdn.compile.sources import Sources, checked_unit, in_one_unit, read_solids, report
from vdn.errors import ModelError, VdnError
from vdn.support.progress import tracked
from vdn.support.terminal import printable
from vdn.support.workers import local_pool

POOLED = 100  # plain models that are worth the seconds that worker processes take to start
PAINTING = 12  # and how many of those a model counts as, if its views must be painted


def compile_network(
    sources: Sources,
    present: Iterable[Description],
    unit: str | None,
    skip_bad: bool,
    executor: Executor | None,
    progress: bool,
) -> nx.MultiDiGraph:
    """The network of these models and of those that are `present`, which are not described again."""
    kept, unit = list(present), checked_unit(unit)
    solids = read_solids(sources, skip_bad, progress)
    if taken := sorted({solid.name for solid in solids} & {model.solid.name for model, *_ in kept}):
        raise ModelError(f"the library already has {printable(', '.join(taken))}: remove the old model first")
    every = in_one_unit(solids, unit, [model.solid for model, *_ in kept])
    warn_of_doubts(solids, every)
    kept = [old._replace(model=replace(old.model, solid=solid)) for solid, old in zip(every, kept, strict=False)]
    outcomes = _describe_all(every[len(kept) :], executor, progress)
    described = [outcome for outcome in outcomes if isinstance(outcome, Description)]
    report([outcome for outcome in outcomes if isinstance(outcome, str)], len(described), skip_bad)
    return organise(kept + described, every[0].unit)


def _describe_all(solids: list[Polyhedron], executor: Executor | None, progress: bool) -> list[Description | str]:
    with contextlib.ExitStack() as stack:
        futures: list[Future[Description | str]] = []
        if executor is not None:
            stack.callback(lambda: [future.cancel() for future in futures])
        elif _is_worth_workers(solids):
            executor = stack.enter_context(local_pool())
        jobs = [functools.partial(_describe, solid) for solid in solids]
        if executor is not None:
            futures += [executor.submit(job) for job in jobs]
            jobs = [functools.partial(future.result) for future in futures]
        try:
            return [job() for job in tracked(jobs, "describing", "model", progress)]
        except BrokenExecutor as cause:
            raise VdnError(f"the workers stopped: {cause}") from cause


def _is_worth_workers(solids: list[Polyhedron]) -> bool:
    work = sum(1 if is_plain(solid, len(solid.lines)) else PAINTING for solid in solids)
    return work >= POOLED and not multiprocessing.current_process().daemon  # such a process may start no others


def _describe(solid: Polyhedron) -> Description | str:
    try:
        return describe(solid)
    except ModelError as error:
        return str(error)
