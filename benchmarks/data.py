"""The benchmarks' data sets. The public ones are found through LINMC_DATA (see data/README.md)."""

import gzip
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_digits, load_svmlight_files
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from linmc._features.embedding import Embedding
from linmc.datasets import make_separable, read

ENCODER = "Xenova/all-MiniLM-L6-v2"
FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))

Split = tuple[Any, Any, Any, Any]  # training inputs and labels, then those of the test


def public(name: str) -> Path:
    if "LINMC_DATA" not in os.environ:
        sys.exit("this benchmark needs the public data sets: set LINMC_DATA (see data/README.md)")
    return Path(os.environ["LINMC_DATA"]) / name


def flat(name: str) -> Split:
    """Rows with classes from 0. A set without a test part is its own."""
    if name == "digits":
        X, y = load_digits(return_X_y=True)
        return X / 16, y, X / 16, y
    if name == "pendigits/100":
        X, y, X_test, y_test = flat("pendigits")
        return X / 100, y, X_test / 100, y_test
    if name == "OCR letters":
        words, labels, _ = ocr_words()
        X, y = np.concatenate(words, dtype=float), np.concatenate(labels)
        return X, y, X, y
    if name == "Fashion-MNIST":
        return (*_fashion("train"), *_fashion("t10k"))
    if name == "Banking77 embeddings":
        return (*_embedded("train"), *_embedded("test"))
    if name == "dna":
        files = ["dna/dna.scale.gz", "dna/dna.scale.t.gz"]
    else:
        stem = "omniglot21" if name == "omniglot" else name
        files = [f"{name}/{stem}.{part}.svm.gz" for part in ("train", "test")]
    X, y, X_test, y_test = load_svmlight_files([str(public(file)) for file in files])
    if name in ("clinc150", "20news"):
        weighting = TfidfTransformer().fit(X)
        X, X_test = weighting.transform(X), weighting.transform(X_test)
    else:
        X, X_test = X.toarray(), X_test.toarray()
    if name == "omniglot":
        X, X_test = normalize(X), normalize(X_test)
    classes = np.unique(y)
    return X, np.searchsorted(classes, y), X_test, np.searchsorted(classes, y_test)


def reshuffled(name: str, seed: int, m: int | None = None) -> Split:
    """A set's training and test files, pooled and split again, by default at their old sizes.

    Several test files come from other writers or dates, and no bound covers that. Tables and
    texts are DataFrames, and nothing is fitted to any rows.
    """
    X, y, size = _pooled(name)
    parts = np.split(np.random.default_rng(seed).permutation(len(y)), [m or size])
    return tuple(
        v for rows in parts for v in (X.iloc[rows] if hasattr(X, "iloc") else X[rows], y[rows])
    )


@cache
def _pooled(name: str) -> tuple[Any, np.ndarray, int]:
    stem = f"{name.lower()}/{name.lower()}"
    if name in ("adult", "Banking77", "clinc150"):
        train = read(public(f"{stem}.train.csv.gz"))
        test = read(public(f"{stem}.test.csv.gz"), like=train)
        return pd.concat([train.X, test.X], ignore_index=True), np.r_[train.y, test.y], len(train.y)
    if name == "dna":
        X, y, X_test, y_test = flat(name)
        return np.r_[X, X_test], np.r_[y, y_test], len(y)
    files = [str(public(f"{stem}.{part}.svm.gz")) for part in ("train", "test")]
    X, y, X_test, y_test = load_svmlight_files(files)
    return sparse.vstack([X, X_test], format="csr"), np.r_[y, y_test].astype(int), len(y)


def noisy(m: int) -> tuple[np.ndarray, np.ndarray]:
    """Gaussian rows of 64 features and about unit length, 10 classes, a tenth relabelled."""
    X, y = make_separable(m, 64, 10, random_state=0)
    rng = np.random.default_rng(0)
    return X / 8, np.where(rng.random(m) < 0.1, rng.integers(10, size=m), y)


def ocr_words() -> tuple[list[np.ndarray], list[np.ndarray], np.ndarray]:
    """Images, letters from 0, and each word's fold."""
    path = public("ocr/letter.data.gz")
    words = read(path)
    with gzip.open(path, "rt") as lines:
        cells = (line.split("\t", 6) for line in lines)
        folds = np.array([int(cell[5]) for cell in cells if cell[2] == "-1"])
    letters = np.unique(np.concatenate(words.y))
    return words.X, [np.searchsorted(letters, word) for word in words.y], folds


@cache
def _embedded(part: str) -> tuple[np.ndarray, np.ndarray]:
    frame = pd.read_csv(public(f"banking77/banking77.{part}.csv.gz"))
    X = Embedding.named(ENCODER).of(list(frame["text"]))
    return X, np.unique(frame["category"], return_inverse=True)[1]


def _fashion(part: str) -> tuple[np.ndarray, np.ndarray]:
    images = gzip.decompress((FASHION / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((FASHION / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    X = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784) / 255
    return X, np.frombuffer(labels, np.uint8, offset=8).astype(np.int64)
