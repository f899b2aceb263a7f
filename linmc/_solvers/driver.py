"""The one loop over passes, which resumes, reports and stops for every solver."""

from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from linmc._engine import Engine

from .records import Fit, Job, Outcome, Progress, State

S = TypeVar("S")


class Solver(Protocol[S]):
    """An algorithm on one sample. S is its state between two passes."""

    def start(self, saved: State) -> S:
        """The first state, from what `save` gave for this sample, or from an empty mapping."""

    def step(self, state: S) -> S:
        """One pass. It may reuse the memory of `state`."""

    def is_done(self, state: S) -> bool:
        """Whether it has converged, or more passes cannot help."""

    def describe(self, state: S) -> str:
        """For people, such as "gap 0.4%"."""

    def save(self, state: S) -> State: ...

    def finish(self, state: S) -> Outcome: ...


def run(solver: Solver[S], engine: Engine, max_iter: int, job: Job) -> Fit:
    saved = job.start or {}
    n_iter = int(saved["n_iter"]) if saved and job.resume else 0
    state = solver.start(saved)

    def snapshot(state: S, n_iter: int) -> State:
        return {**solver.save(state), "n_iter": np.array(n_iter)}

    while n_iter < max_iter and not solver.is_done(state):
        state, n_iter = solver.step(state), n_iter + 1
        if job.report and not solver.is_done(state):
            job.report(Progress(n_iter, solver.describe(state), partial(snapshot, state, n_iter)))
    return Fit(
        **vars(solver.finish(state)),
        n_iter=n_iter,
        device=engine.device,
        backend=engine.name,
        state=snapshot(state, n_iter),
    )
