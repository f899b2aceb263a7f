"""The perceptron as a compression scheme (Daniely and Shalev-Shwartz, Theorem 4.4).

Its weights depend on its mistakes alone, so a run on the mistaken examples repeats them. That
holds to the last bit because each example is scored by itself, in a shape that is its own.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from linmc.maps import FeatureMap
from linmc.maps._blocks import Block, is_real, one_of, round_up, when
from linmc.maps._examples import Examples
from linmc.maps._native import native

from .devices import Team, updating_kernel
from .records import Fit, Job, Progress, State
from .sample import STREAMED_ROOM, divide, for_steps, is_streamed

_PAGE_ROOM = 2**27  # numbers in a page that stays on the device; its spans must fit an int32


class Weights(NamedTuple):
    last: Any
    lag: Any  # Σ time × atom over the mistakes, so that the mean of all weights is last − lag/time


class Page(NamedTuple):
    """Consecutive examples: a block for each shape, and where each example is in them."""

    blocks: tuple[Block, ...]
    which: Any  # −1 for padding
    index: Any


def visit(
    psi: FeatureMap, weights: Weights, example: Block, time: jax.Array, learn: Any = True
) -> tuple[Weights, jax.Array]:
    """The perceptron's step on a block of one example, and whether that was a mistake."""
    rival, value, _ = psi._rival(weights.last, example, example.y, 0)
    mistake = ~(value[0] < 0) & is_real(example.y)[0]

    def update(weights: Weights, zero: Any) -> Weights:
        labels = jnp.stack([example.y, rival + zero], axis=-1)
        signs = jnp.array([[1.0, -1.0]]) + zero
        last = psi._add(weights.last, example.x, labels, signs)
        if weights.lag is None:
            return Weights(last, None)
        return Weights(last, psi._add(weights.lag, example.x, labels, time * signs))

    return when(mistake & learn, update, weights), mistake


@updating_kernel
def read_page(psi: FeatureMap, how: Any, weights: Weights, page: Page) -> tuple[Weights, Any]:
    """A step for each example of the page, in order. `how` is the time, and whether to learn."""
    time, learn = how

    def step(weights: Weights, at: tuple[jax.Array, ...]) -> tuple[Weights, jax.Array]:
        which, index, now = at

        def from_block(block: Block, carry: tuple[Weights, Any], zero: Any = 0) -> Any:
            return visit(psi, carry[0], one_of(block, index + zero), now, learn)

        carry = weights, jnp.array(False)
        if len(page.blocks) == 1:
            return from_block(page.blocks[0], carry)
        for b, block in enumerate(page.blocks):
            carry = when(which == b, partial(from_block, block), carry)
        return carry

    def steps(weights: Weights) -> tuple[Weights, Any]:
        times = time + jnp.arange(len(page.index))
        return jax.lax.scan(step, weights, (page.which, page.index, times))

    return (native(steps) if psi._in_loops else steps)(weights)


def run(
    psi: FeatureMap, examples: Examples, order: np.ndarray, max_iter: int, average: bool, job: Job
) -> Fit:
    """Passes over the examples in `order`, until one is clean."""
    team = Team(1)
    stepper = for_steps(psi, examples, team)
    pages = _pages(examples, order, team)
    start = job.start if job.start and job.resume else {}
    n_iter, converged = int(start.get("n_iter", 0)), False
    mistakes = [start.get("mistakes", np.zeros(0, np.int64))]

    def restore(name: str) -> jax.Array:
        return team.share(psi._inward(start[name].copy(), examples) if start else np.zeros(psi.dim))

    def state() -> State:
        arrays = {k: np.array(v) for k, v in weights._asdict().items() if v is not None}
        arrays = {name: psi._outward(array, examples) for name, array in arrays.items()}
        return arrays | {"mistakes": np.concatenate(mistakes), "n_iter": np.array(n_iter)}

    def one_pass(weights: Weights, learn: bool) -> tuple[Weights, np.ndarray]:
        time, wrong = n_iter * len(order), []
        for rows, page in pages:
            weights, flags = read_page(team, stepper, (np.float64(time), learn), weights, page())
            wrong.append(rows[np.asarray(flags)])
            time += int(np.count_nonzero(rows >= 0))
        return weights, np.concatenate(wrong)

    weights = Weights(restore("last"), restore("lag") if average else None)
    while n_iter < max_iter and not converged:
        weights, wrong = one_pass(weights, learn=True)
        mistakes.append(wrong)
        n_iter, converged = n_iter + 1, len(mistakes[-1]) == 0
        if job.report and not converged:
            job.report(Progress(n_iter, f"{len(mistakes[-1]):,} mistakes", state))

    w = np.array(weights.last)
    if average:
        w -= np.asarray(weights.lag) / (n_iter * len(order))
    if not np.isfinite(w).all():
        raise ValueError("the features are so large that the weights overflow: scale them down")
    n_errors = 0
    if average or not converged:  # otherwise the clean pass has judged these very weights
        final = weights._replace(last=team.share(w.copy()))
        n_errors = len(one_pass(final, learn=False)[1])
    made = np.concatenate(mistakes)
    return Fit(
        weights=psi._outward(w, examples),
        kept=np.flatnonzero(np.bincount(made)),
        converged=converged,
        n_iter=n_iter,
        n_examples=len(order),
        n_errors=n_errors,
        device=str(team),
        mistakes=made,
    )


def _pages(
    examples: Examples, order: np.ndarray, team: Team
) -> list[tuple[np.ndarray, Callable[[], Page]]]:
    def load(rows: np.ndarray) -> Page:
        which, index = np.full(len(rows), -1, np.int32), np.zeros(len(rows), np.int32)
        blocks, real = [], rows[rows >= 0]
        sorter = np.argsort(real)
        buckets = examples.buckets(real, rigid=True)
        for b, (shape, bucket) in enumerate(buckets):
            places = sorter[np.searchsorted(real, bucket, sorter=sorter)]
            which[places], index[places] = b, np.arange(len(bucket))
            size = len(rows) if len(buckets) == 1 else round_up(len(bucket), steps=2)
            blocks.append(examples.pack(np.append(bucket, np.full(size - len(bucket), -1)), shape))
        index[len(real) :] = len(rows) - 1
        return team.split(Page(tuple(blocks), which, index))

    streamed = is_streamed(examples, team)
    room = STREAMED_ROOM if streamed else _PAGE_ROOM
    pieces = divide(order, max(room * len(order) // (examples.n_numbers + 1), 1))
    readers = [partial(load, rows) for rows in pieces]
    return list(zip(pieces, readers if streamed else map(cache, readers), strict=True))
