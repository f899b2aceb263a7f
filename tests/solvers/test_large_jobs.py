"""Streaming, resuming, splitting among devices, and lowering for a GPU."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from jax.extend.core import jaxprs_in_params

from linmc._engine.examples import Examples, examples_of
from linmc._engine.jax import devices, dual, engine, perceptron, sample, subproblem
from linmc._solvers import fit_logistic, fit_min_norm, fit_perceptron
from linmc._solvers.records import Job
from linmc._solvers.soft import DualSolver
from tests.problems import gaussian, given, least_hinge, problem

LEARNERS = {
    "hard": lambda *data, **options: fit_min_norm(*data, C=np.inf, **options),
    "soft": lambda *data, **options: fit_min_norm(*data, C=1, tol=1e-8, **options),
    "perceptron": lambda *data, **options: fit_perceptron(*data, max_iter=9, **options),
    "averaged": lambda *data, **more: fit_perceptron(*data, max_iter=9, average=True, **more),
}


def assert_same(fit, expected, learner):
    assert fit.n_errors == expected.n_errors
    np.testing.assert_allclose(
        fit.weights.dense, expected.weights.dense, atol=5e-3 if learner == "soft" else 1e-6
    )


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_memory_map_is_read_in_pieces(learner, tmp_path, monkeypatch):
    psi, X, y = gaussian(0, 1000, 20, 4)
    X = X.astype(np.float32)
    expected = LEARNERS[learner](psi, X, y)
    np.save(tmp_path / "X.npy", X)
    pack, take, sizes = sample.pack, Examples.take, []
    for module in (sample, perceptron):
        monkeypatch.setattr(module, "pack", lambda *a: sizes.append(len(a[1])) or pack(*a))
    monkeypatch.setattr(Examples, "take", lambda *a: sizes.append(len(a[1])) or take(*a))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    fit = LEARNERS[learner](psi, mapped, y, job=Job(memory=16 * 256 * 20))
    assert_same(fit, expected, learner)
    assert max(sizes) <= 256


@pytest.mark.parametrize("learn", [fit_min_norm, fit_logistic])
def test_a_memory_map_that_fits_is_an_array_like_any_other(learn, tmp_path):
    psi, X, y = gaussian(0, 1000, 20, 4)
    np.save(tmp_path / "X.npy", X)
    fit = learn(psi, np.load(tmp_path / "X.npy", mmap_mode="r"), y, C=1)
    expected = learn(psi, X, y, C=1)
    assert fit.backend == expected.backend != "jax"
    assert np.array_equal(fit.weights.dense, expected.weights.dense)


@pytest.mark.parametrize("learner", LEARNERS)
def test_data_too_large_for_the_device_are_streamed(learner, monkeypatch):
    psi, X, y = problem("sparse", 0, m=60)
    expected = LEARNERS[learner](psi, given("sparse", X), y)
    monkeypatch.setattr(devices.DeviceGroup, "capacity", lambda _: 0)
    fit = LEARNERS[learner](psi, given("sparse", X), y, job=Job(backend="jax"))
    assert_same(fit, expected, learner)


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_run_goes_on_from_any_report(learner):
    data, states = gaussian(0, 1000, 20, 4), []
    expected = LEARNERS[learner](*data, job=Job(report=lambda now: states.append(now.state())))
    for state, backend in (
        (states[0], "auto"),
        (states[len(states) // 2], "jax"),
        (states[-1], "auto"),
    ):
        fit = LEARNERS[learner](*data, job=Job(start=state, resume=True, backend=backend))
        assert fit.n_iter >= state["n_iter"]
        assert_same(fit, expected, learner)


def test_the_perceptron_refuses_to_split():
    with pytest.raises(ValueError, match="sequential"):
        fit_perceptron(*gaussian(0, 10, 2, 2), job=Job(n_devices=2))


SPLIT = """
import json, numpy as np
from linmc._solvers import fit_min_norm
from linmc._solvers.records import Job
from tests.problems import gaussian, given, problem
found = {}
for name in ["dense", "sparse-counts"]:
    psi, X, y = gaussian(0, 999, 20, 4) if name == "dense" else problem(name, 0, m=25)
    for C in [np.inf, 1.0]:
        fit = fit_min_norm(psi, given(name, X), y, C=C, tol=1e-5, job=Job(n_devices=2))
        found[f"{name} {C}"] = fit.weights.dense.tolist(), fit.objective, fit.converged, fit.device
print(json.dumps(found))
"""


def test_two_devices_give_the_result_of_one():
    settings = {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    root = Path(__file__).parents[2]
    output = subprocess.check_output(
        [sys.executable, "-c", SPLIT], env=os.environ | settings, cwd=root
    )
    for case, (weights, objective, converged, device) in json.loads(output).items():
        name, C = case.split()
        psi, X, y = gaussian(0, 999, 20, 4) if name == "dense" else problem(name, 0, m=25)
        alone = fit_min_norm(psi, given(name, X), y, C=float(C), tol=1e-6)
        assert (converged, device) == (True, "2 × CPU")
        assert objective == pytest.approx(alone.objective, rel=1e-5)
        if C == "inf":
            np.testing.assert_allclose(weights, alone.weights.dense, atol=1e-6)


@pytest.fixture
def launched(monkeypatch):
    """The trace of each program that is launched, by name. Newton's method follows one round."""
    traces, jitted = {}, subproblem._jitted

    def watched(label, jitted):
        def call(*args):
            if label not in traces and not isinstance(jax.tree.leaves(args)[-1], jax.core.Tracer):
                traces[label] = jitted.trace(*args)
            return jitted(*args)

        return call

    def call_kernel(kernel, group, static, *args):
        return watched(kernel.function.__name__, kernel.jitted(group.devices, static))(*args)

    monkeypatch.setattr(devices.Kernel, "__call__", call_kernel)
    monkeypatch.setattr(subproblem, "_jitted", lambda *key: watched("newton", jitted(*key)))
    monkeypatch.setattr(DualSolver, "_swept_enough", lambda _, gaps: len(gaps) > 0)
    return traces


def in_float32_on_cuda(traces):
    """The programs that have such products. None may use TF32, or call the host."""
    found = set()
    for label, trace in traces.items():
        with jax.enable_x64(True):
            text = trace.lower(lowering_platforms=("cuda",)).as_text()
        assert not re.search(r"custom_call @\S*callback|stablehlo\.(send|outfeed)", text), label
        for product in re.findall(r"stablehlo\.dot_general.*f32>", text):
            assert "precision = [HIGHEST, HIGHEST]" in product, label
            found.add(label)
    return found


@pytest.mark.parametrize("name", ["explicit", "sparse-counts"])
def test_every_kernel_lowers_for_cuda_without_callbacks_or_lost_precision(name, launched):
    psi, X, y = problem(name, 0, noise=0.3)
    for learner in ("soft", "perceptron"):
        LEARNERS[learner](psi, given(name, X), y, job=Job(backend="jax"))
    assert {"oracle", "_evaluate", "_totals", "sweep", "newton", "read_page"} <= set(launched)
    assert not in_float32_on_cuda(launched)


def products(jaxpr, within=()):
    """Each matrix product's type, and the loops and branches that hold it."""
    for equation in jaxpr.eqns:
        name = equation.primitive.name
        if name == "dot_general" and (result := equation.outvars[0].aval).ndim:
            yield result.dtype.name, within
        for inner in jaxprs_in_params(equation.params):
            yield from products(inner, within + (name,) * (name in ("while", "scan", "cond")))


def test_a_gpu_takes_its_steps_in_float32_and_in_chunks_but_their_gap_in_float64(
    launched, monkeypatch
):
    class Gpu(devices.DeviceGroup):
        on_cpu = False

    monkeypatch.setattr(engine, "DeviceGroup", Gpu)
    psi, X, y = gaussian(0, 60, 6, 3, noise=0.3)
    fit = fit_min_norm(psi, X, y, C=1, tol=1e-9, job=Job(backend="jax"))
    assert fit.converged and fit.objective == pytest.approx(least_hinge(psi, X, y, 1), rel=1e-8)

    assert in_float32_on_cuda(launched) == {"sweep", "newton"}
    assert set(products(launched["sweep"].jaxpr)) == {("float32", ("scan", "scan"))}
    step = set(products(launched["newton"].jaxpr))
    solving = {(dtype, within) for dtype, within in step if "cond" in within}  # by a copy's size
    assert {dtype for dtype, _ in solving} == {"float32"}
    waiting = {within for _, within in solving if "while" in within}
    assert waiting == {("cond", "while", "scan"), ("cond", "while", "scan", "scan")}


@pytest.mark.parametrize(("factor", "dtype"), [(1, np.float32), (5e6, np.float64)])
def test_the_process_of_greatest_curvature_decides_the_type_of_products(factor, dtype):
    class BesideAnother(devices.DeviceGroup):
        def stack(self, values):
            return np.array([values, factor * values])

    examples = examples_of(*gaussian(0, 60, 6, 3))
    found = dual.JaxDual(examples, np.full(60, 0.1), BesideAnother.of(1))
    assert found.sweep_type == found.step_type == dtype
