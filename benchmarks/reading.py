"""`linmc.datasets.read` against scikit-learn's svmlight reader and pandas' CSV reader.

Run as `python -m benchmarks.reading`. The public data sets join in where LINMC_DATA is set.
A ratio is linmc's time over the peer's. "Tenfold rows" is linmc's CPU time over that for a tenth
of the file.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from linmc.datasets import read

PUBLIC = [
    "20news/20news.train.svm.gz",
    "clinc150/clinc150.train.svm.gz",
    "dna/dna.scale.gz",
    "omniglot/omniglot21.train.svm.gz",
    "pendigits/pendigits.train.svm.gz",
]

Case = tuple[str, Path, Path | None]  # name, file, and a file of a tenth of its rows


def least_times(*jobs: Callable[[], object], repeats: int = 5) -> np.ndarray:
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
    frame = pd.read_csv(path)
    frame.pop("label").to_numpy()
    return frame.to_numpy(dtype=float)


def svmlight_cases(folder: Path, rng: np.random.Generator) -> Iterator[Case]:
    samples = {
        "200,000 × 20 of 50,000, 16 digits": sparse.random(
            200_000, 50_000, 4e-4, "csr", float, rng
        ),
        "20,000 × 200 dense, 4 decimals": rng.standard_normal((20_000, 200)).round(4),
    }
    for name, X in samples.items():
        y = rng.integers(10, size=X.shape[0])
        whole, tenth = folder / "whole.svm", folder / "tenth.svm"
        for path, n in (whole, len(y)), (tenth, len(y) // 10):
            dump_svmlight_file(X[:n], y[:n], str(path), zero_based=False)
        yield f"svmlight, {name}", whole, tenth
    for name in PUBLIC if "LINMC_DATA" in os.environ else ():
        yield Path(name).name, Path(os.environ["LINMC_DATA"], name), None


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
        yield f"CSV, {name}", whole, tenth


def measure(case: Case, peer_name: str, peer: Callable) -> str:
    name, path, tenth = case
    ours, theirs = read(path).X, peer(path)
    if abs(ours - theirs).max() > 1e-12:
        raise SystemExit(f"{name}: linmc and {peer_name} read different numbers")
    own, other = least_times(lambda: read(path), lambda: peer(path))
    growth = f"{own[0] / least_times(lambda: read(tenth))[0, 0]:.1f}×" if tenth else ""
    cpu, clock = own / other
    cells = (
        name,
        f"{own[1]:.3f}",
        peer_name,
        f"{other[1]:.3f}",
        f"{clock:.2f}",
        f"{cpu:.2f}",
        growth,
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    print("| File | linmc (s) | Peer | Peer (s) | Ratio | Ratio of CPU time | Tenfold rows |")
    print("|---|---:|---|---:|---:|---:|---:|")
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for case in svmlight_cases(Path(folder), rng):
            print(measure(case, "scikit-learn", with_scikit_learn), flush=True)
        for case in csv_cases(Path(folder), rng):
            print(measure(case, "pandas", with_pandas), flush=True)


if __name__ == "__main__":
    main()
