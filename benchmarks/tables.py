"""From a raw table or raw text to answers, against the same pipelines in scikit-learn."""

import json
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import linmc

from . import data
from .measuring import afresh, in_turns, main, seconds, table, timed

T = TypeVar("T")

FOLDER = tempfile.TemporaryDirectory()
MODEL = Path(FOLDER.name) / "model"

SCRIPT = """
import pickle, sys
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import Normalizer
from sklearn.svm import LinearSVC

rows = pd.read_csv(sys.argv[1])
words = CountVectorizer(binary=True, ngram_range=(1, 2))
characters = CountVectorizer(binary=True, analyzer="char_wb", ngram_range=(3, 4))
learner = LinearSVC(multi_class="crammer_singer", tol=0.1)  # liblinear-train -s 4 -B 1
model = make_pipeline(make_union(words, characters), Normalizer(), learner)
with open(sys.argv[2], "wb") as file:
    pickle.dump(model.fit(rows.iloc[:, 0], rows.iloc[:, 1]), file)
"""


def command(*arguments: object) -> dict:
    line = [sys.executable, "-m", "linmc", *map(str, arguments), "--model", MODEL, "--json"]
    return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)


def clinc(part: str) -> Path:
    return data.public(f"clinc150/clinc150.{part}.csv.gz")


def shares(hits: np.ndarray) -> list[str]:
    """The error of the first choice, and how often any is right."""
    return [f"{1 - hits[:, 0].mean():.2%}", f"{hits.any(axis=1).mean():.2%}"]


def intents() -> None:
    test, stored = pd.read_csv(clinc("test")), Path(FOLDER.name) / "pickle"
    script = [sys.executable, "-c", SCRIPT, clinc("train"), stored]
    peer, own = in_turns(
        lambda: subprocess.run(script, check=True),
        lambda: command("train", clinc("train"), "-C", 1, "--reserve", 0),
        turns=2,
    )
    pipeline, model = pd.read_pickle(stored), linmc.load(MODEL)
    texts, truth = test.iloc[:, 0].tolist(), test.iloc[:, 1].to_numpy()[:, None]
    theirs = pipeline.classes_[np.argsort(-pipeline.decision_function(texts))[:, :3]] == truth
    top = command("predict", clinc("test"), "--top", 3)["top"]
    ours = np.array([[choice["label"] for choice in row] for row in top]) == truth
    one = in_turns(
        lambda: [pipeline.predict([text]) for text in texts[:50]],
        lambda: [model.predict([text]) for text in texts[:50]],
        turns=5,
    )
    sides = zip(("scikit-learn", "linmc"), (peer, own), (theirs, ours), one, strict=True)
    rows = [[name, seconds(t), *shares(hit), seconds(s / 50)] for name, t, hit, s in sides]
    rows.append(["Speed-up", f"{peer / own:.1f}×", "", "", f"{one[0] / one[1]:.1f}×"])
    header = ["", "Training, the whole command", "Error", "In the top 3", "One sentence"]
    table("Raw clinc150", header, rows)


def suspects() -> None:
    rows, random = pd.read_csv(clinc("train")), np.random.default_rng(0)
    codes, classes = pd.factorize(rows.iloc[:, 1])
    changed = random.choice(len(rows), 450, replace=False)
    codes[changed] += random.integers(1, len(classes), len(changed))
    rows.iloc[:, 1] = classes[codes % len(classes)]
    rows.to_csv(file := Path(FOLDER.name) / "changed.csv", index=False)
    command("train", file, "--reserve", 0)
    named = [suspect["row"] for suspect in command("suspects", file, "--top", 450)["suspects"]]
    share = np.isin(named, changed).mean()
    print(f"\nWith 450 labels of clinc150 changed, {share:.1%} of the top 450 suspects are those.")


def adult() -> None:
    train, test = (data.public(f"adult/adult.{part}.csv.gz") for part in ("train", "test"))
    command("train", train)
    model, frame = linmc.load(MODEL), linmc.datasets.read(train)
    columns = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    pipeline = make_pipeline(columns, LinearSVC()).fit(frame.X, frame.y)
    raw = pd.read_csv(train, names=frame.X.columns, usecols=range(14), skipinitialspace=True)
    rows = [raw[i : i + 1] for i in range(50)]
    peer, own = in_turns(
        lambda: [*map(pipeline.predict, rows)], lambda: [*map(model.predict, rows)], turns=5
    )
    error = command("evaluate", test)["error"]
    table(
        f"adult, with a test error of {error:.2%}",
        ["Work", "scikit-learn", "linmc", "Speed-up"],
        [["one row of a DataFrame", seconds(peer / 50), seconds(own / 50), f"{peer / own:.1f}×"]],
    )


def shop(m: int) -> Path:
    """A table of three numbers with blanks, and categories of 5 and of 50,000 values."""
    random = np.random.default_rng(0)
    effects = random.normal(size=50_000)
    numbers, size = random.normal(size=(m, 3)), random.integers(5, size=m)
    item = (50_000 * random.random(m) ** 3).astype(int)
    score = numbers.sum(axis=1) + effects[item] + size - 2 + random.normal(size=m)
    rows = pd.DataFrame(np.where(random.random((m, 3)) < 0.02, np.nan, numbers), columns=[*"abc"])
    rows["size"] = np.array(["XS", "S", "M", "L", "XL"])[size]
    rows["item"] = np.char.add("item-", item.astype(str))
    rows["label"] = np.array(["returned", "kept", "reordered"])[np.digitize(score, [-1, 1])]
    rows.to_csv(file := Path(FOLDER.name) / "shop.csv", index=False, float_format="%.4f")
    return file


def trained(file: Path, model: Path) -> tuple[int, float, float]:
    """The features, seconds and gigabytes of the command. The process must have no other child."""
    line = [sys.executable, "-m", "linmc", "train", file, "--model", model, "--json"]
    elapsed, _, done = timed(partial(subprocess.run, line, capture_output=True, check=True), 0)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    unit = 1 if sys.platform == "darwin" else 1024
    return json.loads(done.stdout)["features"], elapsed, peak * unit / 1e9


def growth() -> None:
    def row(m: int) -> list[str]:
        file = shop(m)
        n_features, elapsed, peak = afresh(trained, file, MODEL)
        size = f"{file.stat().st_size / 1e6:.1f} MB"
        return [f"{m:,}", size, f"{n_features:,}", seconds(elapsed), f"{peak:.2f} GB"]

    header = ["Rows", "File", "Features", "The whole command", "Peak memory"]
    table("A table with a category of 50,000 values", header, map(row, (10**5, 10**6)))


def processor_time(job: Callable[[], T]) -> tuple[float, T]:
    """Of the second call, in which nothing is compiled."""
    job()
    start = time.process_time()
    result = job()
    return time.process_time() - start, result


def published(stem: str, suffix: str) -> list[Path]:
    return [data.public(f"{stem}{part}.{suffix}.gz") for part in ("train", "test")]


def pendigits_as_csv() -> list[Path]:
    X, y, X_test, y_test = data.flat("pendigits")
    files = [Path(FOLDER.name) / f"pendigits.{part}.csv" for part in ("train", "test")]
    for file, rows, labels in zip(files, (X, X_test), (y, y_test), strict=True):
        pd.DataFrame(rows).add_prefix("x").assign(label=labels).to_csv(file, index=False)
    return files


def measured(train: object, test: object, **options: object) -> tuple[float, float]:
    """The test error, and the processor time to read and train."""
    elapsed, model = processor_time(partial(linmc.train, train, **options))
    return linmc.evaluate(model, test).error, elapsed


def boosting() -> None:
    def boosted(train: Path, test: Path) -> tuple[float, float]:
        def fit() -> tuple[linmc.datasets.Dataset, HistGradientBoostingClassifier]:
            rows = linmc.datasets.read(train)
            return rows, HistGradientBoostingClassifier(random_state=0).fit(rows.X, rows.y)

        elapsed, (rows, model) = processor_time(fit)
        later = linmc.datasets.read(test, like=rows)
        return 1 - model.score(later.X, later.y), elapsed

    def row(name: str, files: list[Path]) -> list[str]:
        found = measured(*files), measured(*files, C=1, plain=True), boosted(*files)
        return [name, *(f"{error:.2%}, {seconds(elapsed)}" for error, elapsed in found)]

    sets = {"adult": published("adult/adult.", "csv"), "pendigits as CSV": pendigits_as_csv()}
    header = ["Table", "The default", "`-C 1 --plain`", "`HistGradientBoostingClassifier`"]
    table("Test error and processor time", header, map(row, sets, sets.values()))


def defaults() -> None:
    def row(name: str, files: list[Path]) -> list[str]:
        (error, own), (fixed, plain) = measured(*files), measured(*files, C=1, plain=True)
        return [name, f"{error:.2%}", f"{fixed:.2%}", seconds(own), f"{own / plain:.1f}×"]

    sets = {
        "adult": published("adult/adult.", "csv"),
        "Banking77": published("banking77/banking77.", "csv"),
        "clinc150": published("clinc150/clinc150.", "csv"),
        "clinc150, word counts": published("clinc150/clinc150.", "svm"),
        "20news, word counts": published("20news/20news.", "svm"),
        "pendigits, svmlight": published("pendigits/pendigits.", "svm"),
        "dna": [data.public(f"dna/dna.scale{part}.gz") for part in ("", ".t")],
        "ATIS tags": published("ud_english_atis/en_atis-ud-", "conllu"),
        "NER tags": [data.public(f"uner_english_ewt/ewt.{p}.conll.gz") for p in ("dev", "test")],
    }
    header = ["Data", "Error by default", "With `-C 1 --plain`", "Processor time", "Over the plain"]
    table("The default against no search", header, map(row, sets, sets.values()))


def beside_text() -> None:
    random = np.random.default_rng(0)
    texts = [pd.read_csv(file) for file in published("banking77/banking77.", "csv")]

    def useless(rows: pd.DataFrame) -> pd.DataFrame:
        days = pd.to_timedelta(random.integers(1000, size=len(rows)), "D")
        return rows.assign(
            customer=random.integers(10**6, size=len(rows)),
            opened=pd.Timestamp("2020") + days,
            channel=random.choice([*"abcde"], len(rows)),
        )

    def telling(rows: pd.DataFrame) -> pd.DataFrame:
        """One of seven teams, which four times in five is that of the class."""
        own, other = pd.factorize(rows["category"], True)[0] % 7, random.integers(7, size=len(rows))
        team = np.where(random.random(len(rows)) < 0.8, own, other)
        return useless(rows).assign(team=np.array([*"ABCDEFG"])[team])

    def row(name: str, tables: list[pd.DataFrame]) -> list[str]:
        models = [
            linmc.train(tables[0], label="category", **o) for o in ({}, {"C": 1, "plain": True})
        ]
        return [name, *(f"{linmc.evaluate(model, tables[1]).error:.2%}" for model in models)]

    sets = {"none": texts, "three useless": [*map(useless, texts)]}
    sets["those, and one that tells the class"] = [*map(telling, texts)]
    header = ["Other columns", "Error by default", "With `-C 1 --plain`"]
    table("Banking77", header, map(row, sets, sets.values()))


def million() -> None:
    """Every column has a curved effect, so that the features are as many as they get."""
    random, file = np.random.default_rng(0), Path(FOLDER.name) / "million.parquet"
    X = random.normal(size=(10**6, 20))
    score = np.square(X[:, :10]).sum(axis=1) + 2 * np.sin(2 * X[:, 10:]).sum(axis=1)
    labels = np.digitize(score + random.normal(size=len(X)), [7, 13])
    pd.DataFrame(X).add_prefix("x").assign(label=labels).to_parquet(file)
    n_features, elapsed, peak = afresh(trained, file, MODEL)
    row = [f"{n_features:,}", seconds(elapsed), f"{peak:.2f} GB"]
    header = ["Features", "The whole command", "Peak memory"]
    table("A million rows of Parquet, with 20 columns", header, [row])


if __name__ == "__main__":
    warnings.simplefilter("ignore", linmc.DataWarning)  # notes on how the files were read
    main(intents, suspects, adult, growth, boosting, defaults, beside_text, million)
