"""Text, as whole commands, beside fastText's, which Debian and conda-forge package as fasttext."""

import random
import shutil
import string
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

from linmc.datasets import read

from . import data
from .measuring import main, seconds, table

LINMC = sys.executable, "-m", "linmc"
FASTTEXT = "-epoch 50 -lr 1 -dim 50 -wordNgrams 2 -bucket 100000 -thread 1 -verbose 0"
CHARACTERS = "-minn 3 -maxn 4"  # the runs that linmc has too
QUANTISED = "-qnorm -retrain -cutoff 15000 -epoch 10 -lr 0.5 -thread 1 -verbose 0"

# A child's peak memory is at least its parent's, so a small process starts each command.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, peak, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""
_FOLDER = tempfile.TemporaryDirectory()


class Cost(NamedTuple):
    elapsed: float
    processor: float
    peak: float  # bytes

    def cells(self) -> list[str]:
        return [seconds(self.elapsed), seconds(self.processor), megabytes(self.peak)]


COST = "time", "processor time", "peak memory"


class Trained(NamedTuple):
    model: Path
    cost: Cost

    def predicting(self, lines: Path) -> tuple[object, ...]:
        if self.model.suffix == ".linmc":
            return *LINMC, "predict", lines, "--model", self.model
        return "fasttext", "predict", self.model, lines


def megabytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e6:,.{2 if n_bytes < 1e7 else 1}f} MB"


def run(*command: object) -> tuple[Cost, str]:
    """What it costs, and what it prints."""
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launch, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return Cost(*map(float, done.stderr.split()[-3:])), done.stdout


def written(name: str, lines: Iterable[str]) -> Path:
    path = Path(_FOLDER.name, name)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


@cache
def clinc150(part: str) -> list[tuple[str, str]]:
    found = read(data.public(f"clinc150/clinc150.{part}.csv.gz"))
    return list(zip(found.y, found.X.iloc[:, 0], strict=True))


def labelled(name: str, examples: list[tuple[str, str]]) -> Path:
    """Shuffled, since fastText learns in the order of its file."""
    shuffled = random.Random(0).sample(examples, len(examples))
    return written(name, (f"__label__{label} {text}" for label, text in shuffled))


@cache
def intents() -> Path:
    return labelled("intents.txt", clinc150("train"))


@cache
def by_linmc(file: Path, options: str = "") -> Trained:
    model = Path(tempfile.mkdtemp(dir=_FOLDER.name), "model.linmc")
    return Trained(model, run(*LINMC, "train", file, "--model", model, *options.split())[0])


@cache
def by_fasttext(file: Path, options: str = "") -> Trained:
    stem = Path(tempfile.mkdtemp(dir=_FOLDER.name), "model")
    settings = f"{FASTTEXT} {options}".split()
    cost, _ = run("fasttext", "supervised", "-input", file, "-output", stem, *settings)
    return Trained(stem.with_suffix(".bin"), cost)


def quantised(file: Path, options: str = "") -> Trained:
    """Its cost includes that of training."""
    model, first = by_fasttext(file, options)
    stem = model.with_suffix("")
    then, _ = run("fasttext", "quantize", "-input", file, "-output", stem, *QUANTISED.split())
    times = first.elapsed + then.elapsed, first.processor + then.processor
    return Trained(stem.with_suffix(".ftz"), Cost(*times, max(first.peak, then.peak)))


def row(name: str, trained: Trained, test: list[tuple[str, str]]) -> list[str]:
    answers = run(*trained.predicting(written("test.txt", (text for _, text in test))))[1].split()
    pairs = zip(answers, test, strict=True)
    right = sum(answer.removeprefix("__label__") == label for answer, (label, _) in pairs)
    size = megabytes(trained.model.stat().st_size)
    return [name, f"{right / len(test):.1%}", size, *trained.cost.cells()]


def training() -> None:
    ways = {
        "linmc": (by_linmc, ""),
        "linmc --max-size 800kB": (by_linmc, "--max-size 800kB"),
        "fastText": (by_fasttext, ""),
        "fastText, quantised": (quantised, ""),
        "fastText with character n-grams": (by_fasttext, CHARACTERS),
        "the same, quantised": (quantised, CHARACTERS),
    }
    rows = (row(name, way(intents(), how), clinc150("test")) for name, (way, how) in ways.items())
    table("Training on clinc150", ["program", "right", "model", *COST], rows)


def short_texts(n_classes: int, each: int, seed: int) -> list[tuple[str, str]]:
    """Four of a class's own ten words, among six of 5,000 that all share, by Zipf's law."""
    fixed, chance = random.Random(0), random.Random(seed)
    words = [
        "".join(fixed.choices(string.ascii_lowercase, k=fixed.randint(3, 9))) for _ in range(5000)
    ]
    own = [fixed.sample(words, 10) for _ in range(n_classes)]
    labels = [label for label in range(n_classes) for _ in range(each)]
    common = chance.choices(words, [1 / (rank + 1) for rank in range(5000)], k=6 * len(labels))
    texts = (
        chance.sample(own[label], 4) + common[6 * at : 6 * at + 6]
        for at, label in enumerate(labels)
    )
    return [
        (f"c{label}", " ".join(chance.sample(text, 10)))
        for label, text in zip(labels, texts, strict=True)
    ]


def classes() -> None:
    file, test = labelled("classes.txt", short_texts(1000, 15, 1)), short_texts(1000, 3, 2)
    ways = {"linmc": by_linmc, "fastText": by_fasttext}
    rows = (row(name, way(file, ""), test) for name, way in ways.items())
    table("Training on 15,000 texts in 1,000 classes", ["program", "right", "model", *COST], rows)


def predicting() -> None:
    texts = [text for part in ("train", "test") for _, text in clinc150(part)]
    programs = {
        "linmc": by_linmc(intents(), ""),
        "fastText with character n-grams": by_fasttext(intents(), CHARACTERS),
        "fastText": by_fasttext(intents(), ""),
    }
    rows = []
    for n, turns in (100_000, 5), (1_000_000, 1):
        file = written("lines.txt", random.Random(0).choices(texts, k=n))
        costs = [[run(*one.predicting(file))[0] for one in programs.values()] for _ in range(turns)]
        for name, own in zip(programs, zip(*costs, strict=True), strict=True):
            rows.append([f"{n:,}", name, *Cost(*map(median, zip(*own, strict=True))).cells()])
    table("Predicting lines drawn at random from clinc150", ["lines", "program", *COST], rows)


if __name__ == "__main__":
    if not shutil.which("fasttext"):
        sys.exit("this benchmark needs the program fasttext, from Debian or conda-forge")
    main(training, classes, predicting)
