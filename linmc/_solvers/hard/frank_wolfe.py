"""Minimum-norm compression (Daniely and Shalev-Shwartz, Theorem 4.3).

Fully corrective Frank–Wolfe: a pass of the oracle gives the atoms of least margin, a corrective
step solves the problem on the atoms in hand, and idle atoms are dropped. It ends when weights that
are optimal for the kept examples alone have margin 1 on every example.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from linmc._engine import Examples, Weights
from linmc._engine.jax import JaxEngine, Sample, in_float64
from linmc.maps import Words

from ..driver import run
from ..records import Fit, Job, NotSeparableError, Outcome, PrecisionError, State
from . import oracle
from .sizes import USUAL, Sizes
from .working_set import WorkingSet

_GROWTH = 4  # of the examples in view, so that about 3d atoms fall short (Clarkson, JACM 1995)
_ONE_LETTER = -64.0  # a loss that leaves only the rivals with one wrong letter
_SHORT = 1e-5  # by which rounding may leave a model's margin short of 1


class Correction(NamedTuple):
    """What every process knows after a corrective step, and after the pass that follows it."""

    w: np.ndarray
    kept: np.ndarray
    size: int  # how many atoms to ask for
    exact: bool = False
    stable: bool = True
    offer: oracle.Offer | None = None
    n_short: int = -1  # of the atoms offered


class FrankWolfe:
    """The first process holds the working set, and tells the others what came of it."""

    def __init__(self, sample: Sample, sizes: Sizes) -> None:
        self.sizes = sizes
        self.sample, self.examples, self.group = sample, sample.examples, sample.group
        counts = self.group.stack([len(self.examples), sample.members.sum(), _n_atoms(sample)])
        self.n_examples, self.n_members, self.n_atoms = map(int, counts.sum(axis=0))
        self.first_row = int(counts[: self.group.rank, 0].sum())
        streamed = self.group.add(sample.streamed)
        self.large = self.n_members > (2 if streamed else 8) * sizes.near * self.group.size
        # The atom of a word with several wrong letters is about the sum of theirs, so asks less.
        self.loss = _ONE_LETTER if isinstance(self.examples.psi, Words) else 0.0

    def start(self, saved: State) -> Correction:
        examples, sample, none = self.examples, self.sample, oracle.no_atoms(self.examples)
        w = self.group.add(_least_squares(sample)) / self.group.size
        self.factored = none.factored
        w = w if none.factored else examples.to_engine(w)
        self.working = WorkingSet(none, w, self.n_members, self.n_atoms, self.sizes)
        now = Correction(w, none.examples, self.working.n_wanted)
        if self.group.add((kept := self._mask(saved.get("kept", none.examples))).sum()):
            return self._settle(now, sample.subset(kept))
        n_rows = self.n_members
        if self.large:
            lots = np.where(sample.members, np.random.default_rng(0).random(len(examples)), np.inf)
            sample, n_rows = sample.subset(self._lowest(lots)), self.sizes.near * self.group.size
        view = now.size / 2 / n_rows
        while view < (2 if self.large else 0.5):
            now, view = self._correct(self._pass(now, sample, view), rough=True), view * _GROWTH
        return now

    def step(self, now: Correction) -> Correction:
        if offer := now.offer:
            many, now = now.n_short > now.size // 4, self._correct(now)
            if offer.margins is not None and many:
                near = self._lowest(offer.margins) | self._mask(now.kept)
                now = self._settle(now, self.sample.subset(near))
        return self._pass(now, self.sample)

    def is_done(self, now: Correction) -> bool:
        return now.exact and now.n_short == 0

    def describe(self, now: Correction) -> str:
        assert now.offer
        return f"least margin {now.offer.least:.4g}, {len(now.kept):,} kept"

    def save(self, now: Correction) -> State:
        return {"kept": now.kept}

    def finish(self, now: Correction) -> Outcome:
        w = now.w if self.factored else self.examples.to_map(now.w)
        if now.offer and self.is_done(now):
            least, n_errors = now.offer.least, 0
            # A model must pass its audit, which solves again. Embeddings need only the labels.
            sound = least >= 1 - _SHORT and (now.stable or len(now.kept) == self.n_members)
            if not (sound if self.examples.row_wise else least > 0.5):
                raise _precision_error(self.examples)
        else:
            margins = -self.sample.oracle(self.examples.to_engine(w)).values
            least = float(self.group.stack(margins.min(initial=np.inf)).min())
            n_errors = int(self.group.add(np.count_nonzero(margins <= 0)))
        objective = float(w @ w) / 2
        return Outcome(
            weights=Weights.of(w),
            kept=now.kept,
            converged=self.is_done(now),
            n_examples=self.n_examples,
            n_errors=n_errors,
            objective=objective,
            gap=objective * max(1 / least**2 - 1, 0) if least > 0 else np.inf,
        )

    def _settle(self, now: Correction, some: Sample) -> Correction:
        """Rounds on some examples alone, until few of them fall short."""
        while True:
            now = self._pass(now, some)
            few, now = now.n_short <= len(now.kept) // 8, self._correct(now)
            if few:
                return now

    def _pass(self, now: Correction, sample: Sample, view: float = 1) -> Correction:
        whole = sample is self.sample and view == 1
        offer = oracle.ask(sample, now.w, now.size, view, self.loss, whole and self.large)
        n_short = self.group.agree(
            self.working.consider(offer.atoms) if self.group.rank == 0 else 0
        )
        if self.loss and whole and n_short <= len(now.kept) // 4:
            self.loss = 0.0
            return self._pass(now, sample)
        return now._replace(offer=offer, n_short=int(n_short))

    def _correct(self, now: Correction, rough: bool = False) -> Correction:
        working = self.working
        if self.group.rank == 0:
            working.correct(rough)
        answer = working.answer
        facts = working.n_wanted, bool(answer), not answer or answer.stable, working.lost
        witness = bool(answer and answer.weights is None)
        w, kept, told = self.group.gather(working.w, working.kept(), np.array([*facts, witness]))[0]
        size, exact, stable, lost, witness = told.tolist()
        if lost:
            raise _precision_error(self.examples)
        if witness:
            raise NotSeparableError(kept)
        return Correction(w, kept, size, bool(exact), bool(stable))

    def _lowest(self, values: np.ndarray) -> np.ndarray:
        """A mask of as many as count as near the margin."""
        chosen, n = np.zeros(len(values), bool), self.sizes.near
        chosen[np.argpartition(values, n)[:n] if len(values) > n else ...] = True
        return chosen

    def _mask(self, rows: np.ndarray) -> np.ndarray:
        """This process's examples among the job's `rows`."""
        mask, mine = np.zeros(len(self.examples), bool), rows - self.first_row
        mask[mine[(mine >= 0) & (mine < len(mask))]] = True
        return mask & self.sample.members


@in_float64()
def solve(
    engine: JaxEngine,
    examples: Examples,
    rows: np.ndarray,
    max_iter: int,
    job: Job,
    sizes: Sizes = USUAL,
) -> Fit:
    with np.errstate(all="ignore"):
        return run(
            FrankWolfe(Sample(examples, engine.processes, rows), sizes), engine, max_iter, job
        )


def _n_atoms(sample: Sample) -> int:
    """About the most that may be active: each rival class, two for a letter, or else one each."""
    examples, n_members = sample.examples, int(sample.members.sum())
    if not examples.row_wise:
        return n_members
    if examples.starts is None:
        return n_members * (examples.n_labels - 1)
    return 2 * int(examples.lengths[sample.members].sum())


def _least_squares(sample: Sample) -> np.ndarray:
    """First weights, from a rough regression on the labels: far better rivals than those of 0.

    Classes with no more rows than features keep most of their examples, so gain nothing by it.
    """
    examples, rows = sample.examples, np.flatnonzero(sample.members)
    w, k, n = np.zeros(examples.psi.dim), examples.n_labels, examples.X.shape[-1]
    if not (examples.row_wise and len(rows) > max(64, n * (examples.starts is None))):
        return w
    most = min(len(rows), 2048, max(len(part.rows) for part in sample.parts))
    some = examples.take(np.random.default_rng(0).choice(rows, most, replace=False))
    X, targets = some.X.astype(float), np.eye(k)[some.y[:-1]] - 1 / k
    left, right = (X.T @ X, np.eye(n)) if n <= 16 * k and not examples.sparse else (X.T, X)
    moments = LinearOperator((n * k,) * 2, lambda v: left @ (right @ v.reshape(n, k)), dtype=float)
    found = cg(moments, (X.T @ targets).ravel(), maxiter=12)[0]
    w[: k * (n + examples.constant)].reshape(k, -1)[:, :n] = 5 * found.reshape(n, k).T
    return w if np.isfinite(w).all() else np.zeros_like(w)


def _precision_error(examples: Examples) -> PrecisionError:
    if not (examples.row_wise and len(examples)):
        return PrecisionError()
    sizes = abs(examples.X[:: -(-examples.X.shape[0] // USUAL.near)].astype(float)).max(axis=0)
    sizes = sizes.toarray().ravel() if examples.sparse else sizes
    return PrecisionError(int(sizes.argmax()), float(sizes.max()))
