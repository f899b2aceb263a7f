"""Matrices of numbers, dense or sparse."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

Matrix: TypeAlias = np.ndarray | sp.csr_array | sp.csr_matrix


def numbers(X: object, name: str = "X") -> Matrix:
    """`X` as a real array or a CSR matrix without repeated entries; copied only if need be."""
    if type(X) is np.ndarray and X.dtype.kind in "biuf":  # the usual case, met for every word
        return X
    try:
        found = _csr(X) if sp.issparse(X) else X if isinstance(X, np.memmap) else np.asarray(X)
        found = found.astype(np.float64) if found.dtype == object else found
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    if found.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {found.dtype}")
    return found


def stack(parts: Sequence[Matrix]) -> Matrix:
    """The rows of all, which are sparse if any part is."""
    if len(parts) == 1:
        return parts[0]
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    rows = [part if sp.issparse(part) else sp.csr_matrix(part) for part in parts]
    return sp.vstack(rows, format="csr")


def row_out_of_range(X: Matrix) -> int | None:
    """The first row that points outside a CSR matrix. SciPy does not look, and nor do kernels."""
    if isinstance(X, np.ndarray):
        return None
    indices = X.indices.view(f"u{X.indices.itemsize}")  # a negative index becomes a large one
    if indices.max(initial=0) < max(X.shape[1], 1):
        return None
    return int(np.searchsorted(X.indptr, np.argmax(indices >= X.shape[1]), side="right")) - 1


def _csr(X: sp.sparray) -> sp.csr_array:
    if X.format == "csc":
        X.check_format()  # the conversion trusts the indices
    X = X.tocsr()
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
