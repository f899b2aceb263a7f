"""The time to a tuned model: what the search for C and the features adds to one fit."""

import os
import sys
import tempfile
from functools import partial

import scipy.sparse as sp

from linmc import LogisticClassifier, MinNormClassifier

from . import data
from .commands import run
from .measuring import in_turns, main, seconds, table, timed

FILES = {
    "Banking77": "banking77/banking77.train.csv.gz",
    "adult": "adult/adult.train.csv.gz",
    "penguins": "penguins/penguins.csv",
}


def search() -> None:
    def row(learner: type, name: str) -> list[str]:
        X, y = data.flat(name)[:2]
        C = (tuned := learner(C="auto").fit(X, y)).C_
        one, auto = in_turns(lambda: learner(C=C).fit(X, y), lambda: tuned.fit(X, y), turns=3)
        return [
            learner.__name__,
            name,
            f"{C:.3g}",
            seconds(one),
            seconds(auto),
            f"{auto / one:.1f}",
        ]

    names = "Banking77 embeddings", "20news", "clinc150", "pendigits/100", "dna"
    rows = (row(each, name) for each in (MinNormClassifier, LogisticClassifier) for name in names)
    table('C="auto", later calls', ["Learner", "Data", "C", "One fit", "Search", "Ratio"], rows)


def liblinear() -> None:
    """LIBLINEAR's -C serves -s 2, a squared hinge for each class. Its final fit is counted too."""
    from liblinear.liblinearutil import predict, problem, train

    X, y, X_test, y_test = data.flat("20news")
    converted, how = problem(y, sp.csr_matrix(X)), f"-s 2 -m {os.cpu_count()} -q"

    def peer() -> object:
        return train(converted, f"{how} -c {train(converted, f'-C {how}')[0]}")

    theirs, ours = timed(peer, 0), timed(lambda: MinNormClassifier(C="auto").fit(X, y), 0)
    right = predict(y_test, sp.csr_matrix(X_test), theirs.result, "-q")[1][0] / 100
    rows = [
        ["LIBLINEAR's -C, on every core", seconds(theirs.first), f"{1 - right:.2%}"],
        ["linmc", seconds(ours.first), f"{1 - ours.result.score(X_test, y_test):.2%}"],
    ]
    table("A tuned model of 20news", ["Tool", "Time", "Test error"], rows)


def commands() -> None:
    """The very first run has an empty cache of compiled code."""

    def row(name: str) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            words = "train", data.public(FILES[name]), "--model", f"{folder}/model"
            label = ("--label", "species") if name == "penguins" else ()
            train = partial(
                run, sys.executable, "-m", "linmc", *words, *label, NUMBA_CACHE_DIR=f"{folder}/code"
            )
            very_first = timed(train, 0).first
            default, plain = in_turns(train, partial(train, "-C", 1, "--plain"), turns=3)
        ratios = f"{default / plain:.2f}", f"{very_first / default:.2f}"
        return [name, seconds(plain), seconds(default), ratios[0], seconds(very_first), ratios[1]]

    header = ["File", "-C 1 --plain", "Default", "Ratio", "Very first default", "Over a later one"]
    table("linmc train", header, map(row, FILES))


if __name__ == "__main__":
    main(search, liblinear, commands)
