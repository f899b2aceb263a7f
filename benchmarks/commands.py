"""The whole `linmc train` against `liblinear-train -s 4 -B 1`, from the same svmlight file.

LIBLINEAR's command comes in Debian's package liblinear-tools.
"""

import gzip
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file

from . import data
from .crammer_singer import loosest
from .measuring import in_turns, main, seconds, table, timed

AS_THE_PEER = "--reserve", 0, "--plain"  # every row is trained on, and nothing is chosen
FILES = {
    "dna": "dna/dna.scale.gz",
    "clinc150": "clinc150/clinc150.train.svm.gz",
    "20news": "20news/20news.train.svm.gz",
}


def run(*command: object, **environment: str) -> None:
    words, settings = list(map(str, command)), os.environ | environment
    subprocess.run(words, env=settings, check=True, capture_output=True)


def write(name: str, path: Path) -> None:
    if name in FILES:
        path.write_bytes(gzip.decompress(data.public(FILES[name]).read_bytes()))
        return
    X, y = data.flat(name)[:2]
    pairs = np.array([[f" {j + 1}:{v / 255:.6g}" for v in range(256)] for j in range(784)], object)
    with path.open("w") as file:
        for pixels, label in zip(np.rint(255 * X).astype(int), y, strict=True):
            [used] = pixels.nonzero()
            print(label, *pairs[used, pixels[used]], sep="", file=file)


def weights_in(model: Path) -> np.ndarray:
    lines = model.read_text().splitlines()
    labels = np.array(lines[2].split()[1:], float)
    return np.loadtxt(lines[lines.index("w") + 1 :]).T[np.argsort(labels)]


def row(name: str, C: float) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        file, theirs, ours = (Path(folder, part) for part in ("data.svm", "theirs", "ours"))
        write(name, file)
        X, labels = load_svmlight_file(file)
        y = np.unique(labels, return_inverse=True)[1]
        X = sp.hstack([X, np.ones((len(y), 1))], "csr")

        def peer(tolerance: float) -> None:
            run("liblinear-train", "-s", 4, "-B", 1, "-c", C, "-e", tolerance, "-q", file, theirs)

        tolerance = loosest(lambda e: peer(e) or weights_in(theirs), X, y, C)
        train = sys.executable, "-m", "linmc", "train", file, "--model", ours, *AS_THE_PEER
        own = partial(run, *train, "-C", C, NUMBA_CACHE_DIR=f"{folder}/kernels")
        very_first = timed(own, 0).first
        later, elapsed = in_turns(own, partial(peer, tolerance), turns=3)
    times = map(seconds, (elapsed, later))
    return [f"{name}, C = {C:g}", *times, f"{elapsed / later:.2f}×", seconds(very_first)]


def compare(cases: dict[str, float]) -> None:
    header = ["File", "liblinear-train", "linmc train", "Speed-up", "Very first run"]
    table("The whole command", header, map(row, cases, cases.values()))


def small() -> None:
    compare({"dna": 0.1, "clinc150": 0.1})
    imports = partial(run, sys.executable, "-c", "import numpy, scipy.sparse, pandas, numba")
    print(f"\nImporting NumPy, SciPy, pandas and Numba: {seconds(timed(imports, 5).later)}")


def large() -> None:
    compare({"20news": 0.1, "Fashion-MNIST": 0.01})


if __name__ == "__main__":
    main(small, large)
