"""BLAS threads on the host."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_SMALL = 1500


def blas_for(order: int) -> AbstractContextManager[Any]:
    """One thread for small matrices: idle BLAS threads spin, on the cores that kernels need."""
    return _controller().limit(limits=1, user_api="blas") if order < _SMALL else nullcontext()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
