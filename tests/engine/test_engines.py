"""What each engine promises beyond its answers: compiling, threads, processes and memory."""

import gc
import os
import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import jax
import numpy as np
import pytest
import scipy.sparse as sp
from numba.core.event import install_recorder

import linmc
from linmc._engine import choice
from linmc._engine.examples import examples_of
from linmc._engine.jax import devices
from linmc._engine.jax.engine import JaxEngine
from linmc._solvers import fit_min_norm, fit_perceptron
from linmc._solvers.records import Job
from linmc._solvers.soft import SoftMargin, newton
from linmc.maps import Multivector
from tests.problems import gaussian, problem

ROOT = Path(linmc.__file__).parents[1]


def python(code, folder=ROOT, **environment):
    command = [sys.executable, "-c", code]
    settings = os.environ | {"PYTHONPATH": str(folder)} | environment
    return subprocess.check_output(command, env=settings, cwd=folder, text=True, timeout=300)


def test_numba_compiles_nothing_for_a_new_shape():
    def fit_all(m, n, k):
        psi, X, y = gaussian(0, m, n, k, noise=0.1)
        for rows in (X, sp.csr_array(X)):
            fit_min_norm(psi, rows, y, C=100, tol=1e-6)
            fit_perceptron(psi, rows, y, max_iter=3)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SoftMargin, "_swept_enough", lambda _, gaps: len(gaps) > 3)
        fit_all(50, 4, 3)
    with install_recorder("numba:compile") as recorder:
        for shape in [(31, 9, 2), (400, 17, 11), (90, 130, 40)]:
            fit_all(*shape)
    assert not recorder.buffer


THREADS = """
import hashlib, numpy as np, scipy.sparse as sp
from linmc._engine.numba import threads
from linmc._solvers import fit_logistic, fit_min_norm
from linmc.maps import Multivector
threads._PIECE = 2**10
rng = np.random.default_rng(0)
X, y = rng.normal(size=(600, 8)), rng.integers(4, size=600)
for fit in (fit_min_norm, fit_logistic):
    for rows in (X, sp.csr_array(X)):
        print(hashlib.sha256(fit(Multivector(8, 4), rows, y, C=30, tol=1e-7).weights).hexdigest())
"""


def test_numba_gives_the_same_bits_with_any_number_of_threads():
    one, three = (python(THREADS, NUMBA_NUM_THREADS=n, OPENBLAS_NUM_THREADS=n) for n in "13")
    assert one == three and len(one.split()) == 4


PERCEPTRON = """
from linmc._solvers import fit_perceptron
from linmc.maps import Multivector
fit = lambda **options: fit_perceptron(Multivector(1, 2), [[1.0], [-1.0]], [0, 1], **options)
"""


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    """Permissions do not bind root, so a file stands where each folder would be."""
    shutil.copytree(
        ROOT / "linmc", tmp_path / "linmc", ignore=shutil.ignore_patterns("__pycache__")
    )
    for path in ("linmc/_engine/numba/__pycache__", "cache"):
        (tmp_path / path).touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "cache"))
    code = PERCEPTRON + "print(fit().backend, fit().weights)"
    assert python(code, tmp_path, **nowhere) == "numba [ 1. -1.]\n"


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_cache_entry_that_was_cut_short_is_repaired(suffix, tmp_path):
    (tmp_path / "double.py").write_text("def double(x):\n    return 2 * x\n")
    code = (
        f"import sys; sys.path.append({str(tmp_path)!r}); import double, linmc._base.jit as jit\n"
    )
    code += "print(jit.cached_jit(double.double)(21))"
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    python(code, **cache)
    [entry] = tmp_path.rglob(f"*.{suffix}")
    whole = entry.read_bytes()
    entry.write_bytes(whole[: len(whole) // 2])
    assert python(code, **cache) == "42\n"
    assert entry.stat().st_size > 0.9 * len(whole)


def test_without_numba_jax_serves(monkeypatch):
    monkeypatch.setattr(choice, "has_numba", lambda: False)
    data = problem("multivector", 0)
    assert fit_perceptron(*data).backend == fit_min_norm(*data, C=1).backend == "jax"
    with pytest.raises(ValueError, match="Numba cannot be imported"):
        fit_perceptron(*data, job=Job(backend="numba"))


def test_a_gpu_gets_the_sums_but_not_the_perceptron(monkeypatch):
    monkeypatch.setattr(choice, "_has_gpu", lambda: True)
    data = problem("multivector", 0)
    assert (fit_min_norm(*data, C=1).backend, fit_perceptron(*data).backend) == ("jax", "numba")


FORKED = """
import os
from linmc._solvers.records import Job
fit(), fit(job=Job(backend="jax"))
if os.fork() == 0:
    try:
        print(fit().converged, flush=True)
        fit(job=Job(backend="jax"))
    except RuntimeError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_fits_on_numba_and_is_told_why_not_on_jax():
    converged, message = python(PERCEPTRON + FORKED, PYTHONWARNINGS="ignore").splitlines()
    assert converged == "True" and "'spawn'" in message


def test_jax_frees_the_code_of_maps_that_are_no_longer_used():
    kernel, group = devices.Kernel(lambda psi, _, x: x * psi.dim), devices.DeviceGroup.of(1)
    maps = []
    for n in range(1, 21):
        psi = Multivector(n, 2)
        assert kernel(group, psi, (), 1.0) == 2 * n
        maps.append(weakref.ref(psi))
    gc.collect()
    assert sum(psi() is not None for psi in maps) == devices._REMEMBERED


def test_the_choice_to_stream_counts_the_solvers_arrays(monkeypatch):
    psi, X, y = gaussian(0, 1000, 8, 10)
    examples, engine = examples_of(psi, X, y), JaxEngine(1)
    for capacity, streamed in [(3 * X.nbytes, True), (20 * X.nbytes, False)]:
        monkeypatch.setattr(devices.DeviceGroup, "capacity", lambda _, capacity=capacity: capacity)
        assert engine.dual(examples, np.ones(len(y))).sample.streamed == streamed


@pytest.mark.parametrize("name", ["multivector", "sparse"])
def test_a_newton_step_comes_back_to_the_host_twice(name, monkeypatch):
    """Once with its weights, and once with what the oracle says of them."""
    fetches, device_get, steps = [], jax.device_get, []

    def fetch(tree):
        fetches.append(tree)
        with jax.transfer_guard_device_to_host("allow"):
            return device_get(tree)

    psi, X, y = problem(name, 0, noise=0.3)
    learner = SoftMargin(JaxEngine(1), examples_of(psi, X, y), np.ones(len(y)), tol=1e-12)
    state = learner.start({})
    while not isinstance(state.method, newton.NewtonState):
        state = learner.step(state)
    monkeypatch.setattr(jax, "device_get", fetch)
    for _ in range(4):
        fetches.clear()
        with jax.transfer_guard_device_to_host("disallow"):
            state = learner.step(state)
        steps.append(len(fetches))
    assert steps == [2] * 4
