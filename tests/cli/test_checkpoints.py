"""Stopping `linmc train`, and going on."""

import os
import signal
import time

import numpy as np
import pytest

import linmc
from linmc._training.checkpoint import Checkpoint
from tests.cli.running import finish, refusal, report, run, start


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "run.checkpoint"


def signal_at(monkeypatch, n_passes, number):
    """Have this process receive a signal at the end of that many passes."""
    passes = iter(range(n_passes - 1, -(10**9), -1))

    def is_due(_):
        if next(passes) == 0:
            signal.raise_signal(number)
        return False

    monkeypatch.setattr(Checkpoint, "is_due", is_due)


@pytest.mark.parametrize(
    ("options", "n_passes", "number"),
    [
        ("--learner perceptron --average", 1, signal.SIGINT),
        ("--hard", 1, signal.SIGTERM),
        ("--tol 1e-7", 2, signal.SIGINT),
        ("--tol 1e-7 -C 0.001,1", 12, signal.SIGTERM),
        ("--tol 1e-7 -C auto", 12, signal.SIGTERM),
        ("--learner logistic --tol 1e-9", 2, signal.SIGTERM),
        ("--agnostic --tol 1e-7", 2, signal.SIGTERM),
    ],
)
def test_a_signal_saves_and_the_same_command_goes_on(
    clean, model, saved, monkeypatch, options, n_passes, number
):
    arguments = "train", clean, "--model", model, *options.split()
    expected, weights = report(*arguments), linmc.load(model).coef_
    model.unlink()
    handler = signal.getsignal(number)
    signal_at(monkeypatch, n_passes, number)
    assert (
        "Run the same command" in run(*arguments, "--checkpoint", saved, status=128 + number).stderr
    )
    assert saved.exists() and not model.exists() and signal.getsignal(number) is handler
    for _ in "from the middle", "from the end":
        result = report(*arguments, "--checkpoint", saved)
        assert result["converged"] and result["C"] == expected["C"]
        np.testing.assert_allclose(
            linmc.load(model).coef_, weights, atol=3e-3 * ("tol" in options) + 1e-7
        )


def test_a_run_out_of_passes_can_be_given_more(rough, model, saved):
    arguments = "train", rough, "--model", model, "--learner", "perceptron", "--max-iter"
    run(*arguments, 7)
    weights = linmc.load(model).coef_
    run(*arguments, 3, "--checkpoint", saved)
    for _ in range(2):
        assert "Going on from" in run(*arguments, 7, "--checkpoint", saved).stderr
        assert np.array_equal(linmc.load(model).coef_, weights) and linmc.load(model).n_iter_ == 7


def test_a_checkpoint_of_something_else_is_refused_and_left_alone(clean, rough, model, saved):
    options = "--model", model, "--checkpoint", saved
    run("train", rough, *options)
    before = saved.read_bytes()
    assert "from other data" in refusal("train", clean, *options)
    assert "other options (C, fit_intercept)" in refusal(
        "train", rough, *options, "-C2", "--no-intercept"
    )
    assert saved.read_bytes() == before
    saved.write_bytes(before[:-1])
    assert "truncated checkpoint" in refusal("train", rough, *options)
    saved.write_bytes(model.read_bytes())
    assert "is a linmc model, not a linmc checkpoint" in refusal("train", rough, *options)


def test_a_killed_run_goes_on_to_the_same_weights(rough, model, saved, cache):
    arguments = "train", rough, "--model", model, "--learner", "perceptron", "--average"
    for delay in np.random.default_rng(0).uniform(0, 0.05, 2):
        before = saved.exists() and saved.read_bytes()
        endless = "--max-iter", 10**9, "--checkpoint", saved, "--checkpoint-every", 0
        process = start(*arguments, *endless, cache=cache)
        while process.poll() is None and (saved.exists() and saved.read_bytes()) == before:
            time.sleep(0.01)
        time.sleep(delay)
        os.kill(process.pid, signal.SIGKILL)
        finish(process, -signal.SIGKILL)
    assert not model.exists()
    passes = report(*arguments, "--max-iter", 1, "--checkpoint", saved)["passes"] + 5
    run(*arguments, "--max-iter", passes, "--checkpoint", saved)
    resumed = linmc.load(model).coef_
    run(*arguments, "--max-iter", passes)
    assert passes > 6 and np.array_equal(linmc.load(model).coef_, resumed)
