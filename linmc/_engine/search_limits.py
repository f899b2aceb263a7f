"""The limits of a decoder's search, which are the same on every engine."""

SURE_BITS = 24  # a search among at most 2^24 labellings always runs to its end
BUDGET = 2**24  # for any other: the prefixes that it may extend, times the sequence's length
BUDGET_SPENT = (
    "the search for the best labelling of a sequence spent its budget of work. With "
    "transitions='presence' it can take exponential time, mostly on long sequences that repeat "
    "pairs of labels. Use transitions='counts', which decodes exactly at any length."
)
TIED = 2.0**-47  # in a search, scores that differ by this share of their terms' size are equal
