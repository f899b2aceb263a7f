"""NumPy arrays: an .npz file, or a folder with X.npy and y.npy."""

import io
import os

import numpy as np

from linmc.datasets._features import Positions
from linmc.datasets._labels import Written
from linmc.datasets._parsed import Parsed


def read_npz(path: str, data: bytes) -> Parsed:
    with np.load(io.BytesIO(data)) as arrays:
        return _parsed(arrays["X"].astype(float), arrays.get("y"))


def read_folder(path: str) -> Parsed:
    y = os.path.join(path, "y.npy")
    X = np.load(os.path.join(path, "X.npy"), mmap_mode="r")
    return _parsed(X, np.load(y) if os.path.exists(y) else None)


def _parsed(X: np.ndarray, y: np.ndarray | None) -> Parsed:
    return Parsed(X, None if y is None else Written.of(map(str, y.tolist())), Positions(X.shape[1]))
