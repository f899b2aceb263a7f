"""`CertifiedClassifier`: its counts by hand, and its bounds on distributions that are known."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import linmc
from linmc import CertifiedClassifier, MinNormClassifier, SequenceClassifier
from tests.problems import M, chains, noisy, separable


class Memory(ClassifierMixin, BaseEstimator):
    """Right on every row that it has seen. Elsewhere it goes by the sign, as the truth mostly does.

    Its score, too, is large on a row that it has seen: any leak from the reserve would show.
    """

    def fit(self, X, y):
        self.seen_, self.classes_ = dict(zip(X[:, 0], y, strict=True)), np.array([0, 1])
        return self

    def decision_function(self, X):
        return np.array([9 * (2 * self.seen_[x] - 1) if x in self.seen_ else x for x in X[:, 0]])

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)


def line(rng, m):
    """x is uniform on [−1, 1], and its sign is wrong with probability (1 − |x|)/2.

    So the sign errs on a quarter of all rows, and on (1 − t)/4 of those with |x| > t.
    """
    x = rng.uniform(-1, 1, m)
    return x[:, None], ((x > 0) ^ (rng.random(m) < (1 - abs(x)) / 2)).astype(int)


def is_rare(failures, delta):
    """Whether these runs are in keeping with a chance of failure of at most δ."""
    return stats.binom.sf(np.sum(failures) - 1, len(failures), delta) > 1e-3


@pytest.mark.parametrize("rounds", [0, 2])
def test_the_truth_seldom_exceeds_the_bound(rounds):
    rng = np.random.default_rng(0)
    model = CertifiedClassifier(Memory(), reserve=0.5, rounds=rounds)
    bounds = np.array([model.fit(*line(rng, 300)).risk_bound(0.2) for _ in range(200)])
    assert is_rare(bounds < 0.25, 0.2) and np.median(bounds) < 0.35


def test_the_error_of_the_rows_answered_seldom_exceeds_max_error():
    rng, grid = np.random.default_rng(0), np.linspace(0, 1, 1001)[:, None]
    model = CertifiedClassifier(Memory(), reserve=0.5, max_error=0.15, delta=0.2)
    shares = np.array([model.fit(*line(rng, 4000)).answers(grid).mean() for _ in range(50)])
    assert is_rare(shares / 4 > 0.15, 0.2) and np.median(shares) > 0.4


class TagMemory(BaseEstimator):
    """The same for sequences."""

    def fit(self, X, y):
        self.memory_ = Memory().fit(np.concatenate(X), np.concatenate(y))
        return self

    def predict(self, X):
        return [self.memory_.predict(x).tolist() for x in X]


def test_the_expected_share_of_wrong_labels_seldom_exceeds_its_bound():
    rng, bounds = np.random.default_rng(0), []
    for _ in range(100):
        X, y = zip(*(line(rng, length) for length in rng.integers(1, 3, 100)), strict=True)
        model = CertifiedClassifier(TagMemory(), reserve=0.5).fit(X, y)
        bounds.append(model.position_bound(0.2))
    assert is_rare(np.array(bounds) < 0.25, 0.2) and np.median(bounds) < 0.4


def test_the_hold_out_bound_is_clopper_and_pearson_s():
    X, y = noisy()
    model = CertifiedClassifier(KNeighborsClassifier(1), reserve=0.5).fit(X, y)
    rest, reserved = np.setdiff1d(range(M), model.reserved_), model.reserved_
    by_hand = KNeighborsClassifier(1).fit(X[rest], y[rest]).predict(X)
    assert np.array_equal(model.predict(X), by_hand) and len(model.picked_) == 0
    wrong = np.count_nonzero(by_hand[reserved] != y[reserved])
    assert model.risk_bound(0.1) == pytest.approx(stats.beta.ppf(0.9, wrong + 1, 30 - wrong))
    other = clone(model).fit(X[::-1], y)
    assert np.array_equal(other.reserved_, reserved) and (np.diff(reserved) > 0).all()
    assert not np.array_equal(other.set_params(random_state=1).fit(X, y).reserved_, reserved)


@pytest.mark.parametrize("rounds", [1, 2, 50])
def test_rounds_pick_the_rows_that_are_wrong(rounds):
    (X, y), picked = noisy(), set()
    model = CertifiedClassifier(KNeighborsClassifier(3), reserve=0.7, rounds=rounds).fit(X, y)
    for _ in range(rounds + 1):
        rows = sorted(set(range(M)) - set(model.reserved_) | picked)
        best = KNeighborsClassifier(3).fit(X[rows], y[rows]).predict(X)
        picked |= {row for row in model.reserved_ if best[row] != y[row]}
    assert model.picked_.tolist() == sorted(picked) and np.array_equal(model.predict(X), best)
    assert model.risk_bound() == linmc.risk_bound(len(picked), 42)


def test_the_threshold_is_the_last_that_is_proved_safe():
    X, y = line(np.random.default_rng(1), 4000)
    model = CertifiedClassifier(Memory(), reserve=0.5, max_error=0.2).fit(X, y)
    x, true = X[model.reserved_, 0], y[model.reserved_]
    for tried in model._proof.guarantee.thresholds:
        wrong = ((x > 0) != true)[abs(x) > tried]
        if stats.beta.ppf(0.95, wrong.sum() + 1, np.sum(~wrong)) > 0.2:
            break
        threshold = tried
    assert 0.2 < threshold < 0.5  # the error above t is (1 − t)/4
    assert np.array_equal(model.answers(X[model.reserved_]), abs(x) > threshold)
    assert model.coverage_ == np.mean(abs(x) > threshold)
    assert model.set_params(max_error=0.4).fit(X, y).answers(np.zeros((1, 1))).all()
    with pytest.warns(linmc.BoundWarning, match=r"answers nothing.*can probably be proved"):
        model.set_params(max_error=0.001).fit(X, y)
    assert model.coverage_ == 0 and not model.answers(X).any()


def test_texts_in_a_search_over_a_pipeline(tmp_path):
    y = pd.Series(["yes", "no"] * 200, index=range(400, 0, -1))
    texts = [f"{label} word{i}" for i, label in enumerate(y)]
    search = GridSearchCV(
        make_pipeline(CountVectorizer(), MultinomialNB()), {"multinomialnb__alpha": [1, 2]}, cv=2
    )
    model = CertifiedClassifier(search, max_error=0.1).fit(iter(texts), y)
    vocabulary = model.estimator_.best_estimator_[0].vocabulary_
    assert [i for i in range(400) if f"word{i}" not in vocabulary] == model.reserved_.tolist()
    assert not hasattr(model, "decision_function") and model.predict_proba(texts).shape == (400, 2)
    assert model.score(texts, y) == 1 and model.answers(["yes"]).tolist() == [True]
    assert pickle.loads(pickle.dumps(model)).risk_bound() == model.risk_bound()
    with pytest.raises(ValueError, match=r"GridSearchCV.*pickle"):
        model.save(tmp_path / "model.linmc")


def test_a_class_that_only_the_reserve_has_is_wrong_until_it_is_picked():
    X, y = separable()
    model = CertifiedClassifier(KNeighborsClassifier(1)).fit(X, y)
    row = model.reserved_[model.predict(X[model.reserved_]) == y[model.reserved_]][0]
    bound = model.risk_bound()
    y[row] = 7
    with pytest.warns(UserWarning, match="Only the reserve has the class '7'"):
        model.fit(X, y)
    assert model.risk_bound() > bound and 7 not in model.classes_
    assert row in model.set_params(rounds=1).fit(X, y).picked_ and 7 in model.classes_


def test_weights_are_split_with_the_rows():
    (X, y), weight = noisy(), np.linspace(1, 3, M)
    model = CertifiedClassifier(SVC()).fit(X, y, sample_weight=weight)
    rest = np.setdiff1d(range(M), model.reserved_)
    by_hand = SVC().fit(X[rest], y[rest], weight[rest])
    assert np.array_equal(model.decision_function(X), by_hand.decision_function(X))


def test_sequences_are_counted_whole_and_by_their_share_of_wrong_labels(tmp_path):
    X, y = chains(noise=0.8)
    y = [(word + (i % 3 == 0) * (word == 0)) % 3 for i, word in enumerate(y)]
    model = CertifiedClassifier(SequenceClassifier(), reserve=0.5).fit(X, y)
    shares = [np.mean(model.predict([X[i]])[0] != y[i]) for i in model.reserved_]
    wrong, mean, eps = np.count_nonzero(shares), np.mean(shares), model.position_bound()
    assert model.risk_bound() == pytest.approx(stats.beta.ppf(0.95, wrong + 1, 15 - wrong))
    assert 15 * stats.entropy([mean, 1 - mean], [eps, 1 - eps]) == pytest.approx(np.log(20))
    assert eps > mean > 0 and model.score(X, y) == model.estimator_.score(X, y)
    model.save(tmp_path / "model.linmc")
    assert linmc.load(tmp_path / "model.linmc").position_bound() == eps
    with pytest.raises(ValueError, match="rounds=0"):
        model.set_params(rounds=1).fit(X, y).position_bound()
    with pytest.raises(ValueError, match="not for sequences"):
        model.set_params(rounds=0, max_error=0.1).fit(X, y)


@pytest.mark.parametrize("options", [{"rounds": 2}, {"max_error": 0.9, "delta": 0.5}], ids=str)
def test_a_loaded_model_is_the_saved_one(tmp_path, options):
    X, y = noisy()
    model = CertifiedClassifier(MinNormClassifier(C=2), random_state=3, **options).fit(X, y)
    model.save(tmp_path / "model.linmc")
    loaded = linmc.load(tmp_path / "model.linmc")
    assert loaded.record.options == model.record.options
    assert loaded.record.reserve.plan == model.record.reserve.plan
    assert loaded.risk_bound() == model.risk_bound()
    for name in "reserved_", "picked_", "classes_":
        assert np.array_equal(getattr(loaded, name), getattr(model, name))
    assert np.array_equal(loaded.decision_function(X), model.decision_function(X))
    if "rounds" in options:
        with pytest.raises(ValueError, match=r"void: .*picked"):
            loaded.estimator_.risk_bound()
    else:
        assert np.array_equal(loaded.answers(X), model.answers(X)) and loaded.coverage_ > 0


def test_a_witness_is_in_the_rows_of_the_whole_sample():
    X, y = separable()
    rest = np.setdiff1d(range(M), CertifiedClassifier(SVC()).fit(X, y).reserved_)
    X[rest[-1]], y[rest[-1]] = X[rest[-2]], (y[rest[-2]] + 1) % 3
    with pytest.raises(linmc.NotSeparableError) as caught:
        CertifiedClassifier(MinNormClassifier(C=np.inf)).fit(X, y)
    assert rest[-1] in caught.value.witness


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_copies_do_not_flatter_the_bound(form):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(M, 2 * M)).repeat(3, axis=0), rng.integers(2, size=M).repeat(3)
    model = CertifiedClassifier(MinNormClassifier())
    with warnings.catch_warnings(action="error"):
        assert model.fit(form(X), y).risk_bound() > 0.5
    assert model.set_params(independent=True).fit(form(X), y).risk_bound() < 0.3


def test_nor_do_copies_of_sequences_and_an_empty_one_is_refused():
    X, y = (3 * values for values in chains())
    model = CertifiedClassifier(SequenceClassifier(learner="perceptron", average=True, max_iter=2))
    bound = model.fit(X, y).risk_bound()
    assert bound > 2 * model.set_params(independent=True).fit(X, y).risk_bound()
    with pytest.raises(ValueError, match="Sequence 90 is empty"):
        model.fit([*X, X[0][:0]], [*y, []])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *[({"reserve": share}, "between 0 and 1") for share in (0, 1, -0.2, 20, np.nan, "0.2")],
        ({"reserve": 0.001}, "Too few examples"),
        ({"reserve": 0.99}, "Too few examples"),
        ({"rounds": -1}, "rounds"),
        ({"rounds": 1, "max_error": 0.1}, "max_error and rounds exclude"),
        ({"max_error": 2}, "max_error"),
        ({"delta": 0}, "delta"),
        ({"estimator": LinearRegression()}, "must be a classifier"),
        ({"estimator": SVC(kernel="precomputed")}, "precomputed"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        CertifiedClassifier(**{"estimator": SVC()} | options).fit(*noisy())


def test_what_was_not_asked_for_is_refused():
    X, y = noisy()
    model = CertifiedClassifier(SVC()).fit(X, y)
    with pytest.raises(ValueError, match="set max_error"):
        model.answers(X)
    with pytest.raises(ValueError, match="for sequences"):
        model.position_bound()
    with pytest.raises(ValueError, match="row 5 is missing"):
        model.fit(X, [*"ababa", None, *"ab" * 27])
    assert not hasattr(model, "estimator_")
