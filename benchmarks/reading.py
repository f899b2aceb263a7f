"""Reading and encoding, against scikit-learn and pandas.

Run as `python -m benchmarks.reading [svmlight fashion csv parquet sentences encoding]`.
A ratio is linmc's time over the peer's. "Tenfold rows" is linmc's CPU time over that for a tenth
of the file.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import Normalizer, OneHotEncoder, StandardScaler

from linmc._features import Cells, ColumnPlan, Encoder, Recipe
from linmc.datasets import read

from . import data
from .measuring import in_turns, main, seconds, table

FOLDER = tempfile.TemporaryDirectory()
HEADER = ["File", "linmc", "Peer", "Ratio", "Ratio of CPU time", "Tenfold rows"]
PUBLIC = [
    "20news/20news.train.svm.gz",
    "clinc150/clinc150.train.svm.gz",
    "dna/dna.scale.gz",
    "pendigits/pendigits.train.svm.gz",
]

Case = tuple[str, Path, Path | None]  # name, file, and a file of a tenth of its rows


def least_times(*jobs: Callable[[], object], repeats: int = 2) -> np.ndarray:
    """The least CPU and clock time of each job. They take turns, to meet the same disturbances."""
    times = np.empty((repeats, len(jobs), 2))
    for repeat, job in np.ndindex(repeats, len(jobs)):
        cpu, clock = time.process_time(), time.perf_counter()
        jobs[job]()
        times[repeat, job] = time.process_time() - cpu, time.perf_counter() - clock
    return times.min(axis=0)


def with_scikit_learn(path: Path) -> sparse.csr_matrix:
    return load_svmlight_file(str(path))[0]


def with_pandas(path: Path) -> np.ndarray:
    """What a user of pandas does to get the same arrays."""
    frame = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    frame.pop("label").to_numpy()
    return frame.to_numpy(dtype=float)


def svmlight_cases(folder: Path, rng: np.random.Generator) -> Iterator[Case]:
    samples = {
        "100,000 × 20 of 50,000, 16 digits": sparse.random(
            100_000, 50_000, 4e-4, "csr", float, rng
        ),
        "10,000 × 200 dense, 4 decimals": rng.standard_normal((10_000, 200)).round(4),
    }
    for name, X in samples.items():
        y = rng.integers(10, size=X.shape[0])
        whole, tenth = folder / "whole.svm", folder / "tenth.svm"
        for path, n in (whole, len(y)), (tenth, len(y) // 10):
            dump_svmlight_file(X[:n], y[:n], str(path), zero_based=False)
        yield name, whole, tenth
    for name in PUBLIC:
        yield Path(name).name, data.public(name), None


def csv_cases(folder: Path, rng: np.random.Generator) -> Iterator[Case]:
    samples = {
        "100,000 × 50, 17 digits": rng.standard_normal((100_000, 50)),
        "1,000,000 × 4, 3 decimals": rng.standard_normal((1_000_000, 4)).round(3),
        "20,000 × 784 pixels": rng.integers(256, size=(20_000, 784)),
    }
    for name, X in samples.items():
        frame = pd.DataFrame(X).add_prefix("x")
        frame["label"] = rng.choice(["red", "green", "blue"], len(X))
        whole, tenth = folder / "whole.csv", folder / "tenth.csv"
        frame.to_csv(whole, index=False)
        frame[: len(X) // 10].to_csv(tenth, index=False)
        yield name, whole, tenth


def measure(case: Case, peer: Callable) -> list[str]:
    name, path, tenth = case
    if abs(read(path).X - peer(path)).max() > 1e-12:
        raise SystemExit(f"{name}: linmc and its peer read different numbers")
    own, other = least_times(lambda: read(path), lambda: peer(path))
    growth = f"{own[0] / least_times(lambda: read(tenth))[0, 0]:.1f}×" if tenth else ""
    cpu, clock = own / other
    return [name, seconds(own[1]), seconds(other[1]), f"{clock:.2f}", f"{cpu:.2f}", growth]


def svmlight() -> None:
    cases = svmlight_cases(Path(FOLDER.name), np.random.default_rng(0))
    table("svmlight, against scikit-learn", HEADER, (measure(c, with_scikit_learn) for c in cases))


def csv() -> None:
    cases = csv_cases(Path(FOLDER.name), np.random.default_rng(0))
    table("CSV, against pandas", HEADER, (measure(case, with_pandas) for case in cases))


def parquet() -> None:
    rng, folder = np.random.default_rng(0), Path(FOLDER.name)
    frame = pd.DataFrame(rng.standard_normal((1_000_000, 19))).add_prefix("x")
    frame["label"] = rng.choice(["red", "green", "blue"], len(frame))
    whole, tenth = folder / "whole.parquet", folder / "tenth.parquet"
    frame.to_parquet(whole)
    frame[: len(frame) // 10].to_parquet(tenth)
    row = measure(("1,000,000 × 20", whole, tenth), with_pandas)
    table("Parquet, against pandas", HEADER, [row])


def in_new_process(module: str, function: str, path: Path) -> Callable[[], object]:
    code = f"from {module} import {function}; {function}({str(path)!r})"
    return lambda: subprocess.run([sys.executable, "-c", code], check=True)


def fashion() -> None:
    X, y, _, _ = data.flat("Fashion-MNIST")
    path = Path(FOLDER.name) / "fashion.svm"
    pairs = np.array([[f"{j + 1}:{v / 255:.16g}" for v in range(256)] for j in range(784)], object)
    with path.open("w") as file:
        for pixels, label in zip(np.rint(255 * X).astype(int), y, strict=True):
            inked = np.flatnonzero(pixels)
            file.write(f"{label} {' '.join(pairs[inked, pixels[inked]])}\n")
    if abs(read(path).X.toarray() - X).max() > 1e-15:  # which also fills Numba's cache
        raise SystemExit("linmc read other numbers than were written")

    def row(name: str, file: Path, turns: int) -> list[str]:
        own, peer = in_turns(
            in_new_process("linmc.datasets", "read", file),
            in_new_process("sklearn.datasets", "load_svmlight_file", file),
            turns=turns,
        )
        return [name, seconds(own), seconds(peer), f"{own / peer:.2f}"]

    files = ("20news", data.public(PUBLIC[0]), 3), ("Fashion-MNIST / 255, 16 digits", path, 1)
    table("svmlight in a new process, against scikit-learn", HEADER[:4], (row(*f) for f in files))


def sentences() -> None:
    def row(name: str) -> list[str]:
        path = data.public(name)
        n_tokens = sum(map(len, read(path).y))
        return [path.name, f"{n_tokens:,}", seconds(least_times(lambda: read(path))[0, 1])]

    names = "ud_english_atis/en_atis-ud-train.conllu.gz", "uner_english_ewt/ewt.dev.conll.gz"
    table("Sentences, with their features", ["File", "Tokens", "linmc"], map(row, names))


def encoding_rows(name: str, peer, inputs: Callable) -> Iterator[list[str]]:
    train = read(data.public(f"{name}/{name}.train.csv.gz"))
    X, plan = inputs(train.X), ColumnPlan(train.schema.features)

    def fit_transform() -> tuple[Encoder, object]:
        encoder = Encoder.of(cells := Cells.of(X, plan), train.schema, Recipe(scale=True), None)
        return encoder, encoder.encode(cells)

    encoder, _ = fit_transform()
    rows = [X[at : at + 1] for at in range(100)]
    works = {
        "fit and encode all": (1, fit_transform, lambda: peer.fit_transform(X)),
        "one row": (
            len(rows),
            lambda: [*map(encoder.transform, rows)],
            lambda: [*map(peer.transform, rows)],
        ),
    }
    for work, (n, *jobs) in works.items():
        own, other = least_times(*jobs) / n
        cpu, clock = own / other
        yield [f"{name}, {work}", seconds(own[1]), seconds(other[1]), f"{clock:.2f}", f"{cpu:.2f}"]


def encoding() -> None:
    words = CountVectorizer(binary=True, ngram_range=(1, 2))
    characters = CountVectorizer(binary=True, analyzer="char_wb", ngram_range=(3, 4))
    columns = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    ngrams = make_pipeline(make_union(words, characters), Normalizer())
    rows = [
        *encoding_rows("clinc150", ngrams, lambda X: X.iloc[:, 0].tolist()),
        *encoding_rows("adult", columns, lambda X: X),
    ]
    table("Encoding, against scikit-learn", ["Work", *HEADER[1:5]], rows)


if __name__ == "__main__":
    main(svmlight, fashion, csv, parquet, sentences, encoding)
