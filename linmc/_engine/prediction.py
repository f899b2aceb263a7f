"""What a map asks of the engines: `psi.predict` and `psi(x, y)`."""

import numpy as np
from numpy.typing import ArrayLike

from linmc._base.arrays import numbers

from .choice import sequential_engine
from .examples import StructuredExamples, examples_of
from .map_protocol import Map, has_decoder, is_in_numpy
from .protocol import PerceptronWeights
from .structured import checks


def predict(psi: Map, weights: ArrayLike, X: object) -> np.ndarray | list[np.ndarray]:
    """The best labels, in the form in which `y` is given; −1 where the best has no lead."""
    examples, engine = examples_of(psi, X), sequential_engine(psi)
    w = examples.weights(weights)
    labels = engine.best_labels(examples, w).astype(np.int64)
    guessed, rows = examples.labelled(labels), np.arange(len(examples))
    if is_in_numpy(psi):  # its decoder is dear, and a tie is found sooner than a margin
        tied = np.isin(
            rows, engine.passes(guessed, rows).run(PerceptronWeights(w, w[:0]), 0, False)[1]
        )
    else:
        tied = ~(engine.margins(guessed, w, 0.0) > 0)
    labels[np.repeat(tied, examples.lengths)] = -1
    if examples.starts is None:
        return labels
    if isinstance(X, np.ndarray) and X.ndim >= 2:
        return labels.reshape(X.shape[:2])
    return np.split(labels, examples.starts[1:])[:-1]


def features(psi: Map, x: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Ψ(x, y), for an input and a label that are checked as a sample's are."""
    if has_decoder(psi):
        examples = examples_of(psi, [x], [y])
    else:
        one = numbers(x, "x")
        examples = examples_of(
            psi, (one if isinstance(one, np.ndarray) else one.toarray())[None], [y]
        )
        examples.check_finite(np.arange(examples.X.shape[0]))
    if isinstance(examples, StructuredExamples) and is_in_numpy(psi):
        return checks.features(examples.psi, examples.X[0], examples.label(0), 0)
    from .jax import engine

    return engine.features(examples)
