"""The ERMs that people write, for maps whose labels can be listed."""

from collections.abc import Callable, Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
import scipy.sparse as sp

from linmc._engine.jax import in_float64
from linmc.maps import FeatureMap

from ._support import Support, in_batches

LOSSES = {
    "hinge": optax.losses.multiclass_hinge_loss,
    "logistic": optax.losses.softmax_cross_entropy_with_integer_labels,
}
_LEARNING_RATE = 0.1
_MOST_STEPS = 10**6
_LEAST_LEAD = 1e-9  # less may be a tie, hidden by rounding
_BATCH = 8  # every descent in a batch waits for the slowest

_Descent = tuple[jax.Array, optax.OptState, int]  # the weights, Adam's state, and the steps made


def feasible_weights(support: Support, sets: np.ndarray) -> Iterator[np.ndarray]:
    """For each set of points, whichever weights with margin 1 a linear program finds."""
    import cvxpy as cp

    psi = support.psi
    with in_float64():
        tables = np.asarray(_all_features(psi, support.X))
    atoms = [
        sp.csr_array(np.delete(table[label] - table, label, axis=0))
        for table, label in zip(tables, support.y, strict=True)
    ]
    for flags in sets:
        w = cp.Variable(psi.dim)
        Z = sp.vstack([atoms[point] for point in np.flatnonzero(flags)])
        problem = cp.Problem(cp.Minimize(0), [Z @ w >= 1])
        problem.solve(solver=cp.CLARABEL)
        if w.value is None or not (Z @ w.value > 0).all():
            raise ValueError(f"the linear program found no weights: its status is {problem.status}")
        yield np.asarray(w.value)


def descended_weights(loss: str, support: Support, sets: np.ndarray) -> np.ndarray:
    """For each set of points, Adam on its mean loss, from zero until it makes no error."""
    kernel = partial(_descend, support.psi, LOSSES[loss], support.X, support.y)
    weights = in_batches(kernel, _BATCH, sets)
    if np.isnan(weights).any():
        raise ValueError(f"the {loss} loss still had training errors after {_MOST_STEPS:,} steps")
    return weights


@partial(jax.jit, static_argnums=0)
def _all_features(psi: FeatureMap, X: jax.Array) -> jax.Array:
    return jax.vmap(jax.vmap(psi.features, (None, 0)), (0, None))(X, jnp.arange(psi.n_labels))


@partial(jax.jit, static_argnums=(0, 1))
def _descend(
    psi: FeatureMap, loss: Callable[..., jax.Array], X: jax.Array, y: jax.Array, sets: jax.Array
) -> jax.Array:
    adam, is_label = optax.adam(_LEARNING_RATE), y[:, None] == jnp.arange(psi.n_labels)

    def scores(w: jax.Array) -> jax.Array:
        return jax.vmap(psi.scores, (None, 0))(w, X)

    def fit(seen: jax.Array) -> jax.Array:
        def mean_loss(w: jax.Array) -> jax.Array:
            return jnp.mean(loss(scores(w), y), where=seen)

        def errs(w: jax.Array) -> jax.Array:
            table = scores(w)
            leads = table.sum(axis=1, where=is_label) - jnp.where(is_label, -jnp.inf, table).max(1)
            return (seen & (leads < _LEAST_LEAD)).any()

        def step(carry: _Descent) -> _Descent:
            w, state, n_steps = carry
            change, state = adam.update(jax.grad(mean_loss)(w), state)
            return w + change, state, n_steps + 1

        start = jnp.zeros(psi.dim)
        w, _, n_steps = jax.lax.while_loop(
            lambda carry: errs(carry[0]) & (carry[2] < _MOST_STEPS),
            step,
            (start, adam.init(start), 0),
        )
        return jnp.where(n_steps < _MOST_STEPS, w, jnp.nan)

    return jax.vmap(fit)(sets)
