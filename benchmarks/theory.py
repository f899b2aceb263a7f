"""Times of `linmc.theory` on seeded tables: python -m benchmarks.theory"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from linmc.theory import Density, Dimension, FiniteClass

N_POINTS = 12


def random_table(n_rows: int, chances: list[float]) -> np.ndarray:
    """Distinct rows whose labels have these chances. Uneven chances make many rows neighbours."""
    rng = np.random.default_rng(0)
    drawn = rng.choice(len(chances), size=(20 * n_rows, N_POINTS), p=chances)
    return drawn[np.sort(np.unique(drawn, axis=0, return_index=True)[1])[:n_rows]]


def shown(result: Dimension | Density) -> str:
    if result.value is None:
        return f"{result.low:.3g} to {result.high:.3g}"
    return f"{result.value:.3g}"


def orientation(hypotheses: FiniteClass) -> str:
    return f"out-degree {hypotheses.orientation().max_out_degree}"


def peeling(hypotheses: FiniteClass) -> str:
    return f"out-degree {hypotheses.orientation(method='peeling').max_out_degree}"


def density(hypotheses: FiniteClass) -> str:
    return f"μ = {shown(hypotheses.density())}"


def dimensions(hypotheses: FiniteClass) -> str:
    found = (
        hypotheses.natarajan_dimension(),
        hypotheses.ds_dimension(),
        hypotheses.graph_dimension(),
    )
    return "Natarajan {}, DS {}, graph {}".format(*map(shown, found))


def measure(title: str, job: Callable[[FiniteClass], str], labels: str, table: Any) -> None:
    start = time.perf_counter()
    result = job(FiniteClass(table))
    seconds = time.perf_counter() - start
    print(f"| {title} | {len(table):,} | {labels} | {result} | {seconds:.2f} |", flush=True)


def main() -> None:
    print(f"| Job, on {N_POINTS} points | Rows | Labels | Result | Seconds |")
    print("|---|--:|---|---|--:|")
    uneven = {"3, uneven": [0.8, 0.1, 0.1], "10, uneven": [0.82] + [0.02] * 9}
    even = {f"{k}, even": [1 / k] * k for k in (2, 3, 10, 300)}

    large = {name: random_table(10_000, chances) for name, chances in uneven.items()}
    large["3, even"] = random_table(10_000, even["3, even"])
    jobs = {"optimal orientation": orientation, "peeling orientation": peeling, "density": density}
    for title, job in jobs.items():
        for labels, table in large.items():
            measure(title, job, labels, table)
    for labels, chances in (even | uneven).items():
        measure("all dimensions", dimensions, labels, random_table(1000, chances))


if __name__ == "__main__":
    main()
