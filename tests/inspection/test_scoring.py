"""Scores, against scikit-learn's and seqeval's."""

import numpy as np
import pytest
from seqeval.metrics import classification_report
from sklearn.metrics import precision_recall_fscore_support

from linmc._base.sequences import offsets
from linmc._inspection.scoring import (
    are_entity_tags,
    class_counts,
    entity_counts,
    error_by_coverage,
)


@pytest.mark.parametrize("marks", ["BI", "I", "BIES"])
@pytest.mark.parametrize("seed", range(5))
def test_entities_are_counted_as_seqeval_counts_them_even_if_ill_formed(marks, seed):
    random = np.random.default_rng(seed)
    names = np.array(["O", *(f"{m}-{kind}" for m in marks for kind in ("LOC", "PER", "A-B"))])
    starts = offsets(random.integers(1, 9, 60))
    true, noise = random.integers(len(names), size=(2, starts[-1]))
    best = np.where(random.random(len(true)) < 0.3, noise, true)
    tagged = ([list(s) for s in np.split(names[tags], starts[1:-1])] for tags in (true, best))
    expected = classification_report(*tagged, output_dict=True, zero_division=0)
    counts = entity_counts(names.tolist(), true, best, starts)
    assert list(counts) == ["A-B", "LOC", "PER"]
    for kind, own in counts.items():
        assert [*own.scores().values(), own.true] == pytest.approx([*expected[kind].values()])


@pytest.mark.parametrize("marks", ["BI", "BIES"])
@pytest.mark.parametrize("seed", range(3))
def test_so_are_entities_without_a_type(marks, seed):
    random, names = np.random.default_rng(seed), np.array(["O", *marks])
    starts = offsets(random.integers(1, 9, 60))
    true, noise = random.integers(len(names), size=(2, starts[-1]))
    best = np.where(random.random(len(true)) < 0.3, noise, true)
    tagged = ([list(s) for s in np.split(names[tags], starts[1:-1])] for tags in (true, best))
    expected = classification_report(*tagged, output_dict=True)["_"]
    own = entity_counts(names.tolist(), true, best, starts)["_"]
    assert are_entity_tags(names.tolist())
    assert [*own.scores().values(), own.true] == pytest.approx([*expected.values()])


@pytest.mark.parametrize("kind", ["", "-LOC"])
def test_bmes_tags_count_as_seqeval_counts_bies_tags(kind):
    random, starts = np.random.default_rng(0), offsets([10] * 20)
    true, noise = random.integers(4, size=(2, 200))
    best = np.where(random.random(200) < 0.3, noise, true)
    names, theirs = ([mark + kind for mark in marks] for marks in ("BMES", "BIES"))
    tagged = (np.array(theirs)[tags].reshape(20, 10).tolist() for tags in (true, best))
    expected = classification_report(*tagged, output_dict=True)["micro avg"]
    (own,) = entity_counts(names, true, best, starts).values()
    assert are_entity_tags(names)
    assert [*own.scores().values(), own.true] == pytest.approx([*expected.values()])


def test_bilou_tags_count_as_bioes_tags_do():
    true, best, starts = np.array([1, 2, 3, 3, 0]), np.array([1, 2, 1, 2, 0]), np.array([0, 5])
    for names in ["O", "B-X", "L-X", "U-X"], ["O", "B-X", "E-X", "S-X"]:
        assert are_entity_tags(names) and entity_counts(names, true, best, starts) == {
            "X": (3, 2, 1)
        }
    assert not are_entity_tags(["O", "B-X", "NOUN"])


def test_classes_are_scored_as_scikit_learn_scores_them():
    random = np.random.default_rng(0)
    true, best = random.integers(0, 4, 50), random.integers(1, 5, 50)
    scores = [[*counts.scores().values()] for counts in class_counts("abcdef", true, best).values()]
    expected = precision_recall_fscore_support(true, best, zero_division=0)[:3]
    np.testing.assert_allclose(np.transpose(scores), expected)


def test_examples_of_equal_confidence_are_answered_together():
    shares, errors = error_by_coverage(np.array([1, np.inf, 1, 0]), np.array([1, 0, 0, 1]))
    assert (shares.tolist(), errors.tolist()) == ([1 / 4, 3 / 4, 1], [0, 1 / 3, 1 / 2])
