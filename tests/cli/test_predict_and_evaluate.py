"""`linmc predict` and `linmc evaluate`."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from seqeval.metrics import f1_score
from sklearn.metrics import classification_report

import linmc
from tests.cli.running import (
    SENTENCES,
    refusal,
    report,
    run,
    write_conll,
    write_csv,
    write_svmlight,
)
from tests.problems import M, noisy, separable


def predictions(data, model):
    return run("predict", data, "--model", model).stdout.splitlines()


@pytest.mark.parametrize(
    "names",
    [
        ("0", "5", "22"),
        ("-1", "+1", "2.0"),
        ("é", "名詞", "grey soil"),
        ("NA", "[red]", "$x$"),
        (str(2**40), str(2**40 + 1), str(2**70)),
    ],
)
def test_labels_are_spelt_as_in_training(tmp_path, model, names):
    X, y = separable()
    labels = [names[i] for i in y]
    data = write_csv(tmp_path / "rows.csv", X, labels)
    run("train", data, "--model", model, "--hard")
    assert predictions(write_csv(tmp_path / "new.csv", X), model) == labels
    assert report("predict", data, "--model", model) == {"labels": labels}
    table = run("evaluate", data, "--model", model).stdout
    assert all(f"\n{name}  " in table for name in names)
    assert report("verify", data, "--model", model)["verified"]


def test_three_spellings_of_a_number_are_one_class(tmp_path, model):
    data = tmp_path / "rows.svm"
    data.write_text("+1 qid:3 2:1 1:1 # a\n1\t1:2\n1.0 1:3\n-1\n-1 1:-1\n")
    assert report("train", data, "--model", model, "--hard")["classes"] == 2
    assert predictions(data, model) == ["+1", "+1", "+1", "-1", "-1"]


def test_svmlight_columns_are_those_of_the_training_file(tmp_path, model):
    X, y = separable()
    run("train", write_svmlight(tmp_path / "a.svm", X, y, range(4)), "--model", model, "--hard")
    middle = X * [0, 1, 1, 0]
    expected = list(map(str, linmc.load(model).predict(middle)))
    narrow = write_svmlight(tmp_path / "b.svm", middle, y, range(4))
    wide = write_svmlight(tmp_path / "c.svm", np.c_[middle, np.ones(M)], y, (0, 1, 2, 3, 90))
    assert predictions(narrow, model) == predictions(wide, model) == expected


def test_named_columns_are_matched_by_name(tmp_path, clean, model):
    X, y = separable()
    run("train", clean, "--model", model, "--hard")
    mirrored = write_csv(tmp_path / "new.csv", X[:, ::-1], names="dcba")
    assert predictions(mirrored, model) == list(map(str, y))
    loaded = linmc.load(model)
    assert loaded.score(linmc.datasets.read(mirrored, like=loaded).X, y) == 1
    assert loaded.score(pd.read_csv(mirrored), y) == 1
    with pytest.raises(ValueError, match=r"columns that X lacks: 'd'"):
        loaded.predict(pd.read_csv(mirrored)[["a", "b", "c"]])
    assert "have no labels" in refusal("evaluate", mirrored, "--model", model)


@pytest.mark.parametrize("named", [False, True])
def test_a_model_from_python_serves_the_commands(tmp_path, clean, model, named):
    X, y = separable()
    rows = pd.DataFrame(X, columns=list("abcd")) if named else X
    linmc.MinNormClassifier(C=math.inf).fit(rows, y).save(model)
    for data in clean, write_svmlight(tmp_path / "rows.svm", X, y):
        assert predictions(data, model) == list(map(str, y))
        assert report("verify", data, "--model", model)["verified"]


def test_a_model_of_feature_dicts_does_not(clean, model):
    linmc.SequenceClassifier(learner="perceptron").fit([[{"a": 1}, {"b": 1}]], ["xy"]).save(model)
    assert "named features" in refusal("predict", clean, "--model", model)


def test_the_error_its_bound_and_the_classes(tmp_path, rough, model):
    run("train", rough, "--model", model)
    X, y = noisy(seed=1)
    predicted = linmc.load(model).predict(X)
    labels = ["[b]new", "[b]new", *y[2:]]
    wrong = 2 + np.count_nonzero(predicted[2:] != y[2:])
    arguments = "evaluate", write_csv(tmp_path / "test.csv", X, labels), "--model", model
    result = report(*arguments, "--delta", 0.1)
    assert result["examples"] == M and result["error"] == wrong / M
    assert stats.binom.cdf(wrong, M, result["holdout_bound"]) == pytest.approx(0.1)
    assert result["unseen_classes"] == ["[b]new"]
    pair = list(map(str, labels)), list(map(str, predicted))
    peer = classification_report(*pair, output_dict=True, zero_division=0)
    assert result["by_class"][2] == {
        "class": "2",
        "count": 20,
        "errors": np.count_nonzero(predicted[y == 2] != 2),
        "predicted": np.count_nonzero(predicted == 2),
        "precision": pytest.approx(peer["2"]["precision"]),
        "recall": pytest.approx(peer["2"]["recall"]),
        "f1": pytest.approx(peer["2"]["f1-score"]),
    }
    assert result["macro_f1"] == pytest.approx(peer["macro avg"]["f1-score"])
    assert result["baseline_error"] == pytest.approx(1 - 20 / M)
    text = run(*arguments)
    assert "'[b]new'" in text.stderr and "trained on these data" not in text.stderr
    assert f"({wrong} of {M} rows)" in text.stdout and "95% confidence" in text.stdout
    assert "trained on these data" in run("evaluate", rough, "--model", model).stderr


def test_sequences(tmp_path, model):
    run("train", write_conll(tmp_path / "a.conll", *SENTENCES), "--model", model, "--hard")
    bare = write_conll(tmp_path / "b.conll", "the can fish #", "fish")
    assert run("predict", bare, "--model", model).stdout == "DET\nNOUN\nVERB\nSYM\n\nVERB\n\n"
    test = write_conll(tmp_path / "c.conll", "the/DET can/VERB fish/NOUN #/SYM", "fish/VERB")
    assert report("evaluate", test, "--model", model)["holdout_bound"] is None  # it saw both
    write_conll(test, "a/DET can/VERB fish/NOUN #/SYM", "#/SYM")
    result = report("evaluate", test, "--model", model)
    assert (result["examples"], result["error"], result["sequence_error"]) == (2, 2 / 5, 1 / 2)
    assert result["holdout_bound"] == pytest.approx(0.95**0.5)
    assert "of new sequences have a wrong label" in run("evaluate", test, "--model", model).stdout


def test_entities_are_scored_where_the_tags_name_them(tmp_path, model):
    known = "to/O New/B-LOC York/I-LOC", "Ann/B-PER flies/O"
    run("train", write_conll(tmp_path / "a.conll", *known), "--model", model, "--hard")
    test = write_conll(tmp_path / "b.conll", "to/O New/B-LOC York/B-ORG", known[1])
    entities = report("evaluate", test, "--model", model)["entities"]
    assert [entities[key] for key in ("precision", "recall", "f1")] == [1 / 2, 1 / 3, 2 / 5]
    found = [(row["type"], row["count"], row["f1"]) for row in entities["by_type"]]
    assert found == [("LOC", 1, 0), ("ORG", 1, 0), ("PER", 1, 1)]
    assert "Entity F1       40.00%" in run("evaluate", test, "--model", model).stdout


@pytest.mark.parametrize(("known", "true"), [("B I O B", "B I B B"), ("B M E S", "B E S S")])
def test_so_are_entities_without_a_type(tmp_path, model, known, true):
    def sentence(tags):
        return " ".join(map("/".join, zip("wxyz", tags.split(), strict=True)))

    run("train", write_conll(tmp_path / "a.conll", sentence(known)), "--model", model, "--hard")
    test = write_conll(tmp_path / "b.conll", sentence(true))
    expected = f1_score(*([tags.replace("M", "I").split()] for tags in (true, known)))
    assert report("evaluate", test, "--model", model)["entities"]["f1"] == pytest.approx(expected)


@pytest.mark.parametrize("k", [2, 12])
def test_the_top_classes_are_those_of_the_best_scores(tmp_path, model, k):
    X, y = noisy()[0], np.arange(M) % k
    data = write_csv(tmp_path / "rows.csv", X, y)
    run("train", data, "--model", model, "--learner", "perceptron", "--max-iter", 2)
    scores = linmc.load(model).decision_function(X)
    scores = np.c_[-scores, scores] / 2 if k == 2 else scores
    for n in 1, 3, 99:
        result = report("predict", data, "--model", model, "--top", n)
        best = np.argsort(-scores, axis=1, kind="stable")[:, :n]
        assert result["labels"] == predictions(data, model)
        assert result["top"] == [
            [{"label": str(j), "score": pytest.approx(own[j]), "probability": None} for j in row]
            for own, row in zip(scores, best, strict=True)
        ]
    cells = run("predict", data, "--model", model, "--top", 2).stdout.splitlines()[0].split("\t")
    assert cells[::2] == list(map(str, best[0, :2]))
    assert list(map(float, cells[1::2])) == pytest.approx(scores[0, best[0, :2]], rel=1e-5)


def test_a_model_that_may_not_know_says_so(tmp_path, model):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 4))
    y = (X[:, 0] + random.normal(0, 0.5, len(X)) > 0).astype(int)
    train = write_csv(tmp_path / "a.csv", X[:2500], y[:2500])
    run("train", train, "--model", model, "--reserve", 0.5, "--max-error", 0.08)
    X, y = X[2500:], y[2500:]
    arguments, loaded = (write_csv(tmp_path / "b.csv", X, y), "--model", model), linmc.load(model)
    sure, best = loaded.answers(X), (loaded.decision_function(X) > 0).astype(int)
    assert loaded.predict(X).tolist() == np.where(sure, best, None).tolist()
    assert 0.3 < sure.mean() < 0.9
    printed = np.where(sure, best.astype(str), "?").tolist()
    assert run("predict", *arguments).stdout.splitlines() == printed
    lines = run("predict", *arguments, "--top", 1).stdout.splitlines()
    assert [line.split("\t")[:2] for line in lines] == np.c_[printed, best].tolist()
    assert report("predict", *arguments)["labels"] == [None if p == "?" else p for p in printed]
    result = report("evaluate", *arguments)
    assert (result["coverage"], result["error"]) == (sure.mean(), np.mean(best != y))
    assert result["answered_error"] == np.mean((best != y)[sure])
    assert "Error if answered" in run("evaluate", *arguments).stdout
    assert "predict answers ?" in run("explain", *arguments, "--row", sure.argmin()).stdout


def test_the_plot_takes_any_names_and_no_data_file(tmp_path, model):
    X, names = noisy()[0], ["$\\x$", "名詞", *map(str, range(23))]
    data = write_csv(tmp_path / "rows.csv", X, np.resize(names, M))
    run("train", data, "--model", model, "--learner", "perceptron", "--max-iter", 2)
    run("evaluate", data, "--model", model, "--plot", tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert ".png" in refusal("evaluate", data, "--model", model, "--plot", data)
    assert "No such" in refusal("evaluate", data, "--model", model, "--plot", tmp_path / "a/b.png")


@pytest.mark.parametrize("command", ["predict", "evaluate", "verify", "suspects"])
def test_a_missing_or_damaged_model_is_bad_input(clean, model, command):
    assert "[red]model.linmc: No such file" in refusal(command, clean, "--model", model)
    run("train", clean, "--model", model)
    model.write_bytes(model.read_bytes()[:-1])
    assert "truncated" in refusal(command, clean, "--model", model)


@pytest.mark.parametrize("name", ["same", "link", "hard link"])
def test_no_output_overwrites_an_input(tmp_path, name):
    def again(path):
        other = tmp_path / f"other-{path.name}"
        if name != "same" and not other.exists():
            (other.symlink_to if name == "link" else other.hardlink_to)(path)
        return path if name == "same" else other

    data, model = write_csv(tmp_path / "data.svg", *noisy()), tmp_path / "model.png"
    run("train", data, "--model", model)
    before = data.read_bytes(), model.read_bytes()
    for arguments in (
        ("evaluate", data, "--model", model, "--plot", again(data)),
        ("evaluate", data, "--model", model, "--plot", again(model)),
        ("train", data, "--model", again(data)),
        ("train", data, "--model", model, "--checkpoint", again(data)),
        ("train", data, "--model", model, "--checkpoint", again(model)),
    ):
        assert "would be overwritten" in refusal(*arguments)
    with pytest.raises(ValueError, match="would be overwritten"):
        linmc.evaluate(linmc.load(model), data, plot=again(data))
    assert (data.read_bytes(), model.read_bytes()) == before


@pytest.mark.parametrize("name", ["a\tb", "a\nb", "a\u202eb"], ids=ascii)
def test_a_label_cannot_add_cells_or_lines_or_reverse_the_text(tmp_path, model, name):
    (X, y), names, shown = noisy(), [name, "y", "z"], [ascii(name)[1:-1], "y", "z"]
    labels = np.array(names)[y]
    (trained := linmc.train(X, labels)).save(model)
    best, bare = trained.decision_function(X).argmax(axis=1), write_csv(tmp_path / "new.csv", X)
    assert predictions(bare, model) == [shown[i] for i in best]
    assert report("predict", bare, "--model", model)["labels"] == [names[i] for i in best]
    lines = run("predict", bare, "--model", model, "--top", 3).stdout.splitlines()
    assert [sorted(line.split("\t")[::2]) for line in lines] == [shown] * M

    row = best.argmin()
    results = trained.report, linmc.explain(trained, X, row=row)
    results += linmc.evaluate(trained, noisy(1)[0], labels), linmc.suspects(trained, X, labels)
    texts = [*map(str, results), run("explain", bare, "--model", model, "--row", row).stdout]
    if "\n" not in name:  # which in CSV is taken for a quote left open
        data = write_csv(tmp_path / "rows.csv", X, labels)
        texts += [run(c, data, "--model", model).output for c in ("train", "evaluate", "suspects")]
    for text in texts:
        assert name not in text and shown[0] in text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("new.csv", 'text\nlost card\n""\nsend money\n'),
        ("new.csv", "text\nlost card\n\nsend money\n\n\n"),
        ("new.txt", "lost card\n\nsend money\n"),
    ],
)
def test_a_blank_text_gets_a_label_so_that_later_ones_do_not_shift(tmp_path, model, name, content):
    pairs = [
        (f"please {t} number {i}", t.split()[1])
        for i in range(9)
        for t in ("lost card", "send money")
    ]
    data = tmp_path / name.replace("new", "old")
    if name.endswith("csv"):
        pd.DataFrame(pairs, columns=["text", "label"]).to_csv(data, index=False)
    else:
        data.write_text("".join(f"__label__{label} {text}\n" for text, label in pairs))
    run("train", data, "--model", model)
    (tmp_path / name).write_text(content)
    first, _, last = predictions(tmp_path / name, model)
    assert (first, last) == ("card", "money")
