"""A file larger than the memory used, and the traffic between two processes. Linux only."""

import multiprocessing
import socket
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import jax
import numpy as np

from linmc._engine import Processes, connect
from linmc._solvers import fit_min_norm
from linmc._solvers.records import Job
from linmc.datasets import make_separable
from linmc.maps import Multivector

from .measuring import afresh, main, seconds, table, timed

ROWS = 8_000_000  # of 64 numbers in float64: 4.1 GB


def write(folder: Path) -> None:
    X, y = make_separable(ROWS, 64, 10, random_state=0)
    np.save(folder / "X.npy", X)
    np.save(folder / "y.npy", y)


def fit_file(folder: Path, mmap_mode: Any) -> list[str]:
    peak = [0.0]

    def watch() -> None:
        """Pages of the mapped file are not anonymous, and the system may drop them at will."""
        while True:
            status = Path("/proc/self/status").read_text()
            peak[0] = max(peak[0], int(status.split("RssAnon:")[1].split()[0]) * 1024 / 1e9)
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    X, y = np.load(folder / "X.npy", mmap_mode=mmap_mode), np.load(folder / "y.npy")
    job = Job(memory=1e9)  # so that the file is streamed, however much this machine has
    elapsed, _, fit = timed(partial(fit_min_norm, Multivector(64, 10), X, y, C=np.inf, job=job), 0)
    name = "memory-mapped" if mmap_mode else "in memory"
    return [name, seconds(elapsed), f"{peak[0]:.2f} GB", fit.n_iter, f"{fit.objective:.8g}"]


def out_of_core() -> None:
    with tempfile.TemporaryDirectory() as name:
        afresh(write, Path(name))
        header = ["X", "First call", "Peak memory besides the file", "Passes", "Objective"]
        rows = (afresh(fit_file, Path(name), mode) for mode in (None, "r"))
        table(f"Hard margin on {ROWS:,} × 64 × 10", header, rows)


def share(address: str, rank: int) -> list[list[str]]:
    """One of two processes. Every byte that it sends goes through `Processes.stack`."""
    connect(address, 2, rank)
    sent, stack, rows = [0], Processes.stack, []

    def counted(group: Processes, values: Any) -> np.ndarray:
        sent[0] += np.asarray(values).nbytes
        return stack(group, values)

    for m, C in [(m, C) for C in (np.inf, 1.0) for m in (6_000, 60_000)]:
        X, y = make_separable(m, 32, 5, random_state=0)
        marks = []
        job = Job(across_processes=True, report=lambda _, marks=marks: marks.append(sent[0]))
        with patch.object(Processes, "stack", counted):
            fit_min_norm(Multivector(32, 5), X[rank::2], y[rank::2], C=C, job=job)
        rounds = np.diff(marks) / 1000
        rows.append([f"{C:g}", f"{m:,}", f"{np.median(rounds):.0f} kB", f"{rounds.max():.0f} kB"])
    jax.distributed.shutdown()
    return rows


def traffic() -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        rows, _ = pool.map(share, [address] * 2, range(2))
    header = ["C", "Examples", "Median round", "Largest round"]
    table("Bytes that a process sends, with d = 160", header, rows)


if __name__ == "__main__":
    main(out_of_core, traffic)
