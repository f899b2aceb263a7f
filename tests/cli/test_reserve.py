"""`linmc train --reserve` and `--agnostic`, and their audit."""

import shutil

import numpy as np
import pytest

import linmc
from linmc import CertifiedClassifier, MinNormClassifier
from tests.cli.running import SENTENCES, refusal, report, run, write_conll, write_csv
from tests.cli.test_verify import failure
from tests.forging import contents, forge
from tests.problems import K, M, noisy

ROUNDS, ANSWERS = "--reserve 0.5 --rounds 2", "--reserve 0.5 --max-error 0.6"


def reserved(model):
    return contents(model)[1]["reserved"]


@pytest.mark.parametrize(
    "options",
    [
        ROUNDS,
        ANSWERS,
        "--reserve 0.5 --seed 7 --learner perceptron --average --max-iter 3",
        "--reserve 0.5 --rounds 1 --scale --class-weight balanced -C 0.1,1",
        "--reserve 0.5 --agnostic",
        "--reserve 0.5 --rounds 1 --learner logistic -C auto",
        "--agnostic --class-weight balanced -C 0.1,1",
    ],
)
def test_an_honest_model_is_verified(rough, model, options):
    trained = report("train", rough, "--model", model, *options.split())
    result = report("verify", rough, "--model", model)
    assert trained["examples"] == result["examples"] == M
    for key in "risk_bound", "bound_method", "reserved", "coverage":
        assert result[key] == trained[key]
    assert trained["risk_bound"] == linmc.load(model).risk_bound()


@pytest.mark.parametrize(
    ("options", "arguments", "method"),
    [(ROUNDS, {"rounds": 2}, "pick-to-learn"), (ANSWERS, {"max_error": 0.6}, "hold-out")],
)
def test_the_command_and_the_estimator_agree(rough, model, options, arguments, method):
    result = report("train", rough, "--model", model, "--seed", 2, *options.split())
    ours = CertifiedClassifier(MinNormClassifier(), reserve=0.5, random_state=2, **arguments)
    ours.fit(*noisy())
    assert (result["bound_method"], result["reserved"]) == (method, 30)
    assert result["risk_bound"] == ours.risk_bound() and result["picked"] == len(ours.picked_)
    assert result["coverage"] == getattr(ours, "coverage_", None)
    np.testing.assert_allclose(linmc.load(model).estimator_.coef_, ours.estimator_.coef_)
    ours.save(model)
    assert report("verify", rough, "--model", model)["verified"]
    assert "trained on these data" in run("evaluate", rough, "--model", model).stderr


def test_nothing_that_is_fitted_sees_the_reserve(tmp_path, model):
    def train(X, colours, y):
        rows = np.c_[X[:, :3].astype(object), colours]
        options = ["--reserve", "0.5", "-C", "0.01,1", "--class-weight", "balanced"]
        result = run("train", write_csv(tmp_path / "t.csv", rows, y), "--model", model, *options)
        return linmc.load(model).estimator_, result.stderr

    (X, y), colours = noisy(), np.resize(["red", "blue"], M).astype(object)
    before, _ = train(X, colours, y)
    rows = reserved(model)
    X[rows], colours[rows], y[rows] = 50 * X[rows] + 9, "green", np.resize([0, -1], 30)
    after, warnings = train(X, colours, y)
    assert np.array_equal(after.coef_, before.coef_) and after.classes_.tolist() == [0, 1, 2]
    assert "Only the reserve has the class '-1'" in warnings
    assert report("verify", tmp_path / "t.csv", "--model", model)["risk_bound"] > 0.5


def unpick(description, tensors):
    tensors["picked_in"][tensors["picked_in"].argmax()] = 0


def reserve_with(**changes):
    return lambda description, _: description["reserve"].update(changes)


def counts_with(**changes):
    def forgery(description, _):
        for tally in description["reserve"]["measured"], *description["certificate"]["tallies"]:
            tally.update(changes)

    return forgery


def guarantee_with(**changes):
    return lambda description, _: description["guarantee"].update(changes)


def promise_more(description, _):
    for part in description["reserve"]["plan"], description["guarantee"]:
        part["promise"]["level"] = 0.01


def plan_with(**changes):
    return lambda description, _: description["reserve"]["plan"].update(changes)


@pytest.mark.parametrize(
    ("options", "forgeries"),
    [
        (
            ANSWERS,
            [
                counts_with(n_errors=0),
                counts_with(wrong_share=0.0),
                guarantee_with(price=1 / 30),
                guarantee_with(threshold=0.001),
                reserve_with(digest="0"),
                promise_more,
                plan_with(seed=1),
                plan_with(share=0.4),
            ],
        ),
        (ROUNDS, [unpick, counts_with(n_errors=0)]),
        (
            "--agnostic",
            [
                lambda d, _: d["certificate"].update(n_errors=d["certificate"]["n_errors"] - 1),
                lambda d, _: d["certificate"].update(n_kept=2),
                lambda _, t: t.update(kept=t["kept"][1:]),
                lambda _, t: t.update(weights=1.01 * t["weights"]),
            ],
        ),
    ],
)
def test_a_forged_count_fails_despite_a_fresh_checksum(tmp_path, rough, model, options, forgeries):
    run("train", rough, "--model", tmp_path / "honest", *options.split())
    for forgery in forgeries:
        forge(shutil.copy(tmp_path / "honest", model), forgery)
        assert failure(rough, model) != "model"


def test_so_does_a_change_to_a_reserved_row(rough, model):
    run("train", rough, "--model", model, "--reserve", 0.5)
    X, y = noisy()
    X[reserved(model)[0], 0] += 1e-9
    assert failure(write_csv(rough, X, y), model) == "data"


def test_weights_that_saw_the_reserve_fail_even_under_a_loose_tolerance(rough, model):
    """In 60 dimensions each row can be learnt by heart, and the forger restates every count."""
    X, y = np.eye(M), noisy()[1]
    np.savez(data := rough.with_suffix(".npz"), X=X, y=y)
    run("train", data, "--model", model, "--reserve", 0.5, "--no-intercept", "-C", 10)
    rows, honest = reserved(model), linmc.load(model).estimator_

    def forgery(description, tensors):
        weights = tensors["weights"].reshape(K, M)
        weights[y[rows], rows] += 1e-4
        description["objective"] = honest.objective_ + 30 * 1e-8 / 2
        description["gap"] += 30 * 1e-8 / 2
        counts_with(n_errors=0, wrong_share=0.0)(description, tensors)
        description["summary"]["by_class"] = [[n, n, n] for n in np.bincount(y[rows]).tolist()]

    forge(model, forgery)
    assert linmc.load(model).risk_bound() < 0.1
    assert failure(data, model) == "replay"


def test_picks_that_the_rounds_did_not_make_fail(rough, model):
    """The last fit and its counts are honest, but it took two rounds, and claims one."""
    run("train", rough, "--model", model, "--reserve", 0.5, "--rounds", 5)
    assert linmc.load(model).record.reserve.n_fits > 2

    def forgery(description, tensors):
        description["reserve"]["n_fits"] = 2
        tensors["picked_in"][tensors["picked_in"] > 0] = 1

    forge(model, forgery)
    assert failure(rough, model) == "rounds"


def test_a_run_that_was_resumed_is_verified(tmp_path, rough, model):
    arguments = "train", rough, "--model", model, "--reserve", 0.5, "--checkpoint", tmp_path / "c"
    assert report(*arguments, "--max-iter", 1)["risk_bound"] is not None
    assert report(*arguments)["converged"] and report("verify", rough, "--model", model)["verified"]


def test_sequences(tmp_path, model):
    data = write_conll(tmp_path / "tags.conll", *SENTENCES)
    arguments = "train", data, "--model", model, "--reserve", 0.3
    result = report(*arguments)
    assert 0 < result["position_bound"] == linmc.load(model).position_bound() < 1
    assert "sequence's tags" in run("verify", data, "--model", model).stdout
    assert "--max-error is for rows" in refusal(*arguments, "--max-error", 0.1)


def test_a_model_that_answers_nothing_says_so(rough, model):
    result = run("train", rough, "--model", model, "--reserve", 0.5, "--max-error", 0.01)
    assert "answers nothing" in result.stderr
    assert set(run("predict", rough, "--model", model).stdout.split()) == {"?"}
