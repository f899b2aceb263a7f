"""The svmlight format of LIBSVM and LIBLINEAR."""

import numpy as np
from scipy import sparse

from linmc.datasets._features import Features, Indices
from linmc.datasets._labels import Written
from linmc.datasets._messages import fault
from linmc.datasets._parsed import Parsed
from linmc.datasets._text import Text


def read_svmlight(text: Text, like: Features | None) -> Parsed:
    lines, labels, rows, indices, values = [], [], [], [], []
    for number, line in text.lines():
        if words := line.partition("#")[0].split():
            if ":" not in words[0]:
                labels.append(words.pop(0))
            for index, _, value in (word.partition(":") for word in words):
                if index != "qid":
                    rows.append(len(lines))
                    indices.append(int(index))
                    values.append(float(value))
            lines.append(number)
    if not lines:
        raise fault(text.path, "the file is empty.")
    found = np.array(indices, dtype=np.uint64)
    features = like if isinstance(like, Indices) else Indices.of(np.unique(found))
    known = np.concatenate([np.arange(a, b + 1, dtype=np.uint64) for a, b in features.spans])
    keep = np.isin(found, known)
    at = np.array(rows)[keep], np.searchsorted(known, found[keep])
    X = sparse.csr_matrix((np.array(values)[keep], at), shape=(len(lines), len(known)))
    return Parsed(X, Written.of(labels) if labels else None, features, np.array(lines))
