"""Small problems for the tests of models and commands. They share shapes, and so compiled code."""

import numpy as np

from linmc.datasets import make_separable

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
