"""`linmc verify` accepts honest models, and nothing that was changed."""

import gzip
import math

import numpy as np
import pytest

import linmc
from linmc._learners import perceptron
from linmc._solvers import assess
from linmc.maps import Multivector
from tests.cli.running import SENTENCES, report, run, write_conll, write_csv, write_svmlight
from tests.forging import alter, forge
from tests.problems import K, M, N, noisy, separable

each_learner = pytest.mark.parametrize(
    "options",
    [["--hard"], ["--tol", "1e-6"], ["--learner", "perceptron", "--shuffle", "1"]],
    ids=str,
)


def failure(data, model):
    """The name of the check that fails."""
    result = report("verify", data, "--model", model, status=1)
    assert result["verified"] is False and result["risk_bound"] is None
    return result["checks"][-1]["name"]


@each_learner
def test_an_honest_model_is_verified(tmp_path, clean, model, options):
    trained = report("train", clean, "--model", model, *options)
    packed = tmp_path / "copy.csv.gz"
    packed.write_bytes(gzip.compress(clean.read_bytes()))
    result = report("verify", packed, "--model", model)
    assert result["verified"] is True and result["risk_bound"] == trained["risk_bound"]
    assert "Verified.\nProved: at most" in run("verify", clean, "--model", model).stdout


@each_learner
def test_so_is_one_of_sequences(tmp_path, model, options):
    data = write_conll(tmp_path / "tags.conll", *SENTENCES)
    run("train", data, "--model", model, *options)
    assert report("verify", data, "--model", model)["verified"]
    assert failure(write_conll(data, *SENTENCES[::-1]), model) == "data"


@pytest.mark.parametrize("C", [0.5, math.inf])
def test_so_is_one_with_weights(clean, model, C):
    estimator = linmc.MinNormClassifier(C=C, class_weight={1: 3})
    estimator.fit(*separable(), sample_weight=np.arange(M) % 4).save(model)
    result = report("verify", clean, "--model", model)
    assert result["verified"] and result["risk_bound"] is None


@pytest.mark.parametrize("backend", ["jax", "numba"])
def test_the_audit_replays_on_the_engine_that_trained(clean, model, backend, monkeypatch):
    options = "--learner", "perceptron", "--backend", backend
    assert report("train", clean, "--model", model, *options)["backend"] == backend
    used, fit = [], perceptron.fit_perceptron
    monkeypatch.setattr(
        perceptron, "fit_perceptron", lambda *a, **k: used.append(k["job"].backend) or fit(*a, **k)
    )
    forge(model, lambda _, tensors: tensors.update(weights=tensors["weights"] * (1 + 1e-14)))
    assert report("verify", clean, "--model", model)["verified"]
    monkeypatch.setattr("linmc._learners.learner.has_numba", lambda: False)
    assert report("verify", clean, "--model", model)["verified"] and used == [backend, "jax"]


@pytest.mark.parametrize("sequences", [False, True])
def test_a_logistic_model_is_audited_by_its_gradient(tmp_path, rough, model, sequences):
    data = write_conll(tmp_path / "tags.conll", *SENTENCES) if sequences else rough
    trained = report("train", data, "--model", model, "--learner", "logistic")
    assert trained["duality_gap"] <= 1e-4 * trained["objective"] and trained["kept"] is None
    result = report("verify", data, "--model", model)
    assert result["verified"] and result["risk_bound"] is None

    def shift(description, tensors):
        """The same for every class: no probability changes, but the norm does."""
        weights, k = tensors["weights"], trained["classes"]
        before = weights @ weights / 2
        weights[: k * (trained["features"] + 1)] += 0.1
        description["objective"] += float(weights @ weights / 2 - before)

    forge(model, shift)
    assert failure(data, model) == "weights"


def test_a_bound_of_100_percent_is_said_to_say_nothing(tmp_path, model):
    data = write_csv(tmp_path / "four.csv", np.eye(N), [0, 1, 0, 1])
    run("train", data, "--model", model, "--hard")
    text = run("verify", data, "--model", model).stdout
    assert "follow from these data" in text and "100%, which says nothing" in text


def test_so_is_a_perceptron_on_data_full_of_near_ties(tmp_path, model):
    for seed in range(5):
        X, y = separable(seed)
        data = write_csv(tmp_path / "tenths.csv", X.round(1), y)
        assert report("train", data, "--model", model, "--learner", "perceptron")["converged"]
        assert report("verify", data, "--model", model)["verified"]


@each_learner
def test_the_last_bit_of_a_weight_matters(clean, model, options):
    def change(_, tensors):
        tensors["weights"][3] = np.nextafter(tensors["weights"][3], math.inf)

    run("train", clean, "--model", model, *options)
    alter(model, change)
    assert failure(clean, model) == "model"
    assert "Not verified" in run("verify", clean, "--model", model, status=1).stdout


def restate_objective(description, weights):
    options = description["options"]
    if options["learner"] == "min-norm":
        losses = assess(Multivector(N, K, intercept=True), weights, *separable())[1]
        description["objective"] = float(
            weights @ weights / 2 + (options["C"][0] or 0) * sum(losses)
        )


@each_learner
@pytest.mark.parametrize(
    "change", [lambda w: w * 1.2, lambda w: w + 0.1], ids=["scaled", "same for every class"]
)
def test_forged_weights_fail_even_if_they_predict_the_same(clean, model, options, change):
    def forgery(description, tensors):
        tensors["weights"] = change(tensors["weights"])
        restate_objective(description, tensors["weights"])

    run("train", clean, "--model", model, *options)
    forge(model, forgery)
    assert linmc.load(model).score(*separable()) > 0.9
    assert failure(clean, model) == "weights"


@each_learner
def test_a_better_bound_cannot_be_claimed_by_keeping_less(clean, model, options):
    def forgery(description, tensors):
        tensors["kept"] = tensors["kept"][::2]
        description["certificate"]["n_kept"] = len(tensors["kept"])

    run("train", clean, "--model", model, *options)
    forge(model, forgery)
    assert failure(clean, model) == "weights"


@each_learner
def test_nor_by_training_on_a_few_rows_alone(tmp_path, clean, model, options):
    X, y = separable()
    run("train", clean, "--model", model, *options)
    honest = linmc.load(model).record.provenance
    few = write_csv(tmp_path / "few.csv", X[:10], y[:10])
    run("train", few, "--model", model, *options[:2])

    def forgery(description, tensors):
        description["shares"], description["certificate"]["n_distinct"] = honest.shares, M
        restate_objective(description, tensors["weights"])

    forge(model, forgery)
    assert failure(clean, model) in ("examples", "weights")


@pytest.mark.parametrize(
    ("change", "check"),
    [
        (lambda d: d["certificate"].update(n_kept=1), "certificate"),
        (lambda d: d["certificate"].update(n_choices=1), "certificate"),
        (lambda d: d["certificate"].update(n_distinct=2 * M), "certificate"),
        (lambda d: d.update(objective=d["objective"] * (1 - 1e-6)), "objective"),
        (lambda d: d.update(gap=-1.0), "objective"),
    ],
)
def test_false_claims_fail(rough, model, change, check):
    run("train", rough, "--model", model, "-C", "0.1,1", "--tol", 1e-6)
    forge(model, lambda description, _: change(description))
    assert failure(rough, model) == check


def test_any_change_to_the_examples_fails(tmp_path, model):
    X, y = noisy()
    data = write_svmlight(tmp_path / "rows.svm", X, y)
    run("train", data, "--model", model)
    row = np.setdiff1d(range(M), linmc.load(model).support_)[0]
    nudged, relabelled = X.copy(), y.copy()
    nudged[row, 0], relabelled[row] = np.nextafter(X[row, 0], 9), (y[row] + 1) % K
    for changed in (
        (nudged, y),
        (X, relabelled),
        (X, np.where(y == 2, 7, y)),
        (X[1:], y[1:]),
        (X[::-1], y[::-1]),
        (X, y, (1, 2, 3, 5)),
        (np.c_[X, np.arange(M) == row], y, (1, 2, 3, 4, 5)),
    ):
        assert failure(write_svmlight(data, *changed), model) == "data"


@pytest.mark.parametrize(
    ("options", "reason"), [("--average", "cannot be audited"), ("--max-iter=1", "not converge")]
)
def test_a_model_without_a_certificate_fails(clean, model, options, reason):
    run("train", clean, "--model", model, "--learner", "perceptron", options)
    assert reason in report("verify", clean, "--model", model, status=1)["reason"]
