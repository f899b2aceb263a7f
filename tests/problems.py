"""Small problems for every map, and judges that share no code with the package."""

from itertools import pairwise, product

import cvxpy as cp
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog

from linmc.datasets import make_separable
from linmc.maps import AveragedWords, Explicit, FeatureMap, Multivector, Words

TIGHT = {"solver": "CLARABEL", "tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10}


class Rotations(FeatureMap):
    """A user's map, which defines nothing but Ψ."""

    def __init__(self):
        super().__init__(dim=6, n_labels=3)

    def features(self, x, y):
        return jnp.roll(x, 2 * y)


class ScoredRotations(Rotations):
    def scores(self, w, x):
        return jnp.stack([jnp.roll(w, -2 * y) @ x for y in range(3)])


FLAT = {
    "multivector": Multivector(4, 3),
    "sparse": Multivector(4, 3, intercept=True),
    "explicit": Explicit(5),
    "user": Rotations(),
    "user-scores": ScoredRotations(),
}
WORDS = {
    "letters": Words(2, 3, None),
    "counts": Words(2, 3, intercept=True),
    "sparse-counts": Words(2, 3, intercept=True),
    "presence": Words(2, 3, "presence"),
    "averaged-2": AveragedWords(2, 2),
    "averaged-3": AveragedWords(2, 3),
}
MAPS = FLAT | WORDS
ON_NUMBA = [name for name in MAPS if "user" not in name]
ON_EVERY_ENGINE = [(name, "jax") for name in MAPS] + [(name, "numba") for name in ON_NUMBA]


def inputs(name, rng, m, draw=None, longest=4):
    """m dense inputs for the map `name`; words come in every length from 1."""
    draw = draw or (lambda shape: rng.normal(size=shape))
    if name in WORDS:
        return [draw((1 + i % longest, 2)) for i in range(m)]
    shape = {"explicit": (3, 5), "user": (6,), "user-scores": (6,)}.get(name, (4,))
    return draw((m, *shape))


def given(name, X):
    """The inputs as that map's tests hand them over."""
    if not name.startswith("sparse"):
        return X
    return [sp.csr_array(x) for x in X] if name in WORDS else sp.csr_array(X)


def choose(X, rows):
    return [X[i] for i in rows] if isinstance(X, list) else X[rows]


def labels_of(psi, x):
    """Every label, in order."""
    if hasattr(psi, "n_letters"):
        words = product(range(psi.n_letters), repeat=len(x))
        return [np.array(w) for w in words if psi.forbidden.isdisjoint(pairwise((-1, *w)))]
    return list(range(len(x) if isinstance(psi, Explicit) else psi.n_labels))


def by_definition(psi, x, y):
    """Ψ(x, y), in plain NumPy."""
    if isinstance(psi, Explicit):
        return x[y]
    if isinstance(psi, Rotations):
        return np.roll(x, 2 * y)
    x, y, q = np.atleast_2d(x), np.atleast_1d(y), psi.n_labels
    x = np.c_[x, np.ones(len(x))] if psi.intercept else x
    rows = np.array([x[y == j].sum(axis=0) for j in range(q)])
    if isinstance(psi, AveragedWords):
        rows = rows / (q * np.maximum(np.bincount(y, minlength=q), 1))[:, None]
    transitions = getattr(psi, "transitions", None)
    if transitions is None:
        return rows.ravel()
    pairs = np.zeros((q, q))
    np.add.at(pairs, (y[:-1], y[1:]), 1)
    return np.r_[rows.ravel(), (pairs if transitions == "counts" else pairs > 0).ravel()]


def all_vectors(psi, x):
    return np.array([by_definition(psi, x, y) for y in labels_of(psi, x)])


def teach(psi, X, w):
    """The labels that the weights w give."""
    y = [labels_of(psi, x)[np.argmax(all_vectors(psi, x) @ w)] for x in X]
    return y if isinstance(X, list) else np.array(y)


def atoms_of(psi, x, y):
    """All atoms of one example, and their rivals' distances from its label."""
    distances = np.array([np.sum(label != y) for label in labels_of(psi, x)])
    atoms = by_definition(psi, x, y) - all_vectors(psi, x)
    return atoms[distances > 0], distances[distances > 0]


def all_atoms(psi, X, y):
    return np.vstack([atoms_of(psi, *example)[0] for example in zip(X, y, strict=True)])


def problem(name, seed, m=24, noise=0.0):
    """A map with a sample, separable unless a share `noise` of it is labelled by other weights."""
    psi, rng = MAPS[name], np.random.default_rng(seed)
    X = inputs(name, rng, m)
    y, other = (teach(psi, X, rng.normal(size=psi.dim)) for _ in range(2))
    for i in np.flatnonzero(rng.random(m) < noise):
        y[i] = other[i]
    return psi, X, y


def hinge_objective(psi, X, y, w, costs):
    losses = []
    for example in zip(X, y, strict=True):
        atoms, distances = atoms_of(psi, *example)
        losses.append((distances - atoms @ w).max(initial=0))
    return w @ w / 2 + np.sum(costs * np.array(losses))


def least_norm(Z):
    """min ‖v‖² with Zv ≥ 1, by cvxpy."""
    v = cp.Variable(Z.shape[1])
    return cp.Problem(cp.Minimize(cp.sum_squares(v)), [Z @ v >= 1]).solve(**TIGHT)


def least_hinge(psi, X, y, costs):
    """The soft margin's optimum over all rivals, by cvxpy."""
    atoms, distances = zip(*(atoms_of(psi, *e) for e in zip(X, y, strict=True)), strict=True)
    owner = np.repeat(np.arange(len(y)), [len(d) for d in distances])
    w, loss = cp.Variable(psi.dim), cp.Variable(len(y), nonneg=True)
    objective = cp.sum_squares(w) / 2 + cp.sum(cp.multiply(costs, loss))
    constraint = np.vstack(atoms) @ w + loss[owner] >= np.concatenate(distances)
    return cp.Problem(cp.Minimize(objective), [constraint]).solve(**TIGHT)


def is_separable(Z):
    """Whether some v has Zv ≥ 1, by a linear program."""
    status = linprog(np.zeros(Z.shape[1]), -Z, -np.ones(len(Z)), bounds=(None, None)).status
    assert status in (0, 2)
    return status == 0


def gaussian(seed, m, n, k, noise=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(m, n))
    y = (X @ rng.normal(size=(n, k))).argmax(axis=1)
    return Multivector(n, k), X, np.where(rng.random(m) < noise, rng.integers(k, size=m), y)


# Small problems for models and commands. They share shapes, and so compiled code.
M, N, K = 60, 4, 3


def separable(seed=0):
    return make_separable(M, N, K, margin=0.2, random_state=seed)


def noisy(seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(M) % K
    return rng.normal(size=(M, N)) + 1.5 * np.eye(K, N)[y], y


def chains(seed=0, noise=0.1):
    """Words of 1 to 5 letters. Letters 1 and 2 look alike, and follow 0 and 1 in a cycle."""
    rng = np.random.default_rng(seed)
    y = [np.arange(length) % K for length in 1 + np.arange(M // 2) % 5]
    looks = np.eye(N)[[0, 1, 1]]
    return [looks[word] + noise * rng.normal(size=(len(word), N)) for word in y], y


def objective(model, X, y, C, weight=1.0):
    """The soft margin's objective of a fitted estimator with more than two classes."""
    scores = X @ model.coef_.T + model.intercept_
    true = scores[np.arange(len(y)), y]
    losses = (scores + (np.arange(scores.shape[1]) != y[:, None])).max(axis=1) - true
    norm = np.sum(model.coef_**2) + np.sum(model.intercept_**2)
    return norm / 2 + C * np.sum(weight * losses)
