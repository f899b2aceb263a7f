"""What each engine promises beyond its answers: compiling, threads and memory."""

import gc
import pickle
import weakref

import jax
import numpy as np
import pytest
import scipy.sparse as sp
from numba.core.event import install_recorder

from linmc._engine import choice
from linmc._engine.examples import examples_of
from linmc._engine.jax import devices
from linmc._engine.jax.engine import JaxEngine
from linmc._solvers import fit_min_norm, fit_perceptron
from linmc._solvers.records import Job
from linmc._solvers.soft import DualSolver, newton
from linmc.maps import Multivector
from tests.engine.running import python
from tests.problems import gaussian, problem


def test_numba_compiles_nothing_for_a_new_shape():
    def fit_all(m, n, k):
        psi, X, y = gaussian(0, m, n, k, noise=0.1)
        for rows in (X, sp.csr_array(X)):
            fit_min_norm(psi, rows, y, C=100, tol=1e-6, job=Job(backend="numba"))
            fit_perceptron(psi, rows, y, max_iter=3)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(DualSolver, "_swept_enough", lambda _, gaps: len(gaps) > 3)
        fit_all(50, 4, 3)
    with install_recorder("numba:compile") as recorder:
        for shape in [(31, 9, 2), (400, 17, 11), (90, 130, 40)]:
            fit_all(*shape)
    assert not recorder.buffer


THREADS = """
import hashlib, numpy as np, scipy.sparse as sp
from linmc._engine.numba import threads
from linmc._solvers import Job, fit_logistic, fit_min_norm
from linmc.maps import Multivector
threads._PIECE = 2**10
rng = np.random.default_rng(0)
X, y = rng.normal(size=(600, 8)), rng.integers(4, size=600)
for fit in (fit_min_norm, fit_logistic):
    for rows in (X, sp.csr_array(X)):
        weights = fit(Multivector(8, 4), rows, y, C=30, tol=1e-7, job=Job(backend="numba")).weights
        print(hashlib.sha256(weights.dense).hexdigest())
"""


def test_numba_gives_the_same_bits_with_any_number_of_threads():
    one, three = (python(THREADS, NUMBA_NUM_THREADS=n, OPENBLAS_NUM_THREADS=n) for n in "13")
    assert one == three and len(one.split()) == 4


def test_without_numba_jax_serves(monkeypatch):
    monkeypatch.setattr(choice, "has_numba", lambda: False)
    data = problem("counts", 0)
    assert fit_perceptron(*data).backend == fit_min_norm(*data, C=1).backend == "jax"
    with pytest.raises(ValueError, match="Numba cannot be imported"):
        fit_perceptron(*data, job=Job(backend="numba"))


SMALL = """
import sys, linmc, numpy as np, pandas as pd
rng = np.random.default_rng(0)
table = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc")).assign(d=list("xyz") * 100)
table["label"] = np.where(table.a > table.b, "yes", "no")
for learner in "min-norm", "logistic":
    model = linmc.train(table, label="label", learner=learner)
    assert model.score(table, table.label) > 0.9 and linmc.verify(model, table).verified
print({"numba", "jax"} & set(sys.modules))
"""


def test_a_small_table_is_trained_and_audited_without_a_compiler():
    assert python(SMALL).strip() == "set()"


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
    solver = DualSolver(JaxEngine(1), examples_of(psi, X, y), np.ones(len(y)), tol=1e-12)
    state = solver.start({})
    while not isinstance(state.method, newton.NewtonState):
        state = solver.step(state)
    monkeypatch.setattr(jax, "device_get", fetch)
    for _ in range(4):
        fetches.clear()
        with jax.transfer_guard_device_to_host("disallow"):
            state = solver.step(state)
        steps.append(len(fetches))
    assert steps == [2] * 4


IN_NUMPY = """
import sys
import numpy as np
from linmc._solvers import assess, fit_min_norm, fit_perceptron
from linmc.maps import StructuredMap

class Signs(StructuredMap):
    jittable = False
    def features(self, x, y):
        return (2 * y - 1) @ x
    def decode(self, w, x, bonus):
        return (np.outer(x @ w, [-1, 1]) + bonus).argmax(axis=1)

psi, X = Signs(2, 2), np.random.default_rng(0).normal(size=(9, 3, 2))
y = psi.predict([1, 2], X)
psi(X[0], y[0]), assess(psi, [1, 2], X, y)
print(fit_perceptron(psi, X, y).backend, fit_min_norm(psi, X, y, C=1).backend, "jax" in sys.modules)
print(fit_min_norm(psi, X, y, C=np.inf).backend)
"""


def test_a_map_in_numpy_needs_jax_only_for_the_hard_margin():
    assert python(IN_NUMPY).split() == ["host", "host", "False", "jax"]


def test_importing_the_solvers_loads_nothing_heavy():
    heavy = {"jax", "numba", "pandas", "sklearn", "threadpoolctl"}
    assert not heavy & set(python("import sys, linmc._solvers; print(*sys.modules)").split())


def test_an_unpickled_map_predicts():
    pickled = pickle.dumps(Multivector(1, 2))
    code = f"import pickle; psi = pickle.loads({pickled!r})\n"
    code += "print(psi.predict([0, 1], [[2]]), psi([2], 1))"
    assert python(code) == "[1] [0. 2.]\n"
