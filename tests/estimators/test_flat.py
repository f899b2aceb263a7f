"""The two flat estimators, as a user meets them."""

import math
import subprocess
import sys
import threading
import tracemalloc
import warnings

import cvxpy as cp
import jax
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import linmc
from linmc import LogisticClassifier, MinNormClassifier, NotSeparableError, PerceptronClassifier
from tests.problems import K, M, N, noisy, objective, separable

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

HARD = math.inf
exact_learners = pytest.mark.parametrize(
    "model",
    [MinNormClassifier(C=HARD), PerceptronClassifier(max_iter=10**4)],
    ids=["hard", "perceptron"],
)


def optimum(X, y, C, weight=1.0):
    """The least objective, by cvxpy."""
    X, true = np.c_[X, np.ones(len(X))], np.eye(y.max() + 1)[y]
    W = cp.Variable((X.shape[1], true.shape[1]))
    losses = cp.max(X @ W + 1 - true, axis=1) - cp.sum(cp.multiply(X @ W, true), axis=1)
    if C == HARD:
        return cp.Problem(cp.Minimize(cp.sum_squares(W) / 2), [losses <= 0]).solve("CLARABEL")
    total = cp.sum_squares(W) / 2 + C * cp.sum(cp.multiply(weight, losses))
    return cp.Problem(cp.Minimize(total)).solve("CLARABEL")


def test_hard_margin_attributes():
    X, y = separable()
    model = MinNormClassifier(C=HARD).fit(X, y)
    assert model.objective_ == pytest.approx(optimum(X, y, HARD), rel=1e-6)
    assert model.margin_ == pytest.approx((2 * model.objective_) ** -0.5)
    assert model.converged_ and model.score(X, y) == 1
    assert model.coef_.shape == (K, N) and model.intercept_.shape == (K,)
    assert len(model.support_) <= K * (N + 1) and (np.diff(model.support_) > 0).all()
    assert model.risk_bound(0.01) == linmc.risk_bound(len(model.support_), M, 0.01)
    assert not hasattr(model.set_params(C=1).fit(X, y), "margin_")


def test_soft_margin_reports_a_true_gap():
    X, y = noisy()
    model = MinNormClassifier(C=2).fit(X, y)
    assert model.objective_ == pytest.approx(objective(model, X, y, 2), rel=1e-10)
    assert -1e-6 <= model.objective_ - optimum(X, y, 2) <= model.duality_gap_ + 1e-6
    assert model.duality_gap_ <= 1e-3 * model.objective_
    assert set(np.flatnonzero(model.predict(X) != y)) <= set(model.support_)


@exact_learners
def test_the_kept_examples_give_the_same_model(model):
    X, y = separable()
    coef, kept = model.fit(X, y).coef_, model.support_
    np.testing.assert_allclose(model.fit(X[kept], y[kept]).coef_, coef, atol=1e-6)


def test_two_classes_have_one_row_and_the_objective_of_both():
    X, y = separable()
    model = MinNormClassifier(C=HARD).fit(X, y == 0)
    assert model.coef_.shape == (1, N) and model.classes_.tolist() == [False, True]
    scores = model.decision_function(X)
    np.testing.assert_allclose(scores, X @ model.coef_[0] + model.intercept_)
    assert np.abs(scores).min() == pytest.approx(1)
    assert model.objective_ == pytest.approx(optimum(X, (y == 0).astype(int), HARD), rel=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_equal_scores_predict_the_first_class(n_classes):
    X, y = noisy()
    model = MinNormClassifier(fit_intercept=False).fit(X, 7 - y % n_classes)
    assert model.predict(np.zeros((1, N))) == model.classes_[0]
    assert not model.intercept_.any()


def with_long_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def frozen(X):
    X = X.copy()
    X.flags.writeable = False
    return X


FORMS = [sparse.csr_matrix, sparse.csc_array, sparse.coo_matrix, with_long_indices, frozen]
FORMS += [pd.DataFrame, np.asfortranarray, np.float32, np.int8, np.ndarray.tolist]


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.__name__)
def test_every_form_of_the_rows_gives_the_same_model(form):
    X, y = noisy()
    X = X.round()
    dense, other = MinNormClassifier().fit(X, y), MinNormClassifier().fit(form(X), y)
    assert objective(other, X, y, 1) == pytest.approx(dense.objective_, rel=1e-3)
    np.testing.assert_allclose(dense.decision_function(form(X)), dense.decision_function(X))
    first, second = (PerceptronClassifier(max_iter=3) for _ in range(2))
    with pytest.warns(ConvergenceWarning):
        assert np.array_equal(first.fit(X, y).coef_, second.fit(form(X), y).coef_)


def test_a_memory_mapped_array_reaches_the_learner_and_is_predicted_in_pieces(
    tmp_path, monkeypatch
):
    X, y = noisy()
    np.save(tmp_path / "X.npy", X.astype(np.float32))
    mapped, seen = np.load(tmp_path / "X.npy", mmap_mode="r"), []
    solve = linmc._learners.soft_margin.fit_min_norm
    monkeypatch.setattr(
        "linmc._learners.soft_margin.fit_min_norm",
        lambda psi, X, y, **options: seen.append(X) or solve(psi, X, y, **options),
    )
    model = MinNormClassifier().fit(mapped, y)
    assert seen[0] is mapped
    assert model.objective_ == pytest.approx(optimum(X, y, 1), rel=1.1e-3)

    np.save(tmp_path / "many.npy", np.tile(mapped, (50_000, 1)))
    many = np.load(tmp_path / "many.npy", mmap_mode="r")
    tracemalloc.start()
    predicted = model.predict(many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * predicted.nbytes + many.nbytes / 4
    assert (predicted.reshape(-1, M) == model.predict(mapped)).all()


def test_an_interrupted_fit_leaves_no_thread_hashing_a_mapped_file(tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    X, y = noisy()
    np.save(tmp_path / "X.npy", X)
    hashed, before = [], set(threading.enumerate())
    monkeypatch.setattr("linmc._training.encoding.digest", hashed.append)
    monkeypatch.setattr("linmc._learners.soft_margin.fit_min_norm", interrupt)
    with pytest.raises(KeyboardInterrupt):
        MinNormClassifier().fit(np.load(tmp_path / "X.npy", mmap_mode="r"), y)
    assert set(threading.enumerate()) <= before and not hashed


def test_prediction_compiles_nothing(caplog):
    X, y = noisy()
    model = MinNormClassifier().fit(X, y)
    with jax.log_compiles():
        sizes = [len(model.predict(X[:size])) for size in (1, 7, 33)]
    assert sizes == [1, 7, 33] and not caplog.records


def test_a_dataframe_is_checked_by_its_column_names():
    X, y = noisy()
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = MinNormClassifier().fit(frame, pd.Series(y).astype("category"))
    assert model.feature_names_in_.tolist() == list("abcd")
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("dcba")])


@pytest.mark.parametrize(
    "names",
    [(0, 5, 22), (-1, 1, 2), ("é", "名詞", "grey soil"), ("NA", "", "$x$"), (2**40 + 1, 2**40, 0)],
)
def test_labels_come_back_as_they_were_given(names):
    X, y = separable()
    labels = [names[i] for i in y]
    assert MinNormClassifier(C=HARD).fit(X, labels).predict(X).tolist() == labels


@exact_learners
@pytest.mark.parametrize(("x", "y"), [((10, 11, 12, 13), (0, 0, 1, 1)), (range(-2, 3), range(5))])
def test_the_intercept_separates_points_on_a_line(model, x, y):
    X = np.c_[list(x)]
    assert model.fit(X, list(y)).predict(X).tolist() == list(y)


def test_without_an_intercept_they_are_not_separable():
    X, y = np.c_[10:14], np.array([0, 0, 1, 1])
    with pytest.raises(NotSeparableError) as caught:
        MinNormClassifier(C=HARD, fit_intercept=False).fit(X, y)
    assert sorted(y[caught.value.witness]) == [0, 1]
    with pytest.warns(ConvergenceWarning, match="may not be separable"):
        model = PerceptronClassifier(fit_intercept=False).fit(X, y)
    assert not model.converged_ and model.n_iter_ == 1000


def test_equal_rows_with_different_labels():
    X, y = separable()
    model = MinNormClassifier(C=HARD).fit(X, y)
    X[1], y[1] = X[0], (y[0] + 1) % K
    with pytest.raises(NotSeparableError) as caught:
        model.fit(X, y)
    assert 1 in caught.value.witness
    with pytest.raises(NotFittedError):
        model.predict(X)
    assert model.set_params(C=1).fit(X, y).converged_


@pytest.mark.parametrize("scale", [[1e6, 1e-3, 1, 1], [1e-8] * 4], ids=["mixed", "tiny"])
def test_features_of_extreme_sizes(scale, recwarn):
    X, y = separable()
    X = X * scale
    hard = MinNormClassifier(C=HARD, fit_intercept=False).fit(X, y)
    scores = np.sort(hard.decision_function(X))
    assert hard.score(X, y) == 1 and (scores[:, -1] - scores[:, -2]).min() == pytest.approx(1)
    soft = MinNormClassifier(max_iter=100).fit(X, y)
    assert soft.converged_ or "scaling" in str(recwarn.pop(ConvergenceWarning).message)


def test_sample_weights_are_repeats_of_rows():
    X, y = noisy()
    counts = np.resize([0, 1, 2, 1], M)
    weighted = MinNormClassifier(tol=1e-7).fit(X, y, sample_weight=counts)
    repeated = MinNormClassifier(tol=1e-7).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert weighted.objective_ == pytest.approx(repeated.objective_, rel=1e-6)
    np.testing.assert_allclose(weighted.coef_, repeated.coef_, atol=5e-3)


def test_class_weights_multiply_sample_weights():
    X, y = noisy()
    weight = np.linspace(0.5, 2, M)
    model = MinNormClassifier(class_weight={"b": 3}).fit(X, np.array([*"abc"])[y], weight)
    assert model.objective_ == pytest.approx(optimum(X, y, 1, weight * np.r_[1, 3, 1][y]), rel=1e-3)
    assert model.set_params(tol=1e-9).fit(X, np.array([*"abc"])[y], weight).risk_bound() == (
        linmc.risk_bound(len(model.support_) + 1, M)
    )
    y = np.where(np.arange(M) < 30, 0, y)
    model = MinNormClassifier(class_weight="balanced").fit(X, y)
    assert model.objective_ == pytest.approx(
        optimum(X, y, 1, (M / K / np.bincount(y))[y]), rel=1e-3
    )


@pytest.mark.parametrize(
    ("model", "fitting", "reason"),
    [
        (PerceptronClassifier(average=True), {}, "averaged"),
        (PerceptronClassifier(max_iter=1), {}, "did not converge"),
        (MinNormClassifier(max_iter=1, tol=1e-12), {}, "did not converge"),
        (MinNormClassifier(class_weight="balanced"), {}, "balancing"),
        (MinNormClassifier(class_weight={0: 0}), {}, "weight of zero"),
        (MinNormClassifier(C=HARD), {"sample_weight": np.arange(M)}, "weight of zero"),
    ],
)
def test_a_void_bound_gives_its_reason(model, fitting, reason):
    warnings.simplefilter("ignore", ConvergenceWarning)
    with pytest.raises(ValueError, match=f"void: .*{reason}"):
        model.fit(*separable(), **fitting).risk_bound()


def test_a_gap_that_proves_nothing_gives_a_bound_of_1_and_a_warning():
    model = MinNormClassifier(tol=0.1).fit(*noisy())
    with pytest.warns(linmc.BoundWarning, match="duality gap.*smaller tol"):
        assert model.risk_bound() == 1
    assert model.set_params(tol=1e-6).fit(*noisy()).risk_bound() < 0.8


def test_a_label_that_no_kept_example_has_costs_one_more():
    # The first mistake moves weight from class 1 to class 0, and that already serves class 1.
    X, y = np.tile([[1.0], [-1.0]], (20, 1)), np.tile([0, 1], 20)
    model = PerceptronClassifier(fit_intercept=False).fit(X, y)
    assert model.support_.tolist() == [0]
    assert model.risk_bound() == linmc.risk_bound(2, 40)


def test_a_soft_fit_that_stops_early_says_so():
    with pytest.warns(ConvergenceWarning, match="duality gap .* scaling .* max_iter") as caught:
        model = MinNormClassifier(max_iter=1, tol=1e-12).fit(*noisy())
    assert not model.converged_ and caught[0].filename == __file__


def test_a_warm_start_is_quicker_and_never_changes_the_optimum():
    X, y = noisy()
    model = MinNormClassifier(warm_start=True, tol=1e-5)
    cold = model.fit(X, y).n_iter_
    assert model.fit(X, y).n_iter_ < cold
    others = (1, noisy(seed=1)), (1, (X, (y + 1) % K)), (HARD, separable()), (1, separable())
    for C, data in (10, (X, y)), *others, (HARD, separable()):
        model.set_params(C=C).fit(*data)
        assert model.objective_ == pytest.approx(optimum(*data, C), rel=2e-5)


def test_shuffling_is_one_seeded_permutation():
    X, y = separable()
    model = PerceptronClassifier(shuffle=True, random_state=3).fit(X, y)
    order = np.random.RandomState(3).permutation(M)
    plain = PerceptronClassifier().fit(X[order], y[order])
    assert np.array_equal(model.coef_, plain.coef_)
    assert np.array_equal(model.support_, np.sort(order[plain.support_]))


def test_the_choice_of_C_is_by_held_out_error_and_is_paid_for():
    X, y = separable()
    X, y = X + 3, y  # the intercept is now dear, and a small C cannot afford it
    model = MinNormClassifier(C=[100, 1e-4, 1e-3], tol=1e-9).fit(X, y)
    assert model.C_ == 100
    assert model.objective_ == pytest.approx(optimum(X, y, 100), rel=1e-3)
    assert model.risk_bound(0.06) == pytest.approx(
        linmc.risk_bound(len(model.support_) + 1, M, 0.02)
    )


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_the_search_for_C_follows_the_scale_of_the_data_and_pays_for_the_lattice(scale):
    X, y = noisy()
    plain = MinNormClassifier(C="auto", fit_intercept=False).fit(X, y)
    model = MinNormClassifier(C="auto", fit_intercept=False).fit(scale * X, y)
    errors = model.record.run.cross_validation
    assert pytest.approx(plain.C_ / scale**2) == model.C_ and len(errors) < 15
    assert errors[model.C_] == min(errors.values()) <= min(errors[min(errors)], errors[max(errors)])
    kept = model.set_params(tol=1e-9).fit(scale * X, y).support_
    assert model.risk_bound(0.49) == pytest.approx(linmc.risk_bound(len(kept) + 1, M, 0.01))


def test_it_goes_on_where_large_features_make_the_intercept_dear():
    X = np.linspace(100, 110, M)[:, None]
    assert MinNormClassifier(C="auto").fit(X, X[:, 0] > 107).score(X, X[:, 0] > 107) > 0.95


def test_the_size_of_the_weights_does_not_end_the_search():
    X, y = noisy()
    plain = MinNormClassifier(C="auto").fit(X, y)
    light = MinNormClassifier(C="auto").fit(X, y, sample_weight=np.full(M, 1e-3))
    assert pytest.approx(1000 * plain.C_) == light.C_


def unbalanced():
    """86%, 9% and 4%, overlapping so far that the commonest class is the best guess everywhere."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0, 1, 2], [430, 48, 22]))
    return rng.normal(size=(500, N)) + 0.7 * np.eye(K, N)[y], y


def test_a_class_that_is_never_predicted_is_named_with_the_remedy():
    X, y = unbalanced()
    with pytest.warns(UserWarning, match=r"never predicts '1', '2'.*class_weight='balanced'"):
        MinNormClassifier().fit(X, y)
    with warnings.catch_warnings(action="error"):
        model = MinNormClassifier(C="auto", class_weight="balanced").fit(X, y)
    assert set(model.predict(X)) == {0, 1, 2}
    assert 0.3 < min(model.record.run.cross_validation.values()) < 2 / 3  # by class, not by row


def test_a_best_value_at_the_end_of_a_grid_is_reported():
    X, y = noisy()
    with pytest.warns(UserWarning, match=r"greatest of those tried.*C='auto'"):
        MinNormClassifier(C=[1e-4, 1]).fit(X + 3, y)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("width", [N, 100])
def test_exact_copies_count_once_in_the_bound(form, width):
    X, y = np.pad(separable()[0], ((0, 0), (0, width - N))), separable()[1]
    with warnings.catch_warnings(action="error"):
        model = PerceptronClassifier().fit(form(np.tile(X, (2, 1))), np.tile(y, 2))
    assert model.risk_bound() == linmc.risk_bound(len(model.support_), M)


def test_the_averaged_perceptron_stops_at_max_iter_without_alarm():
    assert not PerceptronClassifier(average=True, max_iter=3).fit(*noisy()).converged_


@pytest.mark.parametrize("missing", [np.nan, None, pd.NA])
@pytest.mark.parametrize("form", [list, pd.Series])
def test_a_missing_label_is_located(missing, form):
    with pytest.raises(ValueError, match="label of row 2 is missing"):
        MinNormClassifier().fit(np.eye(3), form(["a", "b", missing]))


@pytest.mark.parametrize(
    ("dtype", "names"), [("boolean", [False, True]), ("Int64", [2**60, 2**60 + 1])]
)
def test_the_labels_of_pandas_own_types_are_kept(dtype, names):
    X, y = separable()
    labels = pd.Series([names[int(i > 0)] for i in y], dtype=dtype)
    model = MinNormClassifier().fit(X, labels)
    assert model.classes_.tolist() == names and model.classes_.dtype == np.array(names).dtype
    assert (
        model.score(X, labels)
        + model.score(X, labels.map(dict(zip(names, names[::-1], strict=True))).astype(dtype))
        == 1
    )


@pytest.mark.parametrize("backend", ["jax", "numba"])
@pytest.mark.parametrize("kind", [MinNormClassifier, PerceptronClassifier])
def test_the_engine_that_is_asked_for_runs(kind, backend):
    assert kind(backend=backend).fit(*separable()).backend_ == backend


def test_verbose_writes_to_standard_error(capsys):
    MinNormClassifier().fit(*noisy())
    assert capsys.readouterr() == ("", "")
    model = PerceptronClassifier(verbose=True).fit(*separable())
    out, err = capsys.readouterr()
    assert out == "" and "pass 1: " in err and f"converged at pass {model.n_iter_}" in err


def test_the_weights_cannot_drift_from_their_certificate():
    model = MinNormClassifier().fit(*noisy())
    with pytest.raises(ValueError, match="read-only"):
        model.coef_[0, 0] = 1
    with pytest.raises(AttributeError):
        model.intercept_ = np.zeros(K)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_value_that_is_not_finite_is_located(form, value):
    X, y = noisy()
    model = MinNormClassifier().fit(X, y)
    X[17, 2] = value
    with pytest.raises(ValueError, match=r"Row 17 .* NaN, infinity"):
        model.predict(form(X))
    with pytest.raises(ValueError, match=r"(NaN|infinity) in row 17, column 2"):
        model.fit(form(X), y)


@pytest.mark.parametrize(
    ("rows", "y", "weight", "cause"),
    [
        (M, [4] * M, None, "only one class, 4"),
        (M, np.linspace(0, 1, M), None, "continuous"),
        (M, [0, 1], None, "inconsistent numbers of samples"),
        (0, [], None, "0 sample"),
        (2, [0, 1], [1, -1], "negative in row 1"),
        (2, [0, 1], [1, np.nan], "NaN"),
        (2, [0, 1], [0, 0], "weight of zero"),
        (2, [0, 1], [1], "shape"),
    ],
)
def test_bad_data_are_named(rows, y, weight, cause):
    with pytest.raises(ValueError, match=cause):
        MinNormClassifier().fit(noisy()[0][:rows], y, weight)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("C", C) for C in (0, -1, math.nan, "1", [], [1, HARD], None)],
        *[("tol", tol) for tol in (0, 1, math.nan)],
        *[("max_iter", n) for n in (0, 1.5, True)],
        *[("class_weight", weight) for weight in ("even", {0: -1}, [1, 2, 3])],
        ("fit_intercept", "no"),
        ("n_devices", 0),
        ("backend", "torch"),
        ("agnostic", "yes"),
    ],
)
def test_bad_options_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        MinNormClassifier(**{name: value}).fit(*noisy())


def test_weights_that_cannot_fit_are_refused_with_the_numbers(monkeypatch):
    with pytest.raises(ValueError, match="3 classes and 1,000,000,000 features make 3,000,000,003"):
        MinNormClassifier().fit(sparse.eye(M, 10**9, format="csr"), noisy()[1])
    monkeypatch.setattr("linmc._training.pipeline.memory", lambda: 2**20)
    with pytest.raises(ValueError, match=r"3,000,003 weights.* about 3..\.. MiB .* has 1.0 MiB"):
        PerceptronClassifier().fit(sparse.eye(M, 10**6, format="csr"), noisy()[1])


def test_class_weights_may_name_labels_that_are_digits_as_text():
    X, y = noisy()
    named = MinNormClassifier(class_weight={"1": 5, "2": 1}).fit(X, np.where(y, "2", "1"))
    weighted = MinNormClassifier().fit(X, y > 0, np.where(y, 1, 5))
    assert np.array_equal(named.coef_, weighted.coef_)


@pytest.mark.parametrize("kind", [MinNormClassifier, PerceptronClassifier, LogisticClassifier])
@pytest.mark.parametrize(
    "X",
    [
        ["lost card", "send money"],
        pd.Series(["lost card", "send money"]),
        pd.DataFrame({"size": [1, 2], "colour": ["red", "blue"]}),
        pd.DataFrame({"colour": pd.Categorical(["red", "blue"])}),
    ],
    ids=["list", "series", "table", "category"],
)
def test_words_are_sent_to_linmc_train(kind, X):
    with pytest.raises(ValueError, match=r"linmc\.train") as caught:
        kind().fit(X, ["a", "b"])
    assert "Reshape" not in str(caught.value)


OUTLIVES = """
import sys, threading
import numpy as np
import linmc

X = np.random.default_rng(0).normal(size=(20_000, 100))
model = linmc.LogisticClassifier(max_iter=50)

def fit():
    threading.main_thread().join()
    print(model.fit(X, X[:, :4].argmax(axis=1)).score(X, X[:, :4].argmax(axis=1)))

if sys.argv[1] == "again":
    model.fit(X, X[:, 0] > 0)
threading.Thread(target=fit).start()
"""


@pytest.mark.parametrize("fit", ["first", "again"])
def test_a_fit_in_a_thread_that_outlives_the_main_one(fit):
    command = [sys.executable, "-Wignore", "-c", OUTLIVES, fit]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.stderr == "" and float(done.stdout) > 0.95
