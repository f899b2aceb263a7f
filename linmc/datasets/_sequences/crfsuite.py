"""CRFsuite's format: a label and attributes on each line, and a blank line after a sequence."""

import re
from array import array
from collections import defaultdict
from itertools import count, repeat

import numpy as np
from scipy import sparse

from linmc._base.messages import fault, listed, quoted
from linmc._schema.coded import Coded
from linmc._schema.features import Attributes
from linmc._schema.numbers import PLAIN, to_float
from linmc._schema.schema import Schema
from linmc.datasets._options import ColumnOptions
from linmc.datasets._parsed import Parsed
from linmc.datasets._text import Text

_BLOCK = 2**20  # bytes
_NAME = re.compile(r"(?:\\[:\\]|[^:])*+")
_ESCAPE = re.compile(r"\\([:\\])")


def read_crfsuite(text: Text, like: Schema | None, options: ColumnOptions) -> Parsed:
    number: dict[str, int] = defaultdict(count().__next__)  # of each distinct field
    entries, sizes, labels, filled = array("i"), [], [], []
    for block in text.blocks(_BLOCK):
        lines = block[:-1].decode().split("\n")
        filled += [bool(line) and not line.isspace() for line in lines]
        items = [line.partition("\t") for line in lines if line and not line.isspace()]
        labels += [label for label, _, _ in items]
        sizes += [fields.count("\t") + 1 for _, _, fields in items]
        if items:
            joined = "\t".join([fields for _, _, fields in items])
            entries.fromlist(list(map(number.__getitem__, joined.split("\t"))))
    if not labels:
        raise fault(text.path, "the file is empty: it has no items.")
    rows, fields = np.flatnonzero(filled) + 1, np.frombuffer(entries, np.intc)
    indptr = np.cumsum([0, *sizes])

    attributes = list(map(_attribute, number))
    names, weights = [name for name, _ in attributes], np.array([w for _, w in attributes])
    if (bad := np.isnan(weights)).any():
        at = bad[fields].argmax()
        row = indptr.searchsorted(at, side="right") - 1
        raise fault(
            text.path,
            f"{quoted(list(number)[fields[at]])} does not end in a finite weight. Write a colon "
            "within a name as \\:.",
            rows[row],
            at - indptr[row] + 2,
        )
    if like is None and not any(names):
        raise fault(text.path, "no item has an attribute. A tab comes before each.")
    features = like.features if like else Attributes(tuple(sorted(set(names) - {""})))
    column = {name: at for at, name in enumerate(features.feature_names or ())}
    columns = np.fromiter(map(column.get, names, repeat(-1)), np.int32)
    weights[columns < 0] = 0
    shape = len(labels), features.n_features
    X = sparse.csr_matrix((weights[fields], columns.clip(0)[fields], indptr), shape=shape)
    X.sum_duplicates()
    X.eliminate_zeros()
    if not np.isfinite(X.data).all():
        raise fault(text.path, "the weights of a repeated attribute add up to infinity.")
    starts = np.flatnonzero(np.diff(rows, prepend=-1) > 1)
    notes = []
    if like is None and len(bare := rows[np.diff(X.indptr) == 0]):
        notes = [f"An item has a label and no attributes on line {listed(bare)}. Is it a title?"]
    return Parsed(X, _labels(text.path, labels, rows), features, rows, starts, 1, notes)


def _attribute(field: str) -> tuple[str, float]:
    """The name and the weight, which is NaN if it is no number."""
    field = field.rstrip(" ") if field.isspace() or ":" in field else field
    if ":" not in field and "\\" not in field:
        return field, 1.0
    name = _name(field)
    written = field[len(name) + 1 :].strip() or "1"
    weight = to_float(written, ".") if PLAIN.fullmatch(written) else None
    return _ESCAPE.sub(r"\1", name), np.nan if weight is None else weight


def _name(field: str) -> str:
    """A field up to its first colon that is not escaped."""
    found = _NAME.match(field)
    return found[0] if found else ""


def _labels(path: str, cells: list[str], lines: np.ndarray) -> Coded:
    labels = Coded.of(cells)
    for code, label in enumerate(labels.spellings):
        if label.startswith("@weight"):
            message = "sequences cannot have weights in linmc. Remove the lines with @weight."
            raise fault(path, message, lines[labels.first_row(code)])
    return labels.respelt(lambda label: _ESCAPE.sub(r"\1", label.strip()))
