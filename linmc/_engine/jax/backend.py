"""Where JAX computes: on its default device if that starts and has float64, else on the CPU."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

import jax

_WITHOUT_FLOAT64 = "metal", "tpu"


def has_accelerator() -> bool:
    return _platform() not in ("cpu", *_WITHOUT_FLOAT64)


def cpu_devices() -> list[jax.Device]:
    """None, if JAX_PLATFORMS leaves the CPU out."""
    try:
        return jax.local_devices(backend="cpu")
    except RuntimeError:
        return []


@contextmanager
def in_float64() -> Iterator[None]:
    """For every way in to JAX, as a context or a decorator. It leaves the user's settings alone."""
    cpu = jax.local_devices(backend="cpu")[0] if _platform() in _WITHOUT_FLOAT64 else None
    with jax.enable_x64(True), jax.default_device(cpu) if cpu else nullcontext():
        yield


@cache
def _platform() -> str:
    """JAX's default platform. This starts JAX."""
    try:
        platform = jax.default_backend().lower()
    except (AssertionError, RuntimeError) as error:  # the first, if JAX_PLATFORMS finds no device
        if jax.distributed.is_initialized():  # the other processes would be on their GPUs
            raise
        jax.config.update("jax_platforms", "cpu")
        reason = str(error) or "JAX_PLATFORMS names no device of this machine"
        warnings.warn(f"JAX's device did not start, so the CPU is used. {reason}", stacklevel=2)
        return jax.default_backend()
    if platform in _WITHOUT_FLOAT64:
        message = f"JAX's device ({platform}) lacks float64, so the CPU is used."
        warnings.warn(message, stacklevel=2)
    return platform
