"""Numba's compiler, with its results kept on disk wherever that can be."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pickle import UnpicklingError
from typing import ParamSpec, TypeVar

import numba
from numba.core.dispatcher import Dispatcher

T = TypeVar("T")
P = ParamSpec("P")


def cached_jit(function: Callable[P, T], **options: object) -> Callable[P, T]:
    """A compiled function for Python to call. It lets other threads run."""
    jit: Callable[..., Dispatcher] = numba.njit
    uncached = cache(lambda: jit(function, nogil=True, **options))
    try:
        compiled = jit(function, cache=True, nogil=True, **options)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return uncached()

    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return compiled(*args, **kwargs)
        except (EOFError, UnpicklingError):  # an entry was cut short, and Numba never mends one
            with suppress(OSError):
                compiled.recompile()
        except OSError:  # the disk is full, but what was compiled is in memory
            pass
        try:
            return compiled(*args, **kwargs)
        except (EOFError, OSError, UnpicklingError):
            return uncached()(*args, **kwargs)

    return call
