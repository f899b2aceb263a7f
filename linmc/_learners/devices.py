"""Where a sample lives: the devices of one process, and the processes of one job.

A kernel is written for one device. On several, `shard_map` runs it on each device's share of
the examples. Sums over examples stay apart, one for each device, until `Team.total` adds them.
"""

import io
import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from linmc._arguments import integer
from linmc.maps import FeatureMap
from linmc.maps._blocks import round_up
from linmc.maps._native import OPTIONS

_BY_EXAMPLE = PartitionSpec("examples")
_HEARTBEAT_SECONDS = 30


class Team:
    """The devices and processes that share one sample."""

    def __init__(self, n_devices: int | None = None, across_processes: bool = False) -> None:
        found = jax.local_devices()
        self.on_cpu = found[0].platform == "cpu"
        if n_devices is None:
            n_devices = 1 if self.on_cpu else len(found)
        if integer("n_devices", n_devices) > len(found):
            hint = " Set JAX_NUM_CPU_DEVICES to split a CPU." if self.on_cpu else ""
            raise ValueError(f"{n_devices} devices were asked for, but JAX has {len(found)}.{hint}")
        self.devices = tuple(found[:n_devices])
        self.n_devices = n_devices
        self.n_processes = jax.process_count() if across_processes else 1
        self.rank = jax.process_index() if across_processes else 0

    def __str__(self) -> str:
        name = "CPU" if self.on_cpu else self.devices[0].device_kind
        name = f"{self.n_devices} × {name}" if self.n_devices > 1 else name
        return f"{name} in each of {self.n_processes} processes" if self.n_processes > 1 else name

    def room(self) -> float:
        """How many bytes of examples may stay on the devices, leaving space for working sets."""
        stats = self.devices[0].memory_stats()
        return 0.45 * self.n_devices * stats["bytes_limit"] if stats else np.inf

    def split(self, tree: Any) -> Any:
        """Arrays on the devices, in equal shares along their first axis."""
        return jax.device_put(tree, _sharding(self.devices, _BY_EXAMPLE))

    def share(self, tree: Any) -> Any:
        """Arrays on the devices, whole on each."""
        return jax.device_put(tree, _sharding(self.devices, PartitionSpec()))

    def zeros(self, size: int, dtype: Any = np.float64) -> jax.Array:
        """An empty sum of vectors for each device."""
        return self.split(np.zeros(self.n_devices * size, dtype))

    def total(self, sums: Any) -> np.ndarray:
        """What `zeros` has grown to, added up over all devices and processes."""
        local = np.asarray(sums, np.float64).reshape(self.n_devices, -1)
        return self.add(local[0] if self.n_devices == 1 else local.sum(axis=0))

    def add(self, values: Any) -> np.ndarray:
        """The sum over all processes, the same on each to the last bit."""
        values = np.asarray(values, np.float64)
        return self.stack(values).sum(axis=0) if self.n_processes > 1 else values

    def agree(self, values: Any) -> Any:
        """The first process's `values`: machines may round differently, but must branch alike."""
        return self.stack(values)[0] if self.n_processes > 1 else values

    def stack(self, values: Any) -> np.ndarray:
        """Each process's `values`, which have one shape."""
        values = np.asarray(values)
        if self.n_processes == 1:
            return values[None]
        try:
            with jax.enable_x64(True):
                return np.asarray(multihost_utils.process_allgather(values))
        except (RuntimeError, ValueError) as error:
            reason = str(error).splitlines()[0]
            raise ConnectionError(f"another process of the job has stopped ({reason})") from None

    def gather(self, *arrays: np.ndarray) -> list[Sequence[np.ndarray]]:
        """Each process's `arrays`, of any shapes."""
        if self.n_processes == 1:
            return [arrays]
        buffer = io.BytesIO()
        for array in arrays:
            np.save(buffer, array)
        size = int(round_up(self.stack(buffer.tell()).max()))
        parcels = self.stack(np.frombuffer(buffer.getvalue().ljust(size), np.uint8))
        return [[np.load(parcel) for _ in arrays] for parcel in map(io.BytesIO, parcels)]

    def join(self, *arrays: np.ndarray) -> list[np.ndarray]:
        """Each of `arrays`, concatenated through the processes."""
        return [np.concatenate(pieces) for pieces in zip(*self.gather(*arrays), strict=True)]


class Kernel:
    """A function of (static, shared, *split), compiled for a team's devices.

    Every result is split by device, like the arguments after `shared`.
    """

    def __init__(self, function: Callable[..., Any], updates: bool = False) -> None:
        self.function = function
        self.updates = updates  # whether the first split argument is overwritten
        self.jitted = cache(self._jit)

    def __call__(self, team: Team, static: Any, shared: Any, *split: Any) -> Any:
        in_loops = isinstance(static, FeatureMap) and static._in_loops
        return self.jitted(team.devices, in_loops)(static, shared, *split)

    def _jit(self, devices: tuple[Any, ...], in_loops: bool = False) -> Any:
        def sharded(static: Any, shared: Any, *split: Any) -> Any:
            return jax.shard_map(
                partial(self.function, static),
                mesh=_sharding(devices, _BY_EXAMPLE).mesh,
                in_specs=(PartitionSpec(), *[_BY_EXAMPLE] * len(split)),
                out_specs=_BY_EXAMPLE,
                check_vma=False,
            )(shared, *split)

        function = self.function if len(devices) == 1 else sharded
        return jax.jit(
            function,
            static_argnums=0,
            donate_argnums=(2,) if self.updates else (),
            compiler_options=OPTIONS if in_loops else None,
        )


def updating_kernel(function: Callable[..., Any]) -> Kernel:
    return Kernel(function, updates=True)


@cache
def _sharding(devices: tuple[Any, ...], spec: PartitionSpec) -> Any:
    if len(devices) == 1:
        return devices[0]
    return NamedSharding(Mesh(np.array(devices), ("examples",)), spec)


def connect(coordinator: str, n_processes: int, process_id: int) -> None:
    """Join a job of several processes. The coordinator listens on the given address alone."""
    jax.distributed.initialize(
        coordinator,
        n_processes,
        process_id,
        coordinator_bind_address=coordinator,
        cluster_detection_method="deactivate",
        heartbeat_timeout_seconds=_HEARTBEAT_SECONDS,
        shutdown_timeout_seconds=_HEARTBEAT_SECONDS,
    )


def exchange(value: Any) -> list[Any]:
    """Each process's `value`, which must be JSON."""
    text = np.frombuffer(json.dumps(value).encode(), np.uint8)
    return [json.loads(other.tobytes()) for (other,) in Team(1, True).gather(text)]


def use_cpu_devices(n: int) -> None:
    """Split the CPU into `n` devices, unless JAX has started. A GPU still comes first."""
    try:
        jax.config.update("jax_num_cpu_devices", n)
    except RuntimeError:
        return
