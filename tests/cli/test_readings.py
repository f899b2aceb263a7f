"""The commands' answers for sequences, against a list of all readings."""

from itertools import pairwise, product

import pytest
from scipy.special import softmax

import linmc
from tests.cli.running import SENTENCES, report, run, write_conll

TEST = "the/DET can/VERB fish/NOUN", "fish/VERB", "a/DET fish/NEW"


@pytest.fixture(
    scope="module",
    params=["-C 1", "--learner logistic", "--transitions none", "--transitions presence"],
)
def job(request, tmp_path_factory):
    """The arguments that name a test file and a model; and each sentence's readings, best first."""
    folder = tmp_path_factory.mktemp("readings")
    model, test = folder / "model", write_conll(folder / "test.conll", *TEST)
    train = write_conll(folder / "train.conll", *SENTENCES)
    run("train", train, "--model", model, *request.param.split())
    tagger = linmc.load(model)
    weights = tagger.transitions_

    def score(table, word):
        pairs = list(pairwise(word))
        counted = set(pairs) if "presence" in request.param else pairs
        return table[range(len(word)), word].sum() + sum(weights[pair] for pair in counted)

    readings = []
    for table in tagger.decision_function(linmc.datasets.read(test, like=tagger).X):
        words = product(range(len(weights)), repeat=len(table))
        scored = [(tagger.classes_[list(word)].tolist(), score(table, word)) for word in words]
        readings.append(sorted(scored, key=lambda reading: -reading[1]))
    return (test, "--model", model), readings, "logistic" in request.param


def test_top(job):
    arguments, readings, logistic = job
    result = report("predict", *arguments, "--top", 7)
    assert result["labels"] == [own[0][0] for own in readings]
    for top, own in zip(result["top"], readings, strict=True):
        scores, score_of = [score for _, score in own], {tuple(word): s for word, s in own}
        assert [choice["score"] for choice in top] == pytest.approx(scores[:7])
        assert [score_of.pop(tuple(choice["label"])) for choice in top] == pytest.approx(scores[:7])
        shares = pytest.approx(softmax(scores)[:7]) if logistic else [None] * len(top)
        assert [choice["probability"] for choice in top] == shares
    lines = run("predict", *arguments, "--top", 2).stdout.splitlines()
    assert lines[0].split("\t")[:-1] == readings[0][0][0] and lines[2::3] == [""] * 3


def test_explain(job):
    arguments, ((best, second, *_), *_), _ = job
    result = report("explain", *arguments, "--row", 0)
    assert (result["label"], result["rival"]) == (best[0], second[0])
    assert result["lead"] == pytest.approx(best[1] - second[1])
    assert sum(c["contribution"] for c in result["contributions"]) == pytest.approx(result["lead"])
    assert "position " in run("explain", *arguments, "--row", 0).stdout


def test_suspects(job):
    arguments, readings, _ = job
    unseen, *rest = report("suspects", *arguments)["suspects"]
    assert (unseen["row"], unseen["line"], unseen["margin"]) == (2, 7, None)
    for suspect in rest:
        own, label = readings[suspect["row"]], suspect["label"]
        rival, score = next(reading for reading in own if reading[0] != label)
        assert suspect["suggested"] == rival
        assert suspect["margin"] == pytest.approx(next(s for w, s in own if w == label) - score)
    assert "1:NEW" in run("suspects", *arguments).stdout
