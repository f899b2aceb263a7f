"""How good predictions are: by class, by entity, and by how many are answered."""

import re
from collections.abc import Sequence

import numpy as np

from linmc._model import Counts

_ENTITY_TAG = re.compile(r"O|[BIESLUM](-.+)?")


def class_counts(names: Sequence[str], true: np.ndarray, best: np.ndarray) -> dict[str, Counts]:
    """For each class that occurs or is predicted. Labels are positions among the `names`."""
    return _counts(names, true, best, true[true == best])


def are_entity_tags(names: Sequence[str]) -> bool:
    """Whether these are tags such as O, B-LOC and I-LOC; or with no type, as B, M, E and S."""
    typed = any("-" in name for name in names)
    return all(map(_ENTITY_TAG.fullmatch, names)) and (typed or "B" in names)


def entity_counts(
    names: Sequence[str], true: np.ndarray, best: np.ndarray, starts: np.ndarray
) -> dict[str, Counts]:
    """For each type. An entity is right if its type and both its ends are, as in conlleval."""
    kinds_of = [name[2:] or "_" * (name != "O") for name in names]  # seqeval calls no type _
    types, type_of = np.unique(kinds_of, return_inverse=True)
    marks = np.array([name[0] for name in names])
    opening, closing = np.isin(marks, list("BSU")), np.isin(marks, list("ESLU"))

    def entities(tags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At each position, the length of the entity that starts there, or 0; and the type."""
        kinds = type_of[tags]
        cuts = np.zeros(len(tags) + 1, bool)
        cuts[1:-1] = (kinds[1:] != kinds[:-1]) | opening[tags[1:]] | closing[tags[:-1]]
        cuts[starts] = True
        lengths, edges = np.zeros(len(tags), int), np.flatnonzero(cuts)
        lengths[edges[:-1]] = np.diff(edges)
        return lengths * (marks != "O")[tags], kinds

    (length, kind), (length_found, kind_found) = entities(true), entities(best)
    right = (length > 0) & (length == length_found) & (kind == kind_found)
    return _counts(types.tolist(), kind[length > 0], kind_found[length_found > 0], kind[right])


def error_by_coverage(confidence: np.ndarray, wrong: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each threshold on the confidence, the share of examples answered and their error."""
    order = np.argsort(-confidence)
    ranked = confidence[order]
    answered = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True)) + 1
    return answered / len(order), np.cumsum(wrong[order])[answered - 1] / answered


def _counts(names: Sequence[str], *labels: np.ndarray) -> dict[str, Counts]:
    columns = (np.bincount(some, minlength=len(names)).tolist() for some in labels)
    rows = zip(names, *columns, strict=True)
    return {name: Counts(*counts) for name, *counts in rows if any(counts)}
