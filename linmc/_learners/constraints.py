"""Forbidden transitions, from the user's labels to the numbers of classes."""

import numpy as np

from linmc._base.labelled import Labelled
from linmc._base.sequences import locate
from linmc._learners.options import Constraints

START = -1


def forbidden_pairs(constraints: Constraints, classes: np.ndarray) -> tuple[tuple[int, int], ...]:
    """The pairs (before, after) that may not occur. `START` is before the first position."""
    labels = classes.tolist()
    if constraints is None:
        return ()
    if isinstance(constraints, str):
        if not any(str(label).startswith(("B-", "I-")) for label in labels):
            raise ValueError(
                f"The constraints 'bio' are for tags like 'B-LOC' and 'I-LOC', not {labels[0]!r}."
            )
        return tuple(
            (before, after)
            for after, tag in enumerate(map(str, labels))
            if tag.startswith("I-")
            for before, previous in enumerate(["", *labels], START)
            if previous not in (tag, "B" + tag[1:])
        )
    number = {label: i for i, label in enumerate(labels)}
    for label in (label for pair in constraints for label in pair if label not in number):
        raise ValueError(f"The constraints name {label!r}, which no training sequence has.")
    return tuple(sorted({(number[before], number[after]) for before, after in constraints}))


def check_labels(
    sample: Labelled, constraints: Constraints, lines: np.ndarray | None = None
) -> None:
    """Refuse training labels that break the constraints, and name the first place.

    `lines` holds the line of a file on which each sequence starts.
    """
    if constraints is None:
        return
    k = len(sample.classes)
    banned = np.zeros((k + 1, k), bool)  # the last row is START
    for pair in forbidden_pairs(constraints, sample.classes):
        banned[pair] = True
    after = sample.labels
    before = np.roll(after, 1)
    before[sample.starts[:-1]] = START
    if (broken := np.flatnonzero(banned[before, after])).size:
        labels, at = sample.classes.tolist(), broken[0]
        place = locate(sample.starts, at)
        if lines is not None:
            number = np.searchsorted(sample.starts, at, side="right") - 1
            place += f" (from 0; it starts on line {lines[number]:,})"
        how = "comes first" if before[at] == START else f"follows {labels[before[at]]!r}"
        more = f" So do {len(broken) - 1:,} more labels." if len(broken) > 1 else ""
        raise ValueError(
            f"In {place}, {labels[after[at]]!r} {how}, which breaks the constraints.{more} "
            "Correct the labels, or drop the constraints."
        )
