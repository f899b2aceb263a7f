"""How the kernels are compiled: once for all shapes, and kept on disk.

A kernel allocates nothing, and takes arrays in one canonical form, so it has few signatures.
Its data come in named tuples, whose methods it can call.
"""

import hashlib
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from types import FunctionType
from typing import ParamSpec, TypeVar

import numpy as np
from numba import types
from numba.extending import overload_method, register_jitable

from linmc._base.jit import cached_jit

T = TypeVar("T")
P = ParamSpec("P")

# Without Numba's runtime a view costs no reference count, which is most of a small step's time.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_INLINED = _OPTIONS | {"forceinline": True}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_methods: set[str] = set()


def kernel(function: Callable[P, T]) -> Callable[P, T]:
    """A function for Python to call."""
    # The cache is filed by name, and would not notice a change in another file's function.
    function.__qualname__ += "_" + hashlib.sha256(_SOURCES).hexdigest()[:12]
    return cached_jit(function, **_OPTIONS)


def inner(function: Callable[P, T]) -> Callable[P, T]:
    """A function for kernels to call."""
    return register_jitable(**_INLINED)(function)


def with_methods(cls: type[T]) -> type[T]:
    """Let kernels call the methods of a named tuple.

    Those of one name have one signature, and no field of any tuple may have that name.
    """
    for name, member in vars(cls).items():
        if isinstance(member, FunctionType) and name[0] != "_" and name not in _methods:
            _methods.add(name)
            overload: Callable[..., Callable] = overload_method  # its stub lacks the options
            overload(types.BaseNamedTuple, name, jit_options=_INLINED)(_finder(member))
    return cls


def _finder(method: FunctionType) -> Callable[..., FunctionType | None]:
    return wraps(method)(lambda self, *_: getattr(self.instance_class, method.__name__, None))


def frozen(array: np.ndarray, dtype: type) -> np.ndarray:
    """A read-only view, or a copy if need be. Some inputs are read-only, so all are made so."""
    view: np.ndarray = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view
