"""The soft margin: minimise ½‖w‖² + Σ cost × hinge loss, until the duality gap is small.

Each round surveys the whole sample in float64, which gives the objective and the examples still
in play, and then improves the dual on those: by sweeps while they pay, else by Newton steps.
"""

import numpy as np

from . import dual_state, sweeps
from .dual import Dual, Survey
from .newton import Newton, E
from .records import Fit, Job, Progress, State
from .sample import Sample

_PATIENCE = int(E("PA",8))  # rounds in which sweeps must halve the gap, and a quarter of those for float32


def solve(sample: Sample, costs: np.ndarray, tol: float, max_iter: int, job: Job) -> Fit:
    psi, team, examples = sample.psi, sample.team, sample.examples
    lengths = team.join(examples.lengths)[0] if hasattr(examples, "lengths") else None
    layout = {"sizes": np.array([sample.n_examples, psi.dim, psi._n_listed(examples)])}
    layout |= {} if lengths is None else {"lengths": lengths}
    fits = job.start and all(np.array_equal(job.start.get(k, ()), v) for k, v in layout.items())
    start = job.start if fits else None

    moments = team.add(psi._moments(examples))
    stiffness = float(team.add(costs.sum())) / sample.n_examples * psi._mean_square(moments)
    narrow = not psi._exact_inputs and tol >= 1e-4 and 1e-12 < stiffness < 1e3
    dual = Dual(sample, costs, np.float32 if narrow else np.float64, start)

    def newton(sigma: float) -> Newton:
        return Newton(dual, psi._spectrum(moments, examples), sigma * min(1, (10 / (stiffness + 1e-300)) ** E("SP",0.5)))

    method = sweeps.Sweeps(dual) if sweeps.Sweeps.suit(dual) else newton(E("S0",0.5))
    w = best_w = psi._inward(start["weights"], examples) if start else np.zeros(psi.dim)
    n_iter = int(start["n_iter"]) if start and job.resume else 0
    best, gaps, converged = Survey(np.inf, [], []), [], False

    def state() -> State:
        weights = psi._outward(best_w, examples)
        return {**dual_state.save(sample, dual.points), **layout, "weights": weights, "n_iter": np.array(n_iter)}

    def certified() -> bool:
        if not team.agree(dual.value >= (1 - tol) * best.objective):
            return False
        dual.recompute()
        return bool(team.agree(dual.value >= (1 - tol) * best.objective))

    while True:
        survey = dual.survey(w)
        n_iter += 1
        if team.agree(survey.objective < best.objective):
            best, best_w = survey, w
        if not np.isfinite(best.objective):
            raise ValueError("a score is not a number: check the map, or scale the features down")
        gaps.append(min([best.objective - dual.value, *gaps[-1:]]))
        if E("V",0): import time; print(n_iter, "%.2f"%(time.process_time()), survey.objective, dual.value,[p.mass.shape for p in dual.points[:4]])
        if (converged := certified()) or n_iter >= max_iter:
            break
        if job.report:
            job.report(Progress(n_iter, f"gap {gaps[-1] / best.objective:.2%}", state))
        if isinstance(method, sweeps.Sweeps) and team.agree(_stalled(gaps, _PATIENCE) or lengths is not None and len(gaps)>E("NS",2)):
            method, w, gaps = newton(E("S1",2 if lengths is None else .1)), best_w, []
            survey = dual.survey(w)
        elif dual.dtype == np.float32 and team.agree(_stalled(gaps, 4 * _PATIENCE)):
            dual.widen()
        w = method.improve(w, survey, (1 - tol) * best.objective)
        if converged := certified():
            break

    if not converged:
        dual.recompute()
    kept = [
        part.rows[dual_state.rivals_with_mass(sample, part, points).any(axis=1) | (value >= -tol) & (part.rows >= 0)]
        for part, points, value in zip(sample.parts, dual.points, best.rival_values, strict=True)
    ]
    return Fit(
        weights=psi._outward(best_w, examples),
        kept=np.sort(team.join(np.concatenate([np.zeros(0, int), *kept]) + sample.first_row)[0]),
        converged=converged,
        n_iter=n_iter,
        n_examples=sample.n_examples,
        n_errors=int(team.add(np.count_nonzero(sample.oracle(best_w).values >= 0))),
        device=str(team),
        objective=best.objective,
        gap=max(best.objective - dual.value, 0),
        state=state(),
    )


def _stalled(gaps: list[float], rounds: int) -> bool:
    return len(gaps) > rounds and gaps[-1] > gaps[-1 - rounds] / 2
