"""Which jobs get a GPU, and what they ask of it. The device is a mock."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse as sp

from linmc._engine import Examples, choice, hard_margin_engine, parallel_engine, sequential_engine
from linmc._engine.jax import devices
from linmc._solvers import fit_min_norm
from linmc.maps import Multivector, Words
from tests.engine.running import python
from tests.problems import Rotations, problem
from tests.structures import Matching

ROWS, FEATURES, CLASSES = 2**15, 2**10, 2**5


@dataclass(frozen=True)
class Card:
    in_use: int = 0
    platform = "gpu"
    device_kind = "card"

    def memory_stats(self):
        return {"bytes_limit": 1000, "bytes_in_use": self.in_use}


@pytest.fixture
def gpu(monkeypatch):
    cpus = jax.local_devices(backend="cpu")
    monkeypatch.setattr(jax, "local_devices", lambda backend=None: cpus if backend else [Card()])
    monkeypatch.setattr(devices, "has_accelerator", lambda: True)
    monkeypatch.setattr(choice, "_has_gpu", lambda: True)


def sample(kind):
    m = ROWS - (kind == "smaller")
    X, y = np.broadcast_to(1.0, (m, FEATURES)), np.zeros(m + 1, np.int32)
    if kind == "sequences":
        return Examples(Words(FEATURES, CLASSES), X, y, np.arange(m + 1))
    if kind == "own map":
        return Examples(Rotations(), X[:, :6], y)
    return Examples(
        Multivector(FEATURES, CLASSES), sp.csr_array(X.shape) if kind == "sparse" else X, y
    )


@pytest.mark.parametrize(
    ("kind", "backend", "name", "device"),
    [
        ("large", "auto", "jax", "card"),
        ("smaller", "auto", "numba", "CPU"),
        ("sparse", "auto", "numba", "CPU"),
        ("sequences", "auto", "numba", "CPU"),
        ("own map", "auto", "jax", "CPU"),
        ("smaller", "jax", "jax", "card"),
        ("sequences", "jax", "jax", "card"),
    ],
)
def test_a_gpu_gets_large_matrices_and_whatever_is_asked_of_it(kind, backend, name, device, gpu):
    examples = sample(kind)
    engine = parallel_engine(examples, backend, None, False)
    assert (engine.name, engine.device) == (name, device)
    assert hard_margin_engine(examples, backend, None, False).device == device
    assert (sequential_engine(examples.psi, backend).device == "card") == (backend == "jax")


def test_every_process_of_a_job_takes_its_gpu_whatever_its_share(gpu):
    for engine in (parallel_engine, hard_margin_engine):
        assert engine(sample("smaller"), "auto", None, True).device == "card"


SMALL_JOB = """
import sys, numpy as np, linmc
X, y = np.random.default_rng(0).normal(size=(3000, 20)), np.arange(3000) % 3
linmc.MinNormClassifier(C=1).fit(X, y).predict(X)
print("jax" in sys.modules)
"""


def test_a_small_job_does_not_import_jax_for_its_plugin(tmp_path):
    (tmp_path / "jax_plugins").mkdir()
    assert python(f"import sys; sys.path.append({str(tmp_path)!r})" + SMALL_JOB) == "False\n"


def test_a_sample_must_fit_in_what_is_free_on_the_fullest_card():
    def capacity(*in_use):
        return devices.DeviceGroup(devices=tuple(map(Card, in_use))).capacity()

    assert capacity(0) == 2 * capacity(500) == capacity(0, 500) < 1000


def test_a_map_in_numpy_says_that_jax_needs_the_cpu(monkeypatch):
    others = jax.local_devices()

    def without_cpu(backend=None):
        if backend == "cpu":
            raise RuntimeError("Unknown backend cpu")
        return others

    monkeypatch.setattr(jax, "local_devices", without_cpu)
    with pytest.raises(ValueError, match="JAX_PLATFORMS=cuda,cpu"):
        fit_min_norm(Matching(2, 2), [np.eye(4, 2).reshape(2, 2, 2)], [[0, 1]], C=np.inf)


def test_a_score_that_is_no_number_is_seen_wherever_top_k_puts_it(monkeypatch):
    class Roots(Rotations):
        def features(self, x, y):
            return super().features(jnp.sqrt(x), y)

    top_k = jax.lax.top_k
    monkeypatch.setattr(jax.lax, "top_k", lambda a, n: top_k(jnp.where(a == a, a, -jnp.inf), n))
    _, X, y = problem("user", 0)
    with pytest.raises(ValueError, match="not a number"):
        fit_min_norm(Roots(), np.vstack([abs(X[:-1]), -np.ones(6)]), y, C=np.inf)
