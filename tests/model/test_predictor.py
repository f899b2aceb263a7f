"""What the predictor refuses."""

import numpy as np
import pytest
from scipy import sparse

from linmc import PerceptronClassifier, SequenceClassifier
from tests.problems import N, chains, separable


@pytest.mark.parametrize("index", [N, 2**30, -1])
def test_an_index_outside_a_sparse_matrix_is_refused(index):
    model = PerceptronClassifier().fit(*separable())
    X = sparse.csr_matrix((np.ones(2), [0, index], [0, 1, 2]), shape=(2, N))
    for method in model.predict, model.decision_function:
        with pytest.raises(ValueError, match="Row 1 of X has a column index outside"):
            method(X)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_nan_in_a_sequence_is_refused_and_large_numbers_are_not(form):
    X, y = chains()
    model = SequenceClassifier(learner="perceptron").fit(X, y)
    X = [*X * 40, np.full((3, N), 1e200)]
    assert len(model.predict(list(map(form, X)))[-1]) == 3
    X[-1][2, 1] = np.nan
    with pytest.raises(ValueError, match=f"NaN or infinity in sequence {len(X) - 1}, position 2"):
        model.predict(list(map(form, X)))
