"""Tagging, against python-crfsuite. Both sides have the same features."""

import gzip
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import pycrfsuite
from seqeval.metrics import f1_score

from linmc import SequenceClassifier, load
from linmc.datasets import Dataset, read

from . import data, words
from .commands import AS_THE_PEER, run
from .measuring import afresh, in_turns, main, seconds, table, timed

PASSES = 20
ATIS = "ud_english_atis/en_atis-ud-{}.conllu.gz"
MODEL = f"{words.FOLDER.name}/tagger"

Sentence = list[dict[str, object]]


def features(tokens: list[str]) -> Sentence:
    """Much as in the tutorial of sklearn-crfsuite."""
    around = ["<s>", *tokens, "</s>"]
    return [
        {
            "bias": 1.0,
            "word": word.lower(),
            "word[-3:]": word[-3:],
            "word[-2:]": word[-2:],
            "title": word.istitle(),
            "digit": word.isdigit(),
            "-1:word": before.lower(),
            "+1:word": after.lower(),
        }
        for before, word, after in zip(around, tokens, around[2:], strict=False)
    ]


@cache
def atis(part: str) -> tuple[list[Sentence], list[list[str]]]:
    with gzip.open(data.public(ATIS.format(part)), "rt") as file:
        blocks = file.read().strip().split("\n\n")
    rows = [[line.split("\t") for line in b.split("\n") if line[0] != "#"] for b in blocks]
    return [features([c[1] for c in row]) for row in rows], [[c[3] for c in row] for row in rows]


def crfsuite(algorithm: str, X: list, y: list, **parameters: float) -> pycrfsuite.Tagger:
    trainer, tagger = pycrfsuite.Trainer(algorithm, parameters, verbose=False), pycrfsuite.Tagger()
    for sentence, tags in zip(X, y, strict=True):
        trainer.append(sentence, tags)
    trainer.train(MODEL)
    tagger.open(MODEL)
    return tagger


def averaged(X: list, y: list) -> SequenceClassifier:
    model = SequenceClassifier(learner="perceptron", average=True, shuffle=True, random_state=0)
    return model.set_params(max_iter=PASSES).fit(X, y)


def compare(name: str, peer: Callable[[], object], own: Callable[[], object], calls: int) -> list:
    """A row with the time of each of the `calls` that these jobs make."""
    theirs, ours = in_turns(peer, own, turns=9)
    return [name, seconds(theirs / calls), seconds(ours / calls), f"{theirs / ours:.2f}×"]


def as_names(part: Dataset) -> tuple[list[list[list[str]]], list[list[str]]]:
    """The command's own features, with values of 1, and the tags."""
    rows = (np.split(x.indices, x.indptr[1:-1]) for x in part.X)
    return [[[*map(str, row)] for row in x] for x in rows], [tags.tolist() for tags in part.y]


def command() -> None:
    """CRFsuite's time leaves out its process, and reading the file and making the features."""
    file, test_file = (data.public(ATIS.format(part)) for part in ("train", "test"))
    test, model = read(test_file, like=(train := read(file))), Path(words.FOLDER.name, "atis")
    (X, y), (X_test, y_test) = as_names(train), as_names(test)
    peer, _, tagger = timed(lambda: crfsuite("lbfgs", X, y), repeats=0)
    wrong = np.concatenate([*map(tagger.tag, X_test)]) != np.concatenate(y_test)
    arguments = sys.executable, "-m", "linmc", "train", file, "--model", model, "-C1", *AS_THE_PEER
    kernels = f"{words.FOLDER.name}/kernels"
    very_first, later, _ = timed(partial(run, *arguments, NUMBA_CACHE_DIR=kernels))
    error = f"{1 - load(model).score(test.X, test.y):.2%}"
    table(
        "The whole command on ATIS, with the defaults",
        ["Trainer", "Time", "Speed-up", "Test error", "Very first run"],
        [
            ["CRFsuite's L-BFGS", seconds(peer), "", f"{wrong.mean():.2%}", ""],
            ["linmc train", seconds(later), f"{peer / later:.1f}×", error, seconds(very_first)],
        ],
    )


def first_fit() -> float:
    X, y = atis("train")
    return timed(lambda: averaged(X, y), repeats=0).first


def perceptron() -> None:
    (X, y), (X_test, y_test) = atis("train"), atis("test")
    tagger, model = crfsuite("ap", X, y, max_iterations=PASSES), averaged(X, y)
    peer, own = in_turns(
        lambda: crfsuite("ap", X, y, max_iterations=PASSES), lambda: averaged(X, y), turns=3
    )
    first = afresh(first_fit)
    wrong = np.concatenate([*map(tagger.tag, X_test)]) != np.concatenate(y_test)
    error = f"{1 - model.score(X_test, y_test):.2%}"
    table(
        f"{PASSES} averaged passes on ATIS as feature dicts, encoding included",
        ["Trainer", "Time", "Speed-up", "Test error"],
        [
            ["CRFsuite's ap", seconds(peer), "", f"{wrong.mean():.2%}"],
            ["linmc, a process's first fit", seconds(first), f"{peer / first:.1f}×", error],
            ["linmc, later", seconds(own), f"{peer / own:.1f}×", error],
        ],
    )


def of_length(length: int) -> list[Sentence]:
    """The test set, cut into sentences of one length."""
    positions = [position for sentence in atis("test")[0] for position in sentence]
    return [positions[i : i + length] for i in range(0, len(positions) - length, length)]


def sentence() -> None:
    X, y = atis("train")
    tagger, model = crfsuite("ap", X, y, max_iterations=PASSES), averaged(X, y)
    model.predict(X[:1])

    def row(name: str, test: list[Sentence]) -> list:
        one_by_one = lambda: [model.predict([s]) for s in test]  # noqa: E731
        return compare(name, lambda: [*map(tagger.tag, test)], one_by_one, len(test))

    def rows() -> Iterator[list]:
        test = of_length(10)
        ours = timed(lambda: [model.predict([s]) for s in test], repeats=0).first / len(test)
        theirs = timed(lambda: [*map(tagger.tag, test)], repeats=0).first / len(test)
        yield [
            "10, met for the first time",
            seconds(theirs),
            seconds(ours),
            f"{theirs / ours:.2f}×",
        ]
        yield from (row(f"{length:,}", of_length(length)) for length in (1, 3, 10, 100, 1000))

    header = ["Tokens", "CRFsuite", "linmc", "Speed-up"]
    table("Tagging one sentence of feature dicts in each call", header, rows())


def marginals() -> None:
    (X, y), test = (part[:1000] for part in atis("train")), of_length(10)
    tagger = crfsuite("lbfgs", X, y, c2=0.5, max_iterations=50)
    model, labels = SequenceClassifier(learner="logistic").fit(X, y), tagger.labels()

    def peer(sentence: Sentence) -> list[dict[str, float]]:
        """As `predict_marginals_single` of sklearn-crfsuite."""
        tagger.set(sentence)
        return [{tag: tagger.marginal(tag, i) for tag in labels} for i in range(len(sentence))]

    jobs = lambda: [*map(peer, test)], lambda: [model.predict_marginals([s]) for s in test]
    header = ["Tokens", "CRFsuite", "linmc", "Speed-up"]
    table("All marginals of one sentence", header, [compare("10", *jobs, len(test))])


def entities() -> None:
    train = read(data.public("uner_english_ewt/ewt.dev.conll.gz"))
    test = read(data.public("uner_english_ewt/ewt.test.conll.gz"), like=train)
    (X, y), (X_test, y_test) = as_names(train), as_names(test)
    learners = {
        "soft margin, C auto": {"C": "auto"},
        "logistic, C auto": {"learner": "logistic", "C": "auto"},
        "perceptron, averaged and shuffled": {
            "learner": "perceptron",
            "average": True,
            "shuffle": True,
            "random_state": 0,
        },
    }

    def rows() -> Iterator[list]:
        elapsed, _, tagger = timed(lambda: crfsuite("lbfgs", X, y), repeats=0)
        found = [*map(tagger.tag, X_test)]
        yield ["CRFsuite's L-BFGS", seconds(elapsed), f"{f1_score(y_test, found):.3f}"]
        for name, options in learners.items():
            model = SequenceClassifier(**options)
            elapsed = timed(lambda model=model: model.fit(train.X, train.y), repeats=0).first
            yield [name, seconds(elapsed), f"{f1_score(y_test, model.predict(test.X)):.3f}"]

    table("Entities of Universal NER's English EWT", ["Learner", "Time", "F1 by seqeval"], rows())


if __name__ == "__main__":
    main(command, perceptron, sentence, marginals, entities)
