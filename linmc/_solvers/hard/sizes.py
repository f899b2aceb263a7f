"""The sizes at which the hard margin changes its method."""

from typing import NamedTuple


class Sizes(NamedTuple):
    few: int = 64  # atoms, whose exact answer costs less than another pass
    large: int = 1024  # the order from which a factorisation costs far more than a product
    largest: int = 8192  # the order of the largest matrix that is factored
    near: int = 2**15  # examples near the margin, on which a large sample's rounds run


USUAL = Sizes()
