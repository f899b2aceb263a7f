"""Engines where something is amiss: caches, forks, threads, plug-ins and host names."""

import os
import shutil
import socket

import jax
import pytest

from linmc._engine import connect
from tests.engine.running import ROOT, python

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
    code = PERCEPTRON + "print(fit().backend, fit().weights.dense)"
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


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
@pytest.mark.parametrize("n_bytes", [0, 4000])
def test_kernels_run_where_the_cache_is_on_a_full_disk(n_bytes, tmp_path):
    code = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({n_bytes},) * 2)"
    code += PERCEPTRON + "print(fit().backend, fit().weights.dense)"
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path)) == "numba [ 1. -1.]\n"
    assert not list(tmp_path.rglob("*.nbc"))


LATE = """
import threading, numpy as np
from linmc._solvers import fit_min_norm
from linmc.maps import Multivector
rng = np.random.default_rng(0)
X, y = rng.normal(size=(4000, 100)), rng.integers(20, size=4000)
def fit():
    print(fit_min_norm(Multivector(100, 20), X, y, C=1, max_iter=2).objective, flush=True)
def late():
    threading.main_thread().join()
    fit()
"""


def test_a_fit_goes_on_in_a_thread_that_outlives_the_main_one():
    start = "threading.Thread(target=late).start()"
    [first_use] = python(LATE + start).split()
    [usual, again] = python(f"{LATE}fit(); {start}").split()
    assert first_use == usual == again


FORKED_FIRST = """
import os, signal, jax
{before}
if os.fork() == 0:
    signal.alarm(100)
    {after}
    from linmc._solvers import Job, fit_perceptron
    from linmc.maps import Multivector
    try:
        print(fit_perceptron(Multivector(1, 2), [[1]], [0], job=Job(backend="jax")).converged)
    except RuntimeError as error:
        print(error)
    print(flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(not os.path.exists("/proc/self/task"), reason="needs Linux")
@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [("jax.numpy.ones(3).sum()", "", "'spawn'"), ("", "jax.devices()", "True"), ("", "", "True")],
)
def test_a_forked_child_is_refused_only_if_its_parent_started_jax(before, after, expected):
    code = FORKED_FIRST.format(before=before, after=after)
    assert expected in python(code, PYTHONWARNINGS="ignore")


WARNED = """
import warnings
from linmc._solvers import fit_min_norm
from linmc.maps import Multivector
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    for C in 1, float("inf"):
        fit = fit_min_norm(Multivector(1, 2), [[1.0], [-1.0]], [0, 1], C=C)
        print(fit.backend, fit.device)
print(*(one.message for one in caught if "CPU" in str(one.message)), sep="\\n")
"""
BROKEN_PLUGIN = """
from jax.extend.backend import register_backend_factory
def start():
    raise RuntimeError("no driver")
def initialize():
    register_backend_factory("broken", start, priority=400, fail_quietly=False)
"""


@pytest.mark.parametrize(
    ("plugin", "platforms", "reason"),
    [
        (BROKEN_PLUGIN, "", "no driver"),
        (BROKEN_PLUGIN, "broken,cpu", "no driver"),
        ("import jax; jax.default_backend = lambda: 'METAL'; initialize = int", "cpu", "float64"),
    ],
    ids=["broken", "named", "metal"],
)
def test_a_device_that_cannot_serve_gives_way_to_the_cpu(plugin, platforms, reason, tmp_path):
    (tmp_path / "jax_plugins").mkdir()
    (tmp_path / "jax_plugins/mock.py").write_text(plugin)
    code = f"import sys; sys.path.append({str(tmp_path)!r}); import jax_plugins.mock" + WARNED
    soft, hard, warning = python(code, JAX_PLATFORMS=platforms).splitlines()
    assert (soft, hard) == ("host CPU", "jax CPU") and reason in warning


@pytest.mark.parametrize(
    ("coordinator", "resolved", "listening"),
    [
        ("node0:7700", "127.0.1.1", "[::]:7700"),
        ("node0:7700", "192.0.2.1", "node0:7700"),
        ("localhost:7700", "127.0.0.1", "localhost:7700"),
        ("127.0.1.1:7700", "127.0.1.1", "127.0.1.1:7700"),
        ("[::1]:7700", "::1", "[::1]:7700"),
    ],
)
def test_the_coordinator_listens_where_others_look(coordinator, resolved, listening, monkeypatch):
    given = {}
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [(0, 0, 0, "", (resolved, 0))])
    monkeypatch.setattr(jax.config, "update", lambda *_: None)
    monkeypatch.setattr(jax.distributed, "initialize", lambda *_, **options: given.update(options))
    connect(coordinator, 2, 0)
    assert given["coordinator_bind_address"] == listening
