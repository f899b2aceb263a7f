"""What an experiment is: panels of measurements, and a sentence drawn from them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

THEORY = "theory-"  # starts the name of a series that is computed, not measured
_LEAST = 0.001  # the work grows as 1/ε and as 1/δ


@dataclass(frozen=True, kw_only=True)
class Settings:
    quick: bool = False
    epsilon: float = 0.1
    delta: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value, limit, reason in (
            ("epsilon", self.epsilon, 0.5, "the hard cases put a mass of 2ε on their rare points"),
            ("delta", self.delta, 1, "it is the probability of failure"),
        ):
            if not 0 < value < limit:
                raise ValueError(f"{name} must lie between 0 and {limit}, not {value}: {reason}.")
            if value < _LEAST:
                raise ValueError(
                    f"{name} must be at least {_LEAST}, not {value}: "
                    f"the time that the trials take grows as 1/{name}."
                )
        if self.seed < 0:
            raise ValueError(f"seed must be at least 0, not {self.seed}.")


class Point(NamedTuple):
    """A value of a series, with its 95% interval; an exact value is its own interval."""

    series: str
    x: float
    y: float
    low: float
    high: float

    @classmethod
    def exact(cls, series: str, x: float, y: float) -> "Point":
        return cls(series, x, y, y, y)


@dataclass(frozen=True)
class Panel:
    """One sweep: `measure` gives a point of each series for each of the `sizes`."""

    name: str
    title: str
    x_name: str
    sizes: Sequence[Any]
    measure: Callable[[Any], Iterable[Point]]
    log_x: bool = False
    per_x: bool = False  # whether the plot shows y as a multiple of x, which is then d
    tick: Callable[[Any], str] | None = None  # a label for each x, instead of the usual ticks
    inside: str | None = None  # another panel, in which this one's points are drawn


Results = dict[str, list[Point]]
"""The points of each panel."""


@dataclass(frozen=True)
class Plan:
    title: str
    y_name: str
    panels: Sequence[Panel]
    conclude: Callable[[Results], str]
    log_y: bool = False

    @property
    def n_steps(self) -> int:
        return sum(len(panel.sizes) for panel in self.panels)

    def run(self, announce: Callable[[str], None] = lambda step: None) -> Results:
        results: Results = {panel.name: [] for panel in self.panels}
        for panel in self.panels:
            for i, size in enumerate(panel.sizes, start=1):
                announce(f"panel {panel.name}, size {i} of {len(panel.sizes)}")
                results[panel.name] += panel.measure(size)
        return results


def by_series(points: Iterable[Point]) -> dict[str, list[Point]]:
    series: dict[str, list[Point]] = {}
    for point in points:
        series.setdefault(point.series, []).append(point)
    return series
