"""Rounded and pruned models: their files, their bounds and their audit."""

import json
from dataclasses import replace

import numpy as np
import pytest

import linmc
from linmc._learners import Options, Weights
from linmc._training import pipeline
from tests.cli.running import refusal, report
from tests.forging import contents, forge
from tests.texts import texts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DATA, NEW = texts(500), texts(1000, seed=1)


def train(**options):
    return linmc.train(DATA, label="label", **options)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def test_rounding_leaves_eight_bits_of_the_exact_fit(path):
    train(C=1).save(path)
    model = linmc.load(path)
    exact = linmc.train(DATA.drop(model.reserved_), label="label", C=1, reserve=0)
    np.testing.assert_allclose(model.coef_, exact.coef_, rtol=2**-8, atol=1e-30)
    assert (np.frexp(model.coef_)[0] * 256 % 1 == 0).all()
    assert (np.frexp(exact.coef_)[0] * 256 % 1).any()
    assert path.stat().st_size < 3.5 * np.count_nonzero(model.coef_)
    assert linmc.verify(model, DATA)


def test_terms_that_cancel_keep_more_bits():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(150, 5000)) / 100, random.integers(2, size=150)
    X[:, 0], X[:, 1] = 300 + y, 290
    options = {"C": 1, "no_intercept": True, "learner": "logistic"}
    model = linmc.train(X, y, **options)
    exact = linmc.train(*(np.delete(a, model.reserved_, 0) for a in (X, y)), reserve=0, **options)
    scores = exact.decision_function(X)
    assert abs(model.decision_function(X) - scores).max() < 0.02 * scores.std()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": 1, "max_error": 0.2, "reserve": 0.4},
        {"C": 1, "min_recall": {"c0": 0.5}, "reserve": 0.4},
        {"C": 1, "max_miss": 0.2},
        {"C": 1, "rounds": 2},
        {"C": 1, "group": np.arange(500) // 2},
        {"C": 1, "learner": "logistic", "reserve": 0},
        {"learner": "perceptron", "average": True, "max_iter": 3},
    ],
    ids=lambda options: ",".join(options),
)
def test_the_file_fits_and_verifies(path, options):
    trained = train(max_size="12kB", **options)
    trained.save(path)
    model = linmc.load(path)
    assert 6000 < path.stat().st_size <= 12_000
    assert model.coef_.any(axis=0).all()  # no n-gram is idle
    assert np.array_equal(model.decision_function(NEW), trained.decision_function(NEW))
    assert model.score(NEW, NEW["label"]) > 0.6
    assert (found := linmc.verify(model, DATA)), found
    assert linmc.evaluate(model, DATA).holdout_bound is None


def test_the_bound_is_for_the_small_model_which_never_saw_the_reserve():
    model = train(C=1, max_size=7000)
    reserved = DATA.iloc[model.reserved_]
    assert model.report.reserve_error == np.mean(model.predict(reserved) != reserved["label"])
    other = DATA.copy()
    other.loc[model.reserved_, "text"] = NEW["text"][: len(reserved)].to_numpy()
    assert np.array_equal(linmc.train(other, label="label", C=1, max_size=7000).coef_, model.coef_)


def test_a_tagger_is_pruned(path):
    words = [text.split() for text in DATA["text"][:150]]
    tags = [[word[0] for word in sentence] for sentence in words]
    linmc.train(words, tags, C=1, max_size=18_000).save(path)
    assert path.stat().st_size <= 18_000 and linmc.verify(linmc.load(path), words, tags)


def test_a_resumed_run_verifies(tmp_path):
    options = {"C": 1, "checkpoint": tmp_path / "saved"}
    train(max_iter=2, **options)
    for size in None, 12_000:
        assert (found := linmc.verify(train(max_size=size, **options), DATA)), found


@pytest.mark.parametrize("size", [None, 12_000])
@pytest.mark.parametrize("how", ["scaled", "thinned", "planted"])
def test_other_weights_fail_though_all_counts_are_true(monkeypatch, size, how):
    def cheat(record, *others, shrink=pipeline.shrink):
        record = shrink(record, *others)
        w = record.solution.weights.dense.copy()
        if how == "scaled":
            w *= 2
        elif how == "thinned":
            w[np.argsort(-abs(w))[:150]] = 0
        else:
            w[np.flatnonzero(w == 0)[0]] = 8
        return replace(record, solution=replace(record.solution, weights=Weights.of(w)))

    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "shrink", cheat)
        forged = train(C=1, max_size=size)
    found = linmc.verify(forged, DATA)
    assert not found and found.checks[-1]["name"] == "weights"


def test_a_false_objective_fails(path):
    train(C=1).save(path)
    forge(path, lambda description, _: description.update(objective=description["objective"] / 2))
    assert not linmc.verify(linmc.load(path), DATA)


@pytest.mark.parametrize("name", ["vocabularies", "weight_values", "weight_steps"])
def test_a_damaged_tensor_is_refused(path, name):
    train(C=1, max_size=12_000).save(path)
    forge(path, lambda _, tensors: tensors.update({name: tensors[name][:-9]}))
    with pytest.raises(ValueError, match="damaged"):
        linmc.load(path)


def test_a_vocabulary_is_not_in_the_header(path):
    names = [f"{n}é\ud800" * 500 for n in range(100)]
    X, y = [[{name: 1.0}] for name in names], [[n % 2] for n in range(100)]
    linmc.SequenceClassifier().fit(X, y).save(path)
    assert len(json.dumps(contents(path)[0])) < 3000
    assert linmc.load(path).feature_names_.tolist() == sorted(names)


@pytest.mark.parametrize(("size", "n_bytes"), [("0.8 MB", 800_000), ("1KiB", 1024), (1e6, 10**6)])
def test_sizes(size, n_bytes):
    assert Options(max_size=size).max_size == n_bytes


def test_the_command(tmp_path, path):
    DATA.to_csv(file := tmp_path / "texts.csv", index=False)
    command = "train", file, "--model", path, "--max-size"
    assert "cannot be shrunk to 1,000 bytes" in refusal(*command, "1kB", "-C", 1)
    for bad in "small", "0", "1.5", "-1":
        assert "such as 800kB" in refusal(*command, bad)
    for exact in ["--reserve", 0], ["--hard"], ["--agnostic"], ["--learner", "perceptron"]:
        assert "rests on the exact" in refusal(*command, "12kB", *exact)
    assert not path.exists()
    assert report(*command, "12kB", "-C", 1)["risk_bound"] < 0.5
    assert path.stat().st_size <= 12_000 and report("verify", file, "--model", path)["verified"]


@pytest.mark.parametrize("options", [{}, {"max_size": 24_000}, {"max_size": 99_000, "scale": True}])
def test_the_features_and_label_of_a_reserved_row_do_not_sway_the_weights(tmp_path, options):
    random, file = np.random.default_rng(0), tmp_path / "rows.svm"
    lines = [
        " ".join([f"c{i % 5}", *(f"{j}:1" for j in np.unique(random.integers(1, 1500, 15)))])
        for i in range(600)
    ]

    def weights():
        file.write_text("\n".join(lines))
        model = linmc.train(file, C=1, **options)
        model.save(path := tmp_path / "model")
        assert path.stat().st_size <= options.get("max_size", np.inf)
        return model.reserved_[0], model.coef_[model.coef_ != 0]

    row, before = weights()
    more = 60 if options else 600
    lines[row] = "new_" * 30 + lines[row] + "".join(f" {2000 + 3 * j}:1" for j in range(more))
    np.testing.assert_allclose(weights()[1], before, rtol=1e-9)
