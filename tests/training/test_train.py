"""`linmc.train`, its `Model`, and the questions about one: Python does what the command does."""

import inspect
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import typer
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import accuracy_score, get_scorer, log_loss

import linmc
from linmc._cli import app
from tests.cli.running import SENTENCES, report, run, write_conll

pytestmark = pytest.mark.filterwarnings("ignore::linmc.DataWarning")

UNSTORED = "seconds", "device", "cross_validation"


def stored(facts):
    return {key: value for key, value in facts.items() if key not in UNSTORED}


@pytest.fixture
def tickets():
    random = np.random.default_rng(0)
    queue = random.choice(["cards", "loans", "<b>$x$"], 240)
    topics = [f"my {name} problem number {random.integers(999)} please help" for name in queue]
    paid = np.where(random.random(240) < 0.1, np.nan, random.integers(500, size=240))
    queue[::15] = "loans"
    plan = random.choice(["basic", "plus"], 240)
    return pd.DataFrame({"text": topics, "paid": paid, "plan": plan, "queue": queue})


@pytest.fixture
def path(tickets, tmp_path):
    tickets.to_csv(tmp_path / "tickets.csv", index=False)
    return tmp_path / "tickets.csv"


def test_the_options_are_the_command_s_and_help_names_them_all():
    command = typer.main.get_command(app).get_command(None, "train")
    flags = {p.opts[0].lstrip("-").replace("-", "_"): p.default for p in command.params[1:]}
    own = {
        p.name: p
        for p in inspect.signature(linmc.train).parameters.values()
        if p.kind == p.KEYWORD_ONLY
    }
    assert set(flags) - {"model", "json"} == set(own)
    for name, parameter in own.items():
        assert (parameter.default or None) == (flags[name] or None) and name in linmc.train.__doc__


def test_results_have_the_command_s_json_and_text(tickets, path, tmp_path):
    file = tmp_path / "model"
    expected = report("train", path, "-m", file, "--label", "queue")
    model = linmc.train(tickets, label="queue")
    assert (
        stored(model.report.to_dict())
        == stored(expected)
        == stored(linmc.load(file).report.to_dict())
    )
    tickets[::-1][:50].assign(paid=7).to_csv(new := tmp_path / "new.csv", index=False)
    for name, data, flags, options in (
        ("evaluate", new, [], {}),
        ("explain", new, ["--row", 3], {"row": 3}),
        ("suspects", new, ["--top", 4], {"top": 4}),
        ("verify", path, [], {}),
    ):
        result = getattr(linmc, name)(model, data, **options)
        facts = report(name, data, "-m", file, *flags)
        assert result.to_dict() == facts and all(
            getattr(result, key) == facts[key] for key in facts
        )
        assert f"{result}\n" == run(name, data, "-m", file, *flags).stdout
        assert "<b>" not in result._repr_html_() and json.dumps(facts)
    assert "&lt;b&gt;$x$" in linmc.evaluate(model, new)._repr_html_()


@pytest.mark.parametrize(
    ("name", "label", "read"),
    [
        ("penguins/penguins.csv", "species", {}),
        ("adult/adult.train.csv.gz", 14, {"header": None, "skipinitialspace": True}),
        ("banking77/banking77.train.csv.gz", "category", {}),
        ("ud_english_atis/en_atis-ud-train.conllu.gz", None, None),
    ],
    ids=["penguins", "adult", "Banking77", "ATIS"],
)
def test_python_and_the_command_give_one_model_of_public_data(
    data_dir, tmp_path, name, label, read
):
    path, theirs, ours = data_dir / name, tmp_path / "theirs", tmp_path / "ours"
    flags = ["--label", label] if isinstance(label, str) else []
    bound = report("train", path, "-m", theirs, *flags)["risk_bound"]
    data = path if read is None else pd.read_csv(path, **read)
    model = linmc.train(data, label=label)
    assert model.risk_bound() == bound
    assert list(model.predict(data)) == report("predict", path, "-m", theirs)["labels"]
    model.save(ours)
    assert report("verify", path, "-m", ours)["verified"]
    assert read is None or linmc.verify(linmc.load(theirs), data).verified


def test_every_form_of_a_table_gives_one_model(tickets, path):
    expected = linmc.train(path, label="queue").decision_function(tickets)
    X, y = tickets.drop(columns="queue"), tickets["queue"]
    for given in (
        (linmc.datasets.read(path, label="queue"),),
        (X, y),
        (X, y.tolist()),
        (X.to_dict("records"), y),
        (X.to_dict("list"), y),
    ):
        model = linmc.train(*given)
        assert np.array_equal(model.decision_function(X), expected) and linmc.verify(model, *given)


@pytest.mark.parametrize("form", [list, np.array, pd.Series, iter])
def test_texts(tickets, form):
    texts, y = tickets["text"].tolist(), tickets["queue"]
    model = linmc.train(form(texts), y)
    assert model.predict(["cards problem", "about loans"]).tolist() == ["cards", "loans"]
    assert linmc.verify(model, form(texts), y).verified
    assert linmc.explain(model, ["my cards"]).label == "cards"
    with pytest.raises(ValueError, match="put it in a list"):
        model.predict("my cards")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, np.ndarray.tolist])
@pytest.mark.parametrize("labels", [(False, True), (-1.0, 1.0), ("1", "1.0"), (3, 10)], ids=str)
def test_arrays_keep_their_labels(form, labels, tmp_path):
    X, codes = linmc.datasets.make_separable(150, 4, 2, margin=0.3, random_state=0)
    y = np.array(labels)[codes]
    linmc.train(form(X), y, C=100).save(tmp_path / "model")
    model = linmc.load(tmp_path / "model")
    assert model.predict(form(X)).dtype == y.dtype and np.array_equal(model.predict(form(X)), y)
    assert linmc.verify(model, form(X), y).verified


def test_sequences_of_words_are_those_of_a_file(tmp_path):
    pairs = [[token.split("/") for token in sentence.split()] for sentence in SENTENCES]
    X, y = ([[pair[i] for pair in sentence] for sentence in pairs] for i in (0, 1))
    file = write_conll(tmp_path / "tags.conll", *SENTENCES)
    model, theirs = linmc.train(X, y, C=100), linmc.train(file, C=100)
    assert model.predict(X) == theirs.predict(X) == y and np.array_equal(model.coef_, theirs.coef_)
    assert linmc.verify(model, file).verified and linmc.verify(theirs, X, y).verified


def test_sequences_of_dicts_and_of_rows():
    X, y = linmc.datasets.make_words(120, length=(2, 4), alphabet="abc", random_state=0)
    dicts = [[{f"p{i}": 1 for i in np.flatnonzero(row)} for row in word] for word in X]
    for given in X, dicts:
        model = linmc.train(given, y, learner="logistic")
        assert model.score(given, y) > 0.95 and len(model.reserved_) == 24
        assert model.predict_best(given[:1], 2)[0][0][0] == model.predict(given[:1])[0]
        assert sum(model.predict_marginals(given[:1])[0][0].values()) == pytest.approx(1)
        assert linmc.verify(model, given, y).position_bound == model.position_bound()


@pytest.mark.parametrize(
    ("m", "options", "reserved"),
    [
        (99, {}, 0),
        (100, {}, 20),
        (60_000, {"C": 0.01}, 10_000),
        (200, {"reserve": 0}, 0),
        (200, {"hard": True}, 0),
        (200, {"agnostic": True}, 0),
        (200, {"learner": "perceptron"}, 0),
        (200, {"learner": "perceptron", "average": True}, 40),
        (200, {"learner": "logistic"}, 40),
        (50, {"seed": 1}, 10),
    ],
)
def test_the_default_reserve(m, options, reserved):
    X, y = linmc.datasets.make_separable(m, 4, 3, margin=0.2, random_state=0)
    assert linmc.train(X, y, **options).report.reserved == reserved


def test_a_model_is_pickled_and_scored_by_scikit_learn(tickets):
    model = pickle.loads(pickle.dumps(linmc.train(tickets, label="queue", learner="logistic")))
    y = tickets["queue"]
    assert get_scorer("accuracy")(model, tickets, y) == accuracy_score(y, model.predict(tickets))
    assert get_scorer("neg_log_loss")(model, tickets, y) == -log_loss(
        y, model.predict_proba(tickets)
    )
    assert model.report.risk_bound == model.risk_bound()
    assert not hasattr(linmc.train(tickets, label="queue"), "predict_proba")


def test_a_served_model_of_text_imports_nothing_heavy_and_is_sparse(tmp_path):
    y = np.arange(300) % 30
    texts = [
        f"topic{label} {'near' if i % 2 else 'far'} {i // 30} {label + i // 150}"
        for i, label in enumerate(y)
    ]
    model = linmc.train(texts, y, learner="perceptron")
    model.save(file := tmp_path / "model")
    loaded = linmc.load(file)
    assert file.stat().st_size < 8 * model.coef_.size and np.array_equal(loaded.coef_, model.coef_)
    for some in texts[:1], [""], texts:
        np.testing.assert_allclose(
            loaded.decision_function(some), model.decision_function(some), atol=1e-12
        )
    code = f"import linmc, sys; print(linmc.load({str(file)!r}).predict(['topic7']), "
    code += "{'sklearn', 'pandas', 'jax', 'numba'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[7] set()\n"


def test_notes_are_warnings_at_the_caller_s_line(tickets):
    with pytest.warns(linmc.DataWarning, match="as the label") as caught:
        linmc.train(tickets)
    assert caught[0].filename == __file__
    with pytest.warns(linmc.TrainingWarning, match="larger max_iter"):
        linmc.train(tickets, label="queue", max_iter=1, tol=1e-9)


def test_a_dataset_with_other_columns_is_refused(tmp_path):
    (first := tmp_path / "a.csv").write_text("a,b,label\n1,0,x\n0,1,y\n")
    (second := tmp_path / "b.csv").write_text("b,a,label\n0,1,x\n1,0,y\n")
    model = linmc.train(first)
    assert linmc.evaluate(model, linmc.datasets.read(second, like=model)).error == 0
    with pytest.raises(ValueError, match="like=model"):
        model.predict(linmc.datasets.read(second))


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((np.eye(3),), {}, "give those as y"),
        ((np.eye(3), [0, 1]), {}, "one label a row"),
        ((np.eye(3), [0, None, 1]), {}, "row 1 is missing"),
        ((np.eye(3), [0.5, 0.1, 1]), {}, "continuous"),
        ((np.eye(3), [0, "a", 1]), {}, "mix text and numbers"),
        ((np.ones(3), [0, 1, 1]), {}, "row of features"),
        (([], []), {}, "row of features"),
        ((np.eye(3), [0, 1, 1]), {"label": "y"}, "label='y' is not for arrays"),
        ((np.eye(3), [0, 1, 1]), {"group": [1, 2]}, "groups have shape"),
        ((np.eye(3), [0, 1, 1]), {"hard": True, "C": 2}, "hard and C exclude"),
        ((np.eye(3), [0, 1, 1]), {"learner": "forest"}, "learner must be"),
        ((np.eye(3), [0, 1, 1]), {"reserve": 1}, "between 0 and 1"),
        (("gone.csv", [0, 1]), {}, "takes no y"),
    ],
)
def test_bad_input_is_named(arguments, options, cause):
    with pytest.raises(ValueError, match=cause):
        linmc.train(*arguments, **options)


def test_a_model_of_arrays_reads_what_scikit_learn_writes(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 3))
    model = linmc.train(X, y := X.argmax(axis=1), C=1)
    for zero_based in True, False:
        dump_svmlight_file(X, y, str(tmp_path / "new"), zero_based=zero_based)
        assert model.predict(tmp_path / "new").tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table])
def test_a_model_of_text_answers_each_row_of_any_frame(frame):
    texts, labels = ["lost card", "send money", "lost it"], ["card", "money", "card"]
    model = linmc.train(texts * 5, labels * 5, C=1, plain=True)
    assert model.predict(frame({"n": [1, 2, 3], "text": texts})).tolist() == labels
