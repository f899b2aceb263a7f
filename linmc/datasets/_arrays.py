"""NumPy arrays: an .npz file, or a folder with X.npy and y.npy."""

import io
import math
import os
import zipfile
from typing import IO

import numpy as np

from linmc._base.limits import require_memory
from linmc._base.messages import fault, listed, quoted
from linmc._schema.coded import Coded
from linmc._schema.features import Positions
from linmc._schema.schema import Schema
from linmc.datasets._content import Content, as_damage
from linmc.datasets._options import ColumnOptions
from linmc.datasets._parsed import Parsed

_NUMPY = "NumPy's format"


def read_npz(content: Content, like: Schema | None, options: ColumnOptions) -> Parsed:
    path, data = content
    with as_damage(path, _NUMPY):
        archive = zipfile.ZipFile(io.BytesIO(data))
    names = archive.namelist()
    if "X.npy" not in names:
        held = listed([quoted(name.removesuffix(".npy")) for name in names]) or "nothing"
        advice = "Write it with numpy.savez(path, X=X, y=y)."
        if "mimetype" in names:
            held, advice = "a spreadsheet", "Save it as xlsx or CSV."
        raise fault(path, f"the archive has no array X: it holds {held}. {advice}")

    def load(name: str) -> np.ndarray:
        with as_damage(path, _NUMPY):
            stream = archive.open(f"{name}.npy")
        return _load(f"{path}, array {name}", stream, archive.getinfo(f"{name}.npy").file_size)

    X = _checked_features(path, load("X"))
    if X.dtype != np.float32:
        require_memory(X.nbytes + 8 * X.size, f"{path}: X, with {X.size:,} numbers,")
        with np.errstate(all="ignore"):
            X = X.astype(float, copy=False)
    if not np.isfinite(X).all():
        row, column = np.unravel_index(np.isfinite(X).argmin(), X.shape)
        raise fault(path, f"X[{row}, {column}] is {X[row, column]}. Fill it in, or remove the row.")
    labels = _labels(path, load("y"), len(X)) if "y.npy" in names else None
    return Parsed(X, labels, Positions(X.shape[1]))


def read_folder(path: str) -> Parsed:
    """X is mapped and not looked at: its values are checked as they are used."""
    x_path, y_path = os.path.join(path, "X.npy"), os.path.join(path, "y.npy")
    if not os.path.isfile(x_path):
        raise fault(
            path, "this is a folder without X.npy. Name a data file, or add X.npy and y.npy."
        )
    with open(x_path, "rb") as stream:
        _array_size(x_path, stream, os.path.getsize(x_path))
    with as_damage(x_path, _NUMPY):
        X = np.load(x_path, mmap_mode="r")
    X, labels = _checked_features(path, X), None
    if os.path.exists(y_path):
        with open(y_path, "rb") as stream:
            labels = _labels(path, _load(y_path, stream, os.path.getsize(y_path)), len(X))
    return Parsed(X, labels, Positions(X.shape[1]))


def _array_size(path: str, stream: IO[bytes], n_bytes: int) -> int:
    """The bytes of the array that starts here, once its header has been checked."""
    npy = np.lib.format
    with as_damage(path, _NUMPY):
        old = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)
    if dtype.hasobject:
        raise fault(
            path,
            "it holds Python objects, which cannot be loaded safely. Save X.astype(float), dense, "
            "and y.astype(str).",
        )
    size = math.prod(shape) * max(dtype.itemsize, 1)
    if size > n_bytes - stream.tell():
        raise fault(path, f"cut short: shape {shape} needs {size:,} bytes, and it has {n_bytes:,}.")
    return size


def _load(path: str, stream: IO[bytes], n_bytes: int) -> np.ndarray:
    require_memory(_array_size(path, stream, n_bytes), path)
    with as_damage(path, _NUMPY):
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)


def _checked_features(path: str, X: np.ndarray) -> np.ndarray:
    if X.ndim != 2:
        raise fault(path, f"X has shape {X.shape}. Reshape it to a row for each example.")
    if X.size == 0:
        raise fault(path, f"X is empty: it has shape {X.shape}.")
    if X.dtype.kind not in "biuf":
        raise fault(path, f"X has type {X.dtype}, and features are real numbers.")
    return X


def _labels(path: str, y: np.ndarray, n_rows: int) -> Coded:
    if y.shape not in ((n_rows,), (n_rows, 1)):
        raise fault(path, f"X has {n_rows:,} rows and y has shape {y.shape}. Give one label a row.")
    if y.dtype.kind not in "biufSU":
        raise fault(path, f"y has type {y.dtype}, and labels are numbers or text.")
    distinct, first, codes = np.unique(y.ravel(), return_index=True, return_inverse=True)
    order = first.argsort()
    with as_damage(path, _NUMPY):
        spellings = [_spelling(label) for label in distinct[order]]
    return Coded(tuple(spellings), order.argsort()[codes]).respelt(str)


def _spelling(label: np.generic) -> str:
    if isinstance(label, np.floating) and abs(float(label)) >= 2**24 and label.is_integer():
        return str(int(label))  # the shortest decimal of a large float is another whole number
    return (label if isinstance(label, bytes) else str(label).encode()).decode()
