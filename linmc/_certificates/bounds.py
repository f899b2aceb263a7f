"""Upper limits on the error on new data, from the number of examples kept or from a test set.

Everything is computed in logarithms, so that a billion examples are as easy as a hundred.
SciPy's root finders and special functions would take longer to import than a small fit takes.
"""

import math
from collections.abc import Callable

import numpy as np

from linmc._base.arguments import fraction, integer


def risk_bound(
    n_kept: int,
    n_examples: int,
    delta: float = 0.05,
    *,
    method: str = "campi-garatti",
    n_errors: int = 0,
) -> float:
    """The error on new data is at most this, with probability 1 - `delta`.

    Parameters
    ----------
    n_kept, n_examples
        A compression scheme kept `n_kept` of `n_examples` independent examples.
    delta
        The chance, over the draw of the sample, that the bound fails.
    method
        "campi-garatti" is the tighter. It needs a scheme that is unchanged by dropping examples
        that it did not keep, and changed by any example that it gets wrong, as linmc's are.
        "littlestone-warmuth" holds for every scheme.
    n_errors
        The errors among the examples that were not kept. Only "littlestone-warmuth" allows any.
    """
    m = _count("n_examples", n_examples, 1)
    k = _count("n_kept", n_kept, 0, m)
    e = _count("n_errors", n_errors, 0, m - k)
    fraction("delta", delta)
    if method == "littlestone-warmuth":
        return _binomial_limit(e, m - k, math.log(delta) - math.log(m) - _log_choose(m, k))
    if method != "campi-garatti":
        raise ValueError(
            f"method must be 'campi-garatti' or 'littlestone-warmuth', not {method!r}."
        )
    if e:
        raise ValueError("Only method='littlestone-warmuth' allows errors.")
    return _campi_garatti(k, m, delta)


def holdout_bound(n_errors: int, n_examples: int, delta: float = 0.05) -> float:
    """Clopper and Pearson's exact upper limit on an error rate that was measured on a test set."""
    m = _count("n_examples", n_examples, 1)
    fraction("delta", delta)
    return _binomial_limit(_count("n_errors", n_errors, 0, m), m, math.log(delta))


def mean_bound(mean: float, n_examples: int, delta: float = 0.05) -> float:
    """Hoeffding's upper limit on the expectation of a loss in [0, 1], from its mean on a test set.

    It is the greatest ε with n kl(mean ‖ ε) ≤ ln(1/δ).
    """
    allowed = -math.log(fraction("delta", delta)) / _count("n_examples", n_examples, 1)

    def excess(eps: float) -> float:
        up = mean * math.log(mean / eps) if mean else 0.0
        return up + (1 - mean) * (math.log1p(-mean) - math.log1p(-eps)) - allowed

    return 1.0 if mean >= 1 else _root(excess, mean or 1e-20 / n_examples)


def _count(name: str, value: object, least: int, most: int | None = None) -> int:
    """A sample's size is often written as 1e6."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return integer(name, value, least, most)


def _campi_garatti(k: int, m: int, delta: float) -> float:
    """Their sum is a negative binomial's distribution function, which turns their equation into
    δ P(B > k) = m ε P(B = k), with B ~ Binomial(m, ε).
    """

    def excess(eps: float) -> float:
        above = math.log(-math.expm1(_log_at_most(k, m, eps)))
        return math.log(delta) + above - math.log(m * eps) - _log_mass(k, m, eps)

    return 1.0 if k == m else _root(excess, k / m if k else 1e-20 / m)


def _binomial_limit(e: int, n: int, log_chance: float) -> float:
    """The ε at which P(Binomial(n, ε) ≤ e) has this logarithm."""
    if e == n:
        return 1.0
    if e == 0:
        return -math.expm1(log_chance / n)
    return _root(lambda eps: log_chance - _log_at_most(e, n, eps), 1e-20 / n)


def _root(excess: Callable[[float], float], low: float) -> float:
    """Where an increasing function crosses zero between `low` and 1."""
    high = math.nextafter(1, 0)
    if excess(high) <= 0:
        return 1.0
    if excess(low) >= 0:
        return low
    while low < (middle := math.sqrt(low * high)) < high:
        low, high = (middle, high) if excess(middle) < 0 else (low, middle)
    return high


def _log_at_most(e: int, n: int, eps: float) -> float:
    """log P(Binomial(n, ε) ≤ e), however far out in the tail."""
    log_odds = math.log1p(-eps) - math.log(eps)
    if eps * n >= e:
        return _log_mass(e, n, eps) + _log_tail(e, n, log_odds)
    return math.log1p(-math.exp(_log_mass(e + 1, n, eps) + _log_tail(n - e - 1, n, -log_odds)))


def _log_tail(e: int, n: int, log_odds: float) -> float:
    """log P(B ≤ e)/P(B = e), for a binomial whose mean is e or more.

    The term i places below e is then at most exp(−i(i − 1)/2e) of the first: sum until e⁻⁴⁰.
    """
    j = e - np.arange(min(e, math.isqrt(80 * e) + 2), dtype=float)
    return math.log1p(np.exp(np.cumsum(np.log(j / (n - j + 1)) + log_odds)).sum())


def _log_mass(k: int, n: int, eps: float) -> float:
    """log P(Binomial(n, ε) = k)."""
    return _log_choose(n, k) + k * math.log(eps) + (n - k) * math.log1p(-eps)


def _log_choose(n: int, k: int) -> float:
    """log C(n, k) by Stirling's series. A difference of log-gammas would cancel ten digits."""
    k = min(k, n - k)
    if k < 100:
        return math.log(math.comb(n, k))

    def remainder(x: int) -> float:
        return 1 / (12 * x) - 1 / (360 * x**3) + 1 / (1260 * x**5)

    entropy = k * math.log(n / k) - (n - k) * math.log1p(-k / n)
    spread = math.log(2 * math.pi * k * (n - k) / n) / 2
    return entropy - spread + remainder(n) - remainder(k) - remainder(n - k)
