"""`SequenceClassifier`, on arrays, sparse matrices and feature dicts."""

import math
import pickle
from itertools import pairwise, product

import numpy as np
import pytest
from scipy import sparse, special

import linmc
from linmc import NotSeparableError, SequenceClassifier
from tests.problems import K, N, chains


def lists(y):
    return [word.tolist() for word in y]


def score_of(model, scores, word):
    steps = sum(model.transitions_[a, b] for a, b in pairwise(word))
    return scores[range(len(word)), word].sum() + steps


@pytest.mark.parametrize("options", [{"C": math.inf}, {"learner": "perceptron"}], ids=str)
def test_the_exact_learners_read_every_word_from_the_kept_ones(options):
    X, y = chains()
    model = SequenceClassifier(**options).fit(X, y)
    assert model.converged_ and model.predict(X) == lists(y)
    assert model.risk_bound() == linmc.risk_bound(len(model.support_), len(X))
    again = SequenceClassifier(**options).fit(
        *([part[i] for i in model.support_] for part in (X, y))
    )
    np.testing.assert_allclose(again.transitions_, model.transitions_, atol=1e-6)


def test_predictions_and_objective_agree_with_enumeration():
    X, y = chains(noise=1)
    model = SequenceClassifier(C=0.5).fit(X, y)
    total = sum(np.sum(part**2) for part in (model.coef_, model.intercept_, model.transitions_)) / 2
    for scores, true, best in zip(model.decision_function(X), y, model.predict(X), strict=True):
        values = {w: score_of(model, scores, w) for w in product(range(K), repeat=len(true))}
        assert list(max(values, key=values.get)) == best
        total += 0.5 * max(v + np.sum(true != w) - values[tuple(true)] for w, v in values.items())
    assert model.objective_ == pytest.approx(total, rel=1e-9)
    assert model.score(X, y) == np.mean(np.concatenate(model.predict(X)) == np.concatenate(y))


def test_a_large_C_converges_on_words_that_need_many_rivals():
    X, y = linmc.datasets.make_words(60, length=(8, 12), random_state=0)
    model = SequenceClassifier(C=10, tol=0.01, max_iter=300).fit(X, y)
    assert model.converged_ and model.score(X, y) == 1


def test_only_transitions_tell_look_alike_letters_apart():
    X, y = chains(noise=0)
    with pytest.raises(NotSeparableError):
        SequenceClassifier(C=math.inf, transitions=None).fit(X, y)
    assert SequenceClassifier(learner="perceptron", transitions="presence").fit(X, y).converged_


def test_every_form_of_the_sequences_gives_the_same_model():
    X, y = chains()
    names = [["abc"[letter] for letter in word] for word in y]
    dicts = [[{f"x{j}": value for j, value in enumerate(row)} for row in x] for x in X]
    dense = SequenceClassifier().fit(X, y)
    for form in [sparse.coo_array(x) for x in X], lists(X), dicts:
        model = SequenceClassifier().fit(form, names)
        assert model.objective_ == pytest.approx(dense.objective_, rel=1e-3)
        assert model.predict(form) == names and model.score(form, names) == 1


def test_sequences_of_one_length_may_be_one_array_on_disk(tmp_path):
    X, y = (np.array(part[4::5]) for part in chains())
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert SequenceClassifier().fit(mapped, y).predict(mapped) == y.tolist()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, np.ndarray.tolist, "dicts"])
def test_an_empty_sentence_gets_no_labels(form):
    X, y = chains()
    X = [[dict(enumerate(row)) for row in x] if form == "dicts" else form(x) for x in X]
    model = SequenceClassifier(learner="perceptron").fit(X, y)
    assert model.predict([[], X[3], [], X[4]]) == [[], y[3].tolist(), [], y[4].tolist()]
    assert model.predict([[]]) == [[]] and model.score([X[3], []], [y[3], []]) == 1
    assert [s.shape for s in model.decision_function([[], X[3]])] == [(0, K), (len(y[3]), K)]
    assert pickle.loads(pickle.dumps(model)).predict(X) == lists(y)


def test_shuffling_is_training_in_the_order_of_the_seed(tmp_path):
    X, y = chains()
    model = SequenceClassifier(learner="perceptron", shuffle=True, random_state=7).fit(X, y)
    order = np.random.RandomState(7).permutation(len(X))
    same = SequenceClassifier(learner="perceptron").fit(
        [X[i] for i in order], [y[i] for i in order]
    )
    np.testing.assert_array_equal(model.coef_, same.coef_)
    assert model.support_.tolist() == sorted(order[same.support_])
    model.save(tmp_path / "model")
    assert linmc.verify(linmc.load(tmp_path / "model"), X, y).verified


def test_a_score_against_labels_of_another_type_is_refused():
    X, y = chains()
    model = SequenceClassifier(learner="perceptron").fit(X, y)
    with pytest.raises(ValueError, match="types must agree"):
        model.score(X, [word.astype(str) for word in y])
    assert model.score(X, [word.astype(float) for word in y]) == 1


def test_one_very_long_sequence_among_short_ones():
    X, y = chains(noise=0)
    word = np.arange(10_000) % K
    X, y = [*X, np.eye(N)[[0, 1, 1]][word]], [*y, word]
    model = SequenceClassifier(learner="perceptron").fit(X, y)
    assert model.predict(X) == lists(y) and model.predict([]) == []


def test_the_choice_of_C_counts_positions_and_is_paid_for():
    X, y = chains()
    X = [x / 10 for x in X]
    model = SequenceClassifier(C=[1e-4, 100], transitions=None, tol=1e-9).fit(X, y)
    assert model.C_ == 100
    assert model.risk_bound(0.1) == linmc.risk_bound(len(model.support_) + 1, len(X), 0.05)


def test_an_averaged_perceptron_has_no_bound():
    model = SequenceClassifier(learner="perceptron", average=True).fit(*chains())
    with pytest.raises(ValueError, match="averaged"):
        model.risk_bound()


@pytest.mark.parametrize(
    ("x", "word", "cause"),
    [
        (np.ones((5, N)), [0] * 4, "Sequence 7 has 5 positions and 4 labels"),
        ([], [], "Sequence 7 is empty"),
        (np.ones((2, N + 1)), [0, 1], "Sequence 7 has 5 features, not 4"),
        (np.ones(N), [0], r"Sequence 7 has shape \(4,\)"),
        (np.ones((1, N)), 0, "Sequence 7 needs a list of labels"),
        ([[1, 2], [3]], [0, 1], "Sequence 7 must be an array of numbers"),
        (np.full((2, N), np.nan), [0, 1], "NaN in sequence 7"),
        (np.ones((1, N)), ["a"], "mix text and numbers"),
        (np.ones((2, N)), [0, None], "label of sequence 7, position 1 is missing"),
        (np.ones((2, N)), [np.nan, 0], "label of sequence 7, position 0 is missing"),
        (np.ones((1, N)), [[0, 1]], "label of sequence 7, position 0 is a list"),
        (np.ones((1, N)), [0.137], "continuous"),
    ],
)
def test_a_bad_sequence_is_named(x, word, cause):
    X, y = chains()
    X[7], y[7] = x, word
    with pytest.raises(ValueError, match=cause):
        SequenceClassifier().fit(X, y)


@pytest.mark.parametrize(
    ("X", "y", "options", "cause"),
    [
        ([], [], {}, "no sequences"),
        ([[{"a": 1}]], [], {}, "1 sequences, and y has 0"),
        ([[{"a": 1}, {"b": 1}]], ["xx"], {}, "only one class"),
        ([[{"a": 1}, {"b": None}]], ["xy"], {}, "Sequence 0, position 1: the feature 'b' is None"),
        ([{"w": "a"}, {"w": "b"}], ["N", "V"], {}, "X is a list of sentences"),
        ([["the", "cat"]], ["xy"], {}, "position 0: expected a dict of features.*not 'the'"),
        ([[{"a": 1}, "b"]], ["xy"], {}, "position 1: expected a dict"),
        ([[{"a": 1}, {"b": 1}]], ["xy"], {"learner": "crf"}, "learner must be"),
        ([[{"a": 1}, {"b": 1}]], ["xy"], {"transitions": True}, "transitions must be"),
    ],
)
def test_bad_input_is_named(X, y, options, cause):
    with pytest.raises(ValueError, match=cause):
        SequenceClassifier(**options).fit(X, y)


def all_readings(model, scores):
    words = product(range(len(model.classes_)), repeat=len(scores))
    return {word: score_of(model, scores, word) for word in words}


def test_marginals_and_the_best_readings_agree_with_enumeration():
    X, y = chains(noise=1)
    model, X = SequenceClassifier(learner="logistic").fit(X, y), [*X[:5], []]
    found = model.decision_function(X), model.predict_marginals(X), model.predict_best(X, 5)
    for scores, marginals, best in zip(*found, strict=True):
        values = all_readings(model, scores)
        words, shares = np.array(list(values)), special.softmax(list(values.values()))
        assert marginals == [
            {label: pytest.approx(shares[column == label].sum()) for label in range(K)}
            for column in words.T
        ]
        ranked = sorted(values, key=values.get, reverse=True)[:5]
        assert best == [(list(word), pytest.approx(values[word])) for word in ranked]
    assert model.predict_best([], 2) == model.predict_marginals([]) == []
    with pytest.raises(ValueError, match="learner='logistic'"):
        SequenceClassifier().fit(X[:5], y[:5]).predict_marginals(X)
    with pytest.raises(ValueError, match="n must be an integer"):
        model.predict_best(X, 0)


@pytest.mark.parametrize("learner", ["min-norm", "perceptron", "logistic"])
def test_constraints_hold_in_every_reading_and_after_loading(learner, tmp_path):
    X = [[["to"], ["New"], ["York"]], [["Ann"], ["to"]]]
    y = [["O", "B-LOC", "I-LOC"], ["B-PER", "O"]]
    SequenceClassifier(learner=learner, constraints="bio").fit(X, y).save(tmp_path / "model")
    model, odd = linmc.load(tmp_path / "model"), [[["York"], ["York"]]]
    readings = [labels for labels, _ in model.predict_best(odd, 99)[0]]
    allowed = [*map(list, product(["B-LOC", "B-PER", "O"], repeat=2)), ["B-LOC", "I-LOC"]]
    assert sorted(readings) == sorted(allowed) and model.predict(odd) == readings[:1]
    y[1][1] = "I-LOC"
    with pytest.raises(ValueError, match=r"(?i)sequence 1, position 1.*'I-LOC' follows 'B-PER'"):
        SequenceClassifier(learner=learner, constraints="bio").fit(X, y)
