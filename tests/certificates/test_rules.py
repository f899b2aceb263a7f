"""The two rules of the guarantees, and the hashes of rows, against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse, stats

from linmc._base.sequences import Sequences
from linmc._certificates import NEVER, fingerprints, overlaps, sketch
from linmc._certificates.guarantee import Leads, by_rank, by_tests


def rank(n, risk, delta):
    """j, from leads that are 1, 2, 3 and so on."""
    threshold = by_rank(Leads(np.arange(n, 0, -1.0), np.ones(n, bool)), risk, delta)
    return 0 if threshold == -NEVER else int(np.ceil(threshold))


def test_reference_ranks():
    assert [rank(n, 0.05, 0.05) for n in (58, 59, 1000)] == [0, 1, 39] and rank(
        200, 0.1, 0.05
    ) == 13


@given(st.integers(0, 400), st.floats(0.01, 0.9), st.floats(0.001, 0.5))
def test_the_rank_is_the_greatest_that_the_binomial_allows(n, risk, delta):
    j = rank(n, risk, delta)
    assert (
        stats.binom.cdf(j - 1, n, risk)
        <= delta * (1 + 1e-9)
        < stats.binom.cdf(j, n, risk) * (1 + 2e-9)
    )


@given(st.integers(0, 10**6), st.floats(0.05, 0.5))
def test_the_tests_stop_at_the_first_that_fails(seed, risk):
    random = np.random.default_rng(seed)
    leads, thresholds, expected = random.random(300), np.linspace(0.8, 0, 9).tolist(), NEVER
    hits = random.random(300) < 0.5 + 0.55 * leads
    for threshold in thresholds:
        above = hits[leads > threshold]
        if stats.binom.cdf(np.sum(~above), len(above), risk) > 0.05:
            break
        expected = threshold
    assert by_tests([Leads(leads, hits)], thresholds, risk, 0.05) == expected


@given(arrays(float, (12, 3), elements=st.sampled_from([0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 255.0])))
def test_fingerprints_are_equal_just_where_rows_are_in_any_form(X):
    found = fingerprints(X)
    assert np.array_equal(found[:, None] == found, (X[:, None] == X).all(axis=2))
    for form in sparse.csr_array(X), np.asfortranarray(X), X.astype(np.float32):
        assert np.array_equal(fingerprints(form), found)


def test_fingerprints_tell_signs_and_orders_apart():
    signs = 1.0 - 2 * (np.arange(2**16)[:, None] >> np.arange(16) & 1)
    assert len(set(fingerprints(signs).tolist())) == 2**16
    a, b, again = fingerprints(Sequences(np.eye(2)[[0, 1, 1, 0, 0, 1]], np.array([0, 2, 4, 6])))
    assert a == again != b


@pytest.mark.parametrize("m", [300, 5000, 60_000])
def test_a_sketch_finds_shared_rows_and_no_others(m):
    prints = fingerprints(np.arange(m + 40_000.0)[:, None])
    counters, others = sketch(prints[:m]), np.split(prints[m:], 100)
    assert not any(overlaps(counters, part) for part in others)
    assert overlaps(counters, prints[: m : max(1, m // 600)])
    assert overlaps(counters, np.r_[prints[:m], prints[m : m + min(m, 40_000)]])
