"""The devices of one process, and kernels that run on them.

A kernel is written for one device. On several, `shard_map` runs it on each device's share of
the examples. Sums over examples stay apart, one for each device, until `total` adds them.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Generic, Self, TypeVar, overload

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from linmc._base.arguments import integer
from linmc._engine.processes import Processes

from .backend import cpu_devices, has_accelerator
from .forks import refuse_if_forked

T = TypeVar("T")

_BY_EXAMPLE = PartitionSpec("examples")
_REMEMBERED = 12  # maps whose compiled code is kept, at about 8 MB for each kernel and shape


@dataclass(frozen=True, kw_only=True)
class DeviceGroup(Processes):
    """The devices and processes that share one sample."""

    devices: tuple[jax.Device, ...]

    @classmethod
    def of(
        cls, n_devices: int | None = None, across_processes: bool = False, on_cpu: bool = False
    ) -> Self:
        """By default every GPU, or the CPU."""
        on_cpu = not has_accelerator() or on_cpu
        refuse_if_forked()
        found = (on_cpu and cpu_devices()) or jax.local_devices()
        on_cpu = found[0].platform == "cpu"
        if n_devices is None:
            n_devices = 1 if on_cpu else len(found)
        if integer("n_devices", n_devices) > len(found):
            hint = " Set JAX_NUM_CPU_DEVICES to split a CPU." if on_cpu else ""
            raise ValueError(f"{n_devices} devices were asked for, but JAX has {len(found)}.{hint}")
        job = Processes.of_job() if across_processes else Processes()
        return cls(job.size, job.rank, devices=tuple(found[:n_devices]))

    @property
    def n_devices(self) -> int:
        return len(self.devices)

    @property
    def on_cpu(self) -> bool:
        return self.devices[0].platform == "cpu"

    def __str__(self) -> str:
        name = "CPU" if self.on_cpu else self.devices[0].device_kind
        name = f"{self.n_devices} × {name}" if self.n_devices > 1 else name
        return f"{name} in each of {self.size} processes" if self.size > 1 else name

    def capacity(self) -> float:
        """How many more bytes may stay on the devices, leaving space for kernels' temporaries."""
        stats = [device.memory_stats() or {} for device in self.devices]
        free = min(one.get("bytes_limit", np.inf) - one.get("bytes_in_use", 0) for one in stats)
        return 0.75 * self.n_devices * free

    @overload
    def split(self, tree: np.ndarray) -> jax.Array: ...  # type: ignore[overload-overlap]

    @overload
    def split(self, tree: T) -> T: ...

    def split(self, tree: object) -> object:
        """Arrays on the devices, in equal shares along their first axis."""
        return jax.device_put(tree, _sharding(self.devices, _BY_EXAMPLE))

    def share(self, tree: T) -> T:
        """Arrays on the devices, whole on each."""
        return jax.device_put(tree, _sharding(self.devices, PartitionSpec()))

    def total(self, sums: np.ndarray) -> np.ndarray:
        """From a vector for each device, their sum over all devices and processes."""
        local = sums.reshape(self.n_devices, -1).sum(axis=0)
        return self.add(local) if self.size > 1 else local


class Kernel(Generic[T]):
    """A function of (static, shared, *split), compiled for a group's devices.

    Every result is split by device, like the arguments after `shared`.
    """

    def __init__(self, function: Callable[..., T], updates: bool = False):
        self.function = function
        self.updates = updates  # whether the first split argument is overwritten
        self.jitted = lru_cache(_REMEMBERED)(self._jit)

    def __call__(self, group: DeviceGroup, static: Hashable, *args: object) -> T:
        """Any array among the arguments may still be on the host."""
        return self.jitted(group.devices, static)(*args)

    def _jit(self, devices: tuple[jax.Device, ...], static: Hashable) -> Callable[..., T]:
        function: Callable[..., T] = partial(self.function, static)

        def sharded(shared: object, *split: object) -> T:
            return jax.shard_map(
                function,
                mesh=Mesh(np.array(devices), ("examples",)),
                in_specs=(PartitionSpec(), *[_BY_EXAMPLE] * len(split)),
                out_specs=_BY_EXAMPLE,
                check_vma=False,
            )(shared, *split)

        donated = (1,) if self.updates else ()
        return jax.jit(function if len(devices) == 1 else sharded, donate_argnums=donated)


def updating_kernel(function: Callable[..., T]) -> Kernel[T]:
    return Kernel(function, updates=True)


@cache
def _sharding(devices: tuple[jax.Device, ...], spec: PartitionSpec) -> jax.Device | NamedSharding:
    if len(devices) == 1:
        return devices[0]
    return NamedSharding(Mesh(np.array(devices), ("examples",)), spec)
