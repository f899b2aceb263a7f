"""Text models: what a sentence embedding gains, and what shrinking costs."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import linmc

from . import data
from .measuring import main, seconds, table


def _files(name: str) -> list[pd.DataFrame]:
    return [pd.read_csv(data.public(f"{name}/{name}.{part}.csv.gz")) for part in ("train", "test")]


def embeddings() -> None:
    training, test = _files("banking77")
    samples = {f"2,000, seed {seed}": training.sample(2000, random_state=seed) for seed in range(3)}

    def rows() -> Iterator[list[str]]:
        for name, sample in ({"all": training} | samples).items():
            row = [name]
            for embed in None, data.ENCODER:
                start = time.perf_counter()
                model = linmc.train(sample, label="category", reserve=0, embed=embed)
                elapsed = time.perf_counter() - start
                row += [f"{1 - model.score(test, test['category']):.2%}", seconds(elapsed)]
            yield row

    header = ["Rows", "Error, n-grams", "Training", "Error, with the embedding", "Training"]
    table("Banking77, with no reserve", header, rows())


def sizes() -> None:
    training, test = _files("clinc150")

    def rows(path: Path) -> Iterator[list[str]]:
        for size in None, "800kB", "200kB":
            linmc.train(training, label="intent", max_size=size).save(path)
            model = linmc.load(path)
            right, n_features = model.score(test, test["intent"]), model.report.features
            yield [size or "none", f"{path.stat().st_size:,}", f"{n_features:,}", f"{right:.2%}"]

    with tempfile.TemporaryDirectory() as folder:
        header = ["`--max-size`", "Bytes", "N-grams", "Right on the test file"]
        table("clinc150", header, rows(Path(folder) / "model"))


if __name__ == "__main__":
    main(embeddings, sizes)
