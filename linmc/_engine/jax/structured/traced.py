"""A structured map in pure JAX, vectorised over a block of inputs that share their shape.

The search for a rival is that of `_engine.structured.rivals`, with no memory of earlier ones.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, ShapeDtypeStruct

from linmc._engine.bonus_check import check_bonus
from linmc._engine.examples import Examples, StructuredExamples
from linmc._engine.structured import checks
from linmc._engine.structured.rivals import FAR, NEAR, REWARD, ROUNDING

from ..backend import in_float64
from ..blocks import Block, is_real
from ..devices import DeviceGroup, Kernel
from .base import BatchedStructure, Handles, handles_in
from .callbacks import on_host

_PROBED = 32  # examples in a launch of the first check


class Mistake(IntEnum):
    NONE = 0
    LETTER = 1
    NOT_FINITE = 2
    BELOW_TRUE = 3
    BELOW_EARLIER = 4


class _Fault(NamedTuple):
    mistake: Array
    answer: Array  # the decoder's, in float64
    deficit: Array


class _SearchState(NamedTuple):
    best: Array
    value: Array
    open: Array  # the positions at which a better rival may still differ
    trial: Array
    guessing: Array  # at the first decoding, which has no charge
    fault: _Fault


class TracedMap(BatchedStructure):
    def work(self, x: Handles) -> int:  # type: ignore[override]
        assert x.inputs is not None
        return 16 * self.dim + x.inputs[0].size + x.y.shape[1] * self.psi.n_letters

    def best_rivals(
        self, w: Array, block: Block, against: Array, loss: Array | float
    ) -> tuple[Array, Array]:
        return self._rivals(w, block, against, loss, lambda size: FAR * jnp.maximum(size, 1))

    def mistakes(self, w: Array, block: Block) -> tuple[Array, Array]:
        return self._rivals(w, block, block.y, 0, lambda size: NEAR * jnp.where(size, size, 1))

    def scores(self, w: Array, x: Handles, labels: Array) -> Array:  # type: ignore[override]
        return -(self._atoms(x, labels) * w).sum(axis=2)

    def add(self, w: Array, x: Handles, labels: Array, amounts: Array) -> Array:  # type: ignore[override]
        return w - jnp.einsum("br,brd->d", amounts, self._atoms(x, labels), precision="highest")

    def dense_atoms(self, block: Block, rivals: Array) -> Array:
        return self._atoms(handles_in(block), rivals[..., None])[:, 0]

    @in_float64()
    def check_sample(self, examples: Examples) -> None:
        assert isinstance(examples, StructuredExamples)
        for rows in examples.by_shape(np.arange(len(examples))).values():
            self._check_shapes(examples.X[rows[0]], rows[0])
        check_bonus(examples, self._favouring)

    def _favouring(
        self, examples: StructuredExamples, rows: list[int], w: np.ndarray, amount: float
    ) -> list[np.ndarray]:
        found: dict[int, np.ndarray] = {}
        group = DeviceGroup.of(1)
        for alike in examples.by_shape(rows).values():
            for some in np.resize(alike, (-(-len(alike) // _PROBED), _PROBED)).tolist():
                x, y = np.stack(examples.X[some]), np.stack([examples.label(row) for row in some])
                answers = _decode_favouring(group, self, (w, np.float64(amount)), x, y)
                found.update(zip(some, np.asarray(answers), strict=True))
        for row in rows:
            checks.check_letters(self.psi, found[row], row)
        return [found[row] for row in rows]

    def _check_shapes(self, x: np.ndarray, row: int) -> None:
        psi, y = self.psi, ShapeDtypeStruct((len(x),), jnp.int32)
        w = ShapeDtypeStruct((self.dim,), jnp.float64)
        bonus = ShapeDtypeStruct((len(x), psi.n_letters), jnp.float64)

        def shape_of(method: Callable[..., object], *arguments: object) -> ShapeDtypeStruct:
            return jax.eval_shape(lambda *a: jnp.asarray(checks.call(method, row, *a)), *arguments)

        try:
            vector, label = shape_of(psi.features, x, y), shape_of(psi.decode, w, x, bonus)
        except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
            raise TypeError(
                f"{type(psi).__name__} is not pure JAX, and raised {type(error).__name__} when it "
                "was traced. For a map in plain NumPy, set jittable = False in its class."
            ) from error
        checks.check_vector_shape(psi, vector.shape, vector.dtype, row)
        checks.check_label_shape(psi, label.shape, label.dtype, len(x), row)

    def _features(self, x: Array, y: Array) -> Array:
        return jnp.asarray(self.psi.features(x, y), float)

    def _atoms(self, x: Handles, labels: Array) -> Array:
        def atoms(x: Array, y: Array, labels: Array) -> Array:
            labels = jnp.where(labels >= 0, labels, y[:, None])  # Ψ may fail on padding
            vectors = jax.vmap(self._features, (None, 1))(x, labels)
            differs = (labels != y[:, None]).any(axis=0)[:, None]
            return jnp.where(differs, _difference(self._features(x, y), vectors), 0)

        assert x.inputs is not None
        return jax.vmap(atoms)(x.inputs, x.y, labels)

    def _rivals(
        self,
        w: Array,
        block: Block,
        against: Array,
        loss: Array | float,
        horizon: Callable[[Array], Array],
    ) -> tuple[Array, Array]:
        x = handles_in(block)
        assert x.inputs is not None
        search, real = partial(self._search, w, loss, horizon), is_real(block.y)
        found = jax.vmap(search)(x.inputs, x.y, real, against[:, 0] >= 0)

        def report() -> Array:
            like = ShapeDtypeStruct(found.value.shape, found.value.dtype)
            return on_host(_raise, [like], x.at, *found.fault)[0]

        finite = jnp.isfinite(w).all()  # else no decoder is to blame
        values = jax.lax.cond(finite & found.fault.mistake.any(), report, lambda: found.value)
        return jnp.where(real[:, None], found.best, -1), jnp.where(finite, values, jnp.nan)

    def _search(
        self,
        w: Array,
        loss: Array | float,
        horizon: Callable[[Array], Array],
        x: Array,
        y: Array,
        real: Array,
        labelled: Array,
    ) -> _SearchState:
        """The best rival of one example; or, if y means nothing, its best label."""
        own, is_true = self._features(x, y), y[:, None] == jnp.arange(self.psi.n_letters)
        size = abs(w * own).sum()

        def step(now: _SearchState) -> _SearchState:
            charge = jnp.where(now.guessing, 0, jnp.clip(-now.value, 0, horizon(size)))
            charges = charge * (now.trial - REWARD * ~now.open)
            bonus = jnp.where(is_true, 0 - charges[:, None], loss)
            answer = jnp.asarray(self.psi.decode(w, x, bonus), float)
            valid = checks.is_letter(self.psi, answer).all()  # type: ignore[arg-type]
            label = jnp.where(valid, answer, y).astype(jnp.int32)

            vector, differs = self._features(x, label), label != y
            terms = jnp.where(differs.any(), w * _difference(own, vector), 0)
            lead = jnp.where(abs(terms.sum()) > ROUNDING * abs(terms).sum(), terms.sum(), 0)
            value = loss * differs.sum() - lead
            gain = value + (charges * differs).sum()
            earlier = now.value + (charges * (now.best != y)).sum()
            allowed = checks.INEXACT * (size + abs(terms).sum() + (loss + charge) * len(y))
            seen: dict[Mistake, Array | np.bool_] = {
                Mistake.LETTER: ~valid,
                Mistake.NOT_FINITE: labelled & ~(jnp.isfinite(own) & jnp.isfinite(vector)).all(),
                Mistake.BELOW_TRUE: labelled & (-gain > allowed),
                Mistake.BELOW_EARLIER: earlier - gain > allowed,
            }
            mistake = jnp.select(list(seen.values()), list(map(np.int32, seen)), np.int32(0))
            answer = jnp.where(~valid | jnp.isfinite(own).all(), answer, y)
            deficit = jnp.where(-gain > allowed, 0, earlier) - gain

            better, hits = ~labelled | (differs.any() & (value > now.value)), differs & now.trial
            done = ~labelled | (mistake > 0) | ((charge == 0) & (differs.any() | ~now.guessing))
            closing = (hits.sum() <= 1) & ~now.guessing
            still_open = now.open & ~(closing & now.trial) & ~done
            return _SearchState(
                jnp.where(better, label, now.best),
                jnp.where(better, value, now.value),
                still_open,
                jnp.where(closing, still_open, now.trial & ~(hits & (hits.cumsum() > 1))),
                jnp.array(False),
                _Fault(mistake, answer, deficit),
            )

        everywhere = jnp.full(len(y), real)
        no_fault = _Fault(jnp.int32(Mistake.NONE), jnp.zeros(len(y)), jnp.zeros(()))
        first = _SearchState(
            y, jnp.float64(-jnp.inf), everywhere, everywhere, jnp.array(True), no_fault
        )
        return jax.lax.while_loop(lambda now: now.open.any(), step, first)


def _difference(own: Array, other: Array) -> Array:
    """Two labels may have one Ψ, summed in another order. Rounding is no difference."""
    return jnp.where(abs(own - other) <= 2 * ROUNDING * abs(own), 0, own - other)


@Kernel
def _decode_favouring(batched: TracedMap, shared: tuple[Array, Array], x: Array, y: Array) -> Array:
    (w, amount), psi = shared, batched.psi
    bonus = jnp.where(y[..., None] == jnp.arange(psi.n_letters), amount, 0)
    return jax.vmap(lambda *one: jnp.asarray(psi.decode(w, *one)))(x, bonus)


def _raise(
    examples: StructuredExamples,
    rows: list[int],
    mistakes: np.ndarray,
    answers: np.ndarray,
    deficits: np.ndarray,
) -> list[np.ndarray]:
    i, psi = int(np.flatnonzero(mistakes)[0]), examples.psi
    checks.check_letters(psi, answers[i], rows[i])
    if mistakes[i] == Mistake.NOT_FINITE:
        raise checks.not_finite(psi, answers[i], rows[i])
    raise checks.inexact(psi, answers[i], deficits[i], mistakes[i] == Mistake.BELOW_TRUE, rows[i])
