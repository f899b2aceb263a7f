"""Work in pieces, on several cores. The pieces depend on the work alone, so the result does too."""

import os
from collections.abc import Callable
from concurrent import futures
from functools import cache, partial
from itertools import pairwise
from typing import TypeVar

import numba

T = TypeVar("T")

_PIECE = 2**21  # products, which take far longer than handing them to a thread


def in_pieces(run: Callable[[int, int], T], n: int, work: float, most: int = 16) -> list[T]:
    """`run(start, stop)` on equal pieces of range(n), which takes `work` products in all."""
    n_pieces = int(max(min(work // _PIECE, most, n), 1))
    if n_pieces == 1:
        return [run(0, n)]
    n_pieces = 1 << n_pieces.bit_length() - 1
    spans = pairwise(n * j // n_pieces for j in range(n_pieces + 1))
    started = [_started(partial(run, *span)) for span in spans]
    try:
        return [piece.result() for piece in started]
    finally:
        for piece in started:  # after an error or Ctrl-C
            piece.cancel()


def _started(work: Callable[[], T]) -> futures.Future[T]:
    """Once the main thread has ended, pools refuse work, so the caller does it."""
    try:
        return _pool(os.getpid()).submit(work)
    except RuntimeError as error:
        if "shutdown" not in str(error):
            raise
    done: futures.Future[T] = futures.Future()
    done.set_result(work())
    return done


@cache
def _pool(process: int) -> "futures.ThreadPoolExecutor":
    """One for each process, since a forked child has none of its parent's threads."""
    n_threads = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return futures.ThreadPoolExecutor(n_threads, f"linmc-{process}")
