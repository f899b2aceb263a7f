"""What could be proved, where a promise was not. The reserve has no say: that would void it."""

import math
from collections.abc import Callable
from decimal import ROUND_CEILING, Context
from typing import NamedTuple

import numpy as np

from linmc._base.frontend import frontend, option
from linmc._certificates.guarantee import NEVER, Leads, Promise, expected_bound
from linmc._certificates.reserve import MOST_RESERVED, USUAL_SHARE, Reserve

_MOST_GROWTH = 2**20
_RETREAT = 1.25  # a level that has just failed is no advice, nor is one next to it


class Outlook(NamedTuple):
    risk: float  # the least that can probably be proved
    growth: float | None  # by how much the sample must grow for the promise, if that can help

    @classmethod
    def of(
        cls, validation: Leads, growth: float, first: float, promise: Promise, delta: float
    ) -> "Outlook":
        """From the `first` threshold that a reserve of `growth` times these rows would try.

        It allows for the luck of both samples, in their errors and in their sizes.
        """
        if promise.by_rank:  # only a label that the model lacks is below every threshold
            leads = validation.lead[validation.hit]
            n_errors, n = int(np.count_nonzero(leads == -NEVER)), len(leads)
        else:
            n_errors, n = validation.above(first)

        def risk(factor: float) -> float:
            spread = 1 + 1 / (factor * growth)
            errors = n_errors + math.sqrt((n_errors + (not promise.by_rank)) * spread)
            size = n - math.sqrt(n * spread) * promise.is_about_a_class
            return expected_bound(errors, max(size, 0), factor * growth, delta)

        return cls(risk(1), _least_factor(lambda factor: risk(factor) <= promise.risk))

    def sentences(self, promise: Promise, reserve: Reserve) -> list[str]:
        found = [self._what_it_takes(promise, reserve)]
        if (risk := _rounded_up(max(self.risk, _RETREAT * promise.risk))) < 1:
            level = round(promise.complement(risk), 12)
            again = frontend().training_with({promise.kind: promise.argument(level)})
            found.append(f"A level of {level:g} can probably be proved: {again}")
        return found

    def _what_it_takes(self, promise: Promise, reserve: Reserve) -> str:
        if self.growth is None:
            kind = "rows of the class" if promise.is_about_a_class else "rows"
            floor = (
                f"It takes at least {math.ceil(3 / promise.risk):,} reserved {kind} that are right"
            )
            return f"{floor}, and the validation split gives no sign that more rows would do."
        m, size = reserve.n_examples, len(reserve.rows) * max(self.growth, _RETREAT)
        share = max(reserve.plan.share, USUAL_SHARE)
        rows = _rounded_up(size / share)
        if rows <= m:  # the default has an upper limit
            how = option("reserve", share)
            return f"It would take about {_rounded_up(size):,.0f} reserved rows, as with {how}."
        how = f" with {option('reserve', share)}" if size > MOST_RESERVED and share < 1 else ""
        return f"It would take about {rows:,.0f} rows{how}, where there are {m:,}."


def _least_factor(suffices: Callable[[float], bool]) -> float | None:
    factor = 1.0
    while factor < _MOST_GROWTH and not suffices(factor):
        factor *= 1.1
    return factor if factor < _MOST_GROWTH else None


def _rounded_up(value: float) -> float:
    """To two digits."""
    return float(Context(2, ROUND_CEILING).create_decimal(f"{value:.12g}"))
