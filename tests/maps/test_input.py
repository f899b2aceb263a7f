"""Bad input to a map, and inputs of awkward shapes."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse as sp

from linmc import MinNorm, Perceptron
from linmc._engine.examples import examples_of
from linmc._engine.jax.packing import buckets
from linmc.maps import AveragedWords, Explicit, FeatureMap, Multivector, Words

FLAT, WORDS, ones = Multivector(2, 3), Words(2, 3), np.ones


class TooShort(FeatureMap):
    def features(self, x, y):
        return jnp.zeros(1)


@pytest.mark.parametrize(
    ("psi", "X", "y", "message"),
    [
        (FLAT, ones((2, 2)), [0, 3], "label 3 in row 1 is out of range"),
        (FLAT, ones((2, 2)), [-1, 0], "label -1 in row 0"),
        (FLAT, ones((2, 2)), [0, 0.5], "label 0.5"),
        (FLAT, ones((2, 2)), [0, 2**32], "label 4294967296"),
        (FLAT, ones((2, 2)), ["a", "b"], "must be integers"),
        (FLAT, ones((2, 2)), [0], "2 examples but y has 1"),
        (FLAT, ones((2, 3)), [0, 1], "rows of 2 features"),
        (FLAT, ones((0, 2)), [], "empty"),
        (FLAT, [[1, 2], [3]], [0, 1], "array of numbers"),
        (FLAT, [[1, 2], [3, np.nan]], [0, 1], "NaN in row 1, column 1"),
        (FLAT, sp.csc_array([[0, 0], [np.inf, 1]]), [0, 1], "infinity in row 1, column 0"),
        (FLAT, sp.csr_array(([1.0], [2], [0, 0, 1]), (2, 2)), [0, 1], "index|indices"),
        (TooShort(2, math.factorial(12)), ones((1, 2)), [0], "StructuredMap"),
        (TooShort(2, math.factorial(20)), ones((1, 2)), [0], "StructuredMap"),
        (Explicit(2), ones((1, 3, 2)), [3], "from 0 to 2"),
        (TooShort(2, 2), ones((1, 2)), [0], "must return 2 numbers"),
        (WORDS, [ones((1, 2)), ones((5, 2))], [[0], [0] * 4], "sequence 1 has 5 positions but 4"),
        (WORDS, [ones((1, 2)), ones((0, 2))], [[0], []], "Sequence 1 is empty"),
        (WORDS, [ones((1, 2)), ones((1, 3))], [[0], [0]], "Sequence 1 has 3 features"),
        (WORDS, [ones((2, 2))], [[0, 3]], "label 3 in sequence 0, position 1"),
        (WORDS, [ones((1, 2)), [[1, 1], [np.nan, 1]]], [[0], [0, 0]], "sequence 1, position 1"),
        (AveragedWords(2, 3), [ones((16, 2))], [[0] * 16], "sequence 0 .*counts"),
    ],
)
@pytest.mark.parametrize(
    "scheme", [MinNorm(), MinNorm(C=1), Perceptron(), Perceptron(backend="jax")], ids=repr
)
def test_bad_samples_are_refused_with_the_cause(scheme, psi, X, y, message):
    with pytest.raises(ValueError, match=message):
        scheme.compress(psi, X, y)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Multivector(0, 2),
        lambda: Multivector(2, 1),
        lambda: Multivector(2**20, 2**12),
        lambda: Words(2, 2, "pairs"),
        lambda: FLAT(ones(2), 3),
        lambda: FLAT.predict(ones(5), ones((1, 2))),
        lambda: FLAT.predict(np.full(6, np.nan), ones((1, 2))),
        lambda: MinNorm(C=0),
        lambda: MinNorm(tol=np.nan),
        lambda: Perceptron(max_iter=0),
    ],
)
def test_bad_arguments_are_refused(make):
    with pytest.raises(ValueError, match=r"must|out of range|NaN|too many"):
        make()


def test_a_long_word_pads_no_others_and_changes_no_labelling():
    rng = np.random.default_rng(0)
    short, long = list(rng.normal(size=(500, 3, 2))), rng.normal(size=(10_000, 2))
    w = rng.normal(size=WORDS.dim)
    examples = examples_of(WORDS, [*short, long])
    assert sum(s[0] * len(rows) for s, rows in buckets(examples, np.arange(501))) < 15_000
    together = WORDS.predict(w, [*short, long])
    assert np.array_equal(together[:-1], WORDS.predict(w, np.array(short)))
    assert len(together[-1]) == 10_000


class Doubled(Multivector):
    """It has attributes of its own, and another Ψ."""

    def __init__(self):
        super().__init__(2, 3)
        self._table = self._scores = self._add = np.array(2.0)

    def features(self, x, y):
        return self._table * super().features(x, y)


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_a_subclass_that_overrides_features_is_run_with_them(form):
    X, y = np.array([[1.0, 0], [0, 1], [-1, -1]]), [0, 1, 2]
    for scheme, factor in (MinNorm(), 0.5), (Perceptron(), 2):
        plain, doubled = (scheme.compress(psi, form(X), y).weights for psi in (FLAT, Doubled()))
        np.testing.assert_allclose(doubled, factor * plain, atol=1e-9)


def test_a_word_map_with_other_features_is_refused():
    class Other(Words):
        def features(self, x, y):
            return 2 * super().features(x, y)

    with pytest.raises(TypeError, match="StructuredMap"):
        Perceptron().compress(Other(2, 3), [ones((1, 2))], [[0]])


def test_sparse_entries_that_repeat_are_summed():
    X = sp.csr_array(([1.0, 2.0], [0, 0], [0, 2]), shape=(1, 2))
    np.testing.assert_allclose(MinNorm().compress(Multivector(2, 2), X, [0]).weights[0], 1 / 6)


def test_no_global_setting_of_jax_changes():
    MinNorm().compress(FLAT, [[1.0, 0.0]], [0])
    assert not jax.config.jax_enable_x64
