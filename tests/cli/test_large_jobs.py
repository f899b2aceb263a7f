"""Several devices and several processes give the result of one."""

import json
import os
import signal
import socket
import time

import numpy as np
import pytest

import linmc
from tests.cli.running import finish, report, run, start, write_svmlight
from tests.problems import noisy, separable


@pytest.fixture
def job(tmp_path, model, cache):
    """Start a process for each file, on this machine. Any that are left are ended."""
    started = []

    def job(files, *options, own=lambda rank: ()):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        team = "--coordinator", address, "--processes", len(files), "--process-id"
        for rank, file in enumerate(files):
            target = tmp_path / "unused" if rank else model
            arguments = file, "--model", target, *team, rank, *options, *own(rank)
            started.append(start("train", *arguments, cache=cache))
        return started[-len(files) :]

    yield job
    for process in started:
        process.kill()


def split(folder, X, y):
    """The whole sample and two uneven shares. The first has one label and lacks a feature."""
    order = np.argsort(y != 1, kind="stable")
    X, y = X[order], np.array(["x", "y", "z"])[y[order]]
    X[:3, 3] = 0
    parts = {"whole": slice(None), "first": slice(3), "second": slice(3, None)}
    return [
        write_svmlight(folder / f"{name}.svm", X[rows], y[rows]) for name, rows in parts.items()
    ]


def test_two_devices(clean, model, cache):
    run("train", clean, "--model", model, "--hard")
    weights = linmc.load(model).coef_
    out, _ = finish(
        start("train", clean, "--model", model, "--hard", "--devices", 2, "--json", cache=cache)
    )
    assert json.loads(out)["device"].startswith("2 ")
    np.testing.assert_allclose(linmc.load(model).coef_, weights, atol=1e-6)


@pytest.mark.parametrize(
    ("problem", "options", "tol"),
    [(separable(2), ["--hard"], 1e-6), (noisy(), ["-C", "0.5,1"], 1e-3)],
)
def test_two_processes(tmp_path, model, job, problem, options, tol):
    whole, *shares = split(tmp_path, *problem)
    processes = job(shares, *options, "--json", "--checkpoint", tmp_path / "saved")
    result, other = (json.loads(finish(process)[0]) for process in processes)
    assert result["objective"] == other["objective"] and not (tmp_path / "unused").exists()
    assert report("verify", *shares, "--model", model)["risk_bound"] == result["risk_bound"]
    assert report("verify", whole, "--model", model)["verified"]
    assert not report("verify", *shares[::-1], "--model", model, status=1)["verified"]
    assert not report("verify", shares[1], "--model", model, status=1)["verified"]

    alone = report(
        "train", whole, "--model", model, *(options if tol < 1e-3 else ["-C", result["C"]])
    )
    assert result["objective"] == pytest.approx(alone["objective"], rel=tol)
    assert [result[key] for key in ("examples", "features", "classes")] == [60, 4, 3]


def test_one_bad_file_stops_every_process(tmp_path, job):
    _, first, second = split(tmp_path, *noisy())
    second.write_text("x 1:1\ny 1:nan\n")
    for process in job([first, second]):
        assert "second.svm, line 2" in finish(process, 2)[1]


def test_sigterm_ends_a_job_that_is_still_reading(tmp_path, job):
    pipes = [tmp_path / "first.svm", tmp_path / "second.svm"]
    for pipe in pipes:
        os.mkfifo(pipe)
    processes = job(pipes)
    with pipes[0].open("w"), pipes[1].open("w"):  # each waits for its reader
        for process in processes[::-1]:
            process.terminate()
        for process in processes:
            finish(process, -signal.SIGTERM)  # a shell's 143


def test_and_one_that_still_waits_for_the_others(rough, model, cache):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    team = "--coordinator", "{}:{}".format(*address), "--processes", 2, "--process-id", 0
    process = start("train", rough, "--model", model, *team, cache=cache)
    try:
        while process.poll() is None and not is_listening(address):
            time.sleep(0.02)
        time.sleep(0.5)
        process.terminate()
        process.wait(10)
    finally:
        process.kill()
    finish(process, -signal.SIGTERM)


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


def test_processes_need_equally_many_devices(tmp_path, job):
    for process in job(split(tmp_path, *noisy())[1:], own=lambda rank: ("--devices", rank + 1)):
        assert "have 1, 2 devices" in finish(process, 2)[1]


@pytest.mark.parametrize("victim", [0, 1])
def test_when_one_process_dies_the_other_ends(tmp_path, model, job, victim):
    saved = tmp_path / "saved"
    endless = ",".join(str(1 + i / 1000) for i in range(1000))
    processes = job(split(tmp_path, *noisy())[1:], "-C", endless, "--checkpoint", saved)
    while not saved.exists() and all(process.poll() is None for process in processes):
        time.sleep(0.02)
    processes[victim].kill()
    finish(processes[victim], -signal.SIGKILL)
    # Process 0 is the coordinator too, and JAX aborts a process that loses its coordinator.
    _, err = finish(processes[1 - victim], 2, *([] if victim else [-signal.SIGABRT]))
    assert "another process of the job has stopped" in err or "another task died" in err
    assert not model.exists()
