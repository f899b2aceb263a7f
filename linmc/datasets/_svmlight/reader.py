"""From the blocks of a file to a CSR matrix with the columns of training."""

import os
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse

from linmc._base.messages import counted, fault, listed, quoted
from linmc._engine import has_numba
from linmc._schema.coded import Coded
from linmc._schema.features import Indices
from linmc._schema.schema import Schema
from linmc.datasets._options import ColumnOptions
from linmc.datasets._parsed import Parsed
from linmc.datasets._svmlight.block import Block, parse_block
from linmc.datasets._text import Text

_BLOCK = 2**18  # bytes parsed at a time, so that the work stays in the cache
_COMPILED_BLOCK = 2**21
_COMPILED_FROM = 2**25  # bytes
_THREADS = 4
_HOLDS_PAIR = re.compile(r"[0-9]:[-+.0-9]")


def read_svmlight(text: Text, like: Schema | None, options: ColumnOptions) -> Parsed:
    lines, labels, indptr, indices, values = _examples(text)
    if not labels:
        raise fault(text.path, "the file is empty: it has no examples.")
    if like is None and not len(indices):
        raise fault(text.path, "no example has a feature. Is this svmlight? If not, set --format.")
    occurring, positions, index_at = _distinct(indices)
    X = sparse.csr_matrix((values, positions, indptr), shape=(len(lines), len(index_at)))
    if not X.has_canonical_format:
        X = sparse.csr_matrix(X)  # which forgets that verdict
        X.sort_indices()
    if not X.has_canonical_format:
        row, column = _first_repeat(X)
        raise fault(text.path, f"index {index_at[column]} occurs twice. Keep one.", lines[row])
    features = like.features if like else Indices.of(occurring)
    notes = []
    if isinstance(features, Indices):
        spans = features.spans
    else:
        first = _first_index(text, occurring, features.n_features)
        spans = ((first, first + features.n_features - 1),)
        notes.append(f"Took index {first} as the first feature of the training data.")
    X, unseen = _in_columns(X, index_at, occurring, spans)
    coded = _labels(text, labels, lines)
    if like is None and coded and {s.lstrip("+") for s in coded.spellings} == {"-1", "0", "1"}:
        notes.append("The label 0 is a third class. If it marks unlabelled rows, remove those.")
    return Parsed(X, coded, features, lines, None, 1, notes + unseen)


def _first_index(text: Text, occurring: np.ndarray, n_features: int) -> int:
    """Whether a file counts from 0 or 1, for training data that did not number their features."""
    if not len(occurring) or occurring[0] == 0 or b"indices are zero-based" in text.data[:200]:
        return 0
    if occurring[-1] >= n_features or b"indices are one-based" in text.data[:200]:
        return 1
    raise fault(
        text.path,
        f"the indices may count from 0 or from 1, since neither 0 nor {n_features} occurs, and "
        f"the training data were no svmlight file. To one line add 0:0 if they count from 0, as "
        f"scikit-learn writes them, or {n_features}:0 if they count from 1.",
    )


def _examples(text: Text) -> tuple[np.ndarray, list[bytes], np.ndarray, np.ndarray, np.ndarray]:
    """The line and label of each example, and the three arrays of a CSR matrix."""
    most = len(text.data) // 4  # pairs; memory that is never written costs nothing
    indices, values = np.empty(most, np.int32), np.empty(most)
    lines, labels, sizes = [], [], [np.zeros(1, np.int64)]
    first_line, n_pairs = 1, 0
    for piece, plain in _pieces(text):
        block = plain or parse_block(text.path, text.data[piece], first_line)
        if block.indices.itemsize > indices.itemsize:
            narrow, indices = indices[:n_pairs], np.empty(most, np.uint64)
            indices[:n_pairs] = narrow
        place = slice(n_pairs, n_pairs := n_pairs + len(block.values))
        indices[place], values[place] = block.indices, block.values
        lines.append(block.lines + first_line)
        labels += block.labels
        sizes.append(block.sizes)
        first_line += block.n_lines
    indices.resize(n_pairs, refcheck=False)
    values.resize(n_pairs, refcheck=False)
    return np.concatenate(lines), labels, np.concatenate(sizes).cumsum(), indices, values


def _pieces(text: Text) -> Iterator[tuple[slice, Block | None]]:
    """The pieces of the file in order, each with its block if that is parsed already."""
    if len(text.data) < _COMPILED_FROM or not has_numba():
        yield from ((piece, None) for piece in text.pieces(size=_BLOCK))
        return
    from linmc.datasets._svmlight.compiled import parse_plain_block

    def parsed(piece: slice) -> tuple[slice, Block | None]:
        return piece, parse_plain_block(text.data, piece)

    n_threads = min(_THREADS, os.cpu_count() or 1)
    with ThreadPoolExecutor(n_threads) as pool:
        ahead: deque = deque()  # only a few, so that their memory is used again
        for piece in text.pieces(size=_COMPILED_BLOCK):
            ahead.append(pool.submit(parsed, piece))
            if len(ahead) > 2 * n_threads:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


def _distinct(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The indices that occur, a position for each entry, and the index at each position.

    Small indices are their own positions, which saves a sort.
    """
    if not len(indices) or (largest := int(indices.max())) > min(4 * len(indices), 2**31 - 2):
        occurring, positions = np.unique(indices, return_inverse=True)
        return occurring.astype(np.uint64), positions, occurring.astype(np.uint64)
    occurs = np.zeros(largest + 1, dtype=bool)
    for at in range(0, len(indices), _BLOCK):
        occurs[indices[at : at + _BLOCK].astype(np.intp)] = True
    index_at = np.arange(largest + 1, dtype=np.uint64)
    return index_at[occurs], indices.astype(np.int32, copy=False), index_at


def _first_repeat(X: sparse.csr_matrix) -> tuple[int, int]:
    entries = X.tocoo()
    at = np.argmax((np.diff(entries.row) == 0) & (np.diff(entries.col) == 0))
    return entries.row[at], entries.col[at]


def _in_columns(
    X: sparse.csr_matrix,
    index_at: np.ndarray,
    occurring: np.ndarray,
    spans: tuple[tuple[int, int], ...],
) -> tuple[sparse.csr_matrix, list[str]]:
    """Move the columns of X, which stand for `index_at`, to their places in `spans`."""
    notes, n_features = [], sum(last - first + 1 for first, last in spans)
    firsts, lasts = np.array(spans, dtype=np.uint64).T
    sizes = lasts - firsts + 1
    span = np.searchsorted(lasts, occurring).clip(max=len(spans) - 1)
    known = (firsts[span] <= occurring) & (occurring <= lasts[span])
    columns = ((sizes.cumsum() - sizes)[span] + (occurring - firsts[span]))[known]
    columns = columns.astype(np.int32 if n_features < 2**31 else np.int64)
    positions = index_at.searchsorted(occurring[known])
    if not known.all():
        unseen = occurring[~known]
        notes.append(
            f"Ignored {counted(len(unseen), 'feature')} that the training data did not have: "
            f"{listed(unseen)}."
        )
        X, positions = X[:, positions], np.arange(len(positions))
    shifts = np.unique(columns - positions)
    if len(shifts) == 1 and columns.dtype == X.indices.dtype:
        X.indices += int(shifts[0])
        indices = X.indices
    else:
        moved = np.zeros(X.shape[1], columns.dtype)
        moved[positions] = columns
        indices = moved[X.indices]
    shape = X.shape[0], n_features
    return sparse.csr_matrix((X.data, indices, X.indptr), shape=shape), notes


def _labels(text: Text, labels: list[bytes], lines: np.ndarray) -> Coded | None:
    if not any(labels):
        return None
    written = Coded.of(map(bytes.decode, labels))
    for code, label in enumerate(written.spellings):
        if _HOLDS_PAIR.search(label):
            problem = "is neither a label nor index:value. Set them apart with plain spaces."
        elif "," in label:
            problem = "is a list of labels, and multilabel data are not supported."
        else:
            continue
        raise fault(text.path, f"{quoted(label)} {problem}", lines[written.first_row(code)], 1)
    return written
