"""The guarantees on the command line."""

import shlex

import numpy as np
import pytest
from matplotlib.image import imread

import linmc
from benchmarks.guarantees import blobs
from tests.cli.running import refusal, report, run, write_csv

NAMES = np.array(["?", "plain", "a=b"])


@pytest.fixture
def files(tmp_path):
    X, y = blobs(np.random.default_rng(0), 4000)
    parts = ("train.csv", slice(3000)), ("test.csv", slice(3000, None))
    return [write_csv(tmp_path / name, X[rows], NAMES[y[rows]]) for name, rows in parts]


@pytest.mark.parametrize(
    ("option", "sentence"),
    [
        ("--max-error 0.15", "at most 15% of its answers are wrong"),
        ("--min-recall a=b=0.85", "at least 85% of the rows of class 'a=b' get that label"),
        ("--min-precision a=b=0.7", "at least 70% of the rows that it labels 'a=b'"),
        ("--max-miss 0.1", "at most 10% of its sets"),
    ],
)
def test_a_promise_is_stated_kept_drawn_and_verified(files, model, tmp_path, option, sentence):
    train, test = files
    first, second = run("train", train, "-m", model, *option.split()).stdout.splitlines()[:2]
    assert sentence in first and "95% confidence" in first and second.startswith("The price")
    assert sentence in run("verify", train, "-m", model).stdout
    assert sentence in run("evaluate", test, "-m", model, "--plot", tmp_path / "p.png").stdout
    assert imread(tmp_path / "p.png").std() > 0.05
    labels = linmc.load(model).predict(test).tolist()
    assert report("predict", test, "-m", model)["labels"] == labels
    for row in range(0, 40, 8):
        explained = report("explain", test, "-m", model, "--row", row)
        assert labels[row] in (explained["label"], None)
        assert sum(c["contribution"] for c in explained["contributions"]) == pytest.approx(
            explained["lead"]
        )


def test_a_class_that_is_spelt_like_dont_know_is_escaped(files, model):
    train, test = files
    run("train", train, "-m", model, "--max-error", 0.15)
    spelt = {None: "?", "?": "\\?"}
    expected = [spelt.get(label, label) for label in linmc.load(model).predict(test)]
    assert (
        run("predict", test, "-m", model).stdout.splitlines() == expected
        and len(set(expected)) == 4
    )
    assert "needs a model that was trained with --max-miss" in refusal(
        "predict", test, "-m", model, "--sets"
    )


def test_sets_are_printed_between_tabs(files, model):
    train, test = files
    run("train", train, "-m", model, "--max-miss", 0.05)
    sets = linmc.load(model).predict_sets(test)
    assert run("predict", test, "-m", model, "--sets").stdout.splitlines() == [
        *map("\t".join, sets)
    ]
    assert report("predict", test, "-m", model, "--sets")["sets"] == sets


def test_what_cannot_be_proved_gives_status_1_and_a_command_that_works(files, model):
    arguments = "train", files[0], "-m", model, "--min-recall", "a=b=0.999"
    message = run(*arguments, status=1).stderr
    assert report(*arguments, status=1)["guarantee"] is None and not model.exists()
    advice = message[message.index("linmc train") :]
    assert report(*shlex.split(advice)[1:])["guarantee"]["level"] > 0.9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--min-recall 0.9", "as in fraud=0.9"),
        ("--min-recall plain=high", "as in fraud=0.9"),
        ("--min-precision other=0.9", "--min-precision names the class 'other'"),
        ("--max-miss 0.1 --reserve 0", "need a reserve"),
        ("--max-miss 0.1 --max-error 0.1", "--max-error and --max-miss exclude"),
    ],
)
def test_bad_usage_is_named(files, model, options, cause):
    assert cause in refusal("train", files[0], "-m", model, *options.split())


def test_with_balanced_classes_the_report_leads_with_recall(files, model):
    first = run("train", files[0], "-m", model, "--class-weight", "balanced").stdout.splitlines()[0]
    loaded, data = linmc.load(model), linmc.datasets.read(files[0])
    true, best = data.y[loaded.reserved_], loaded.predict(data)[loaded.reserved_]
    assert all(f"{np.mean(best[true == name] == name):.2%} of '{name}'" in first for name in NAMES)
