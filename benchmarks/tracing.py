"""What a job asks of a device, from JAX's profiler and XLA's programs. It knows no solver.

Each public function needs a process of its own, in which JAX has not started.
"""

import math
import os
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import jax
import numpy as np

Job = Callable[[], object]
Operation = tuple[int, str]  # a program's number, and an instruction's name

_INSTRUCTION = re.compile(r"^\s+(ROOT )?%(\S+) = (?:(\w+)\[([\d,]*)\]\S*|\(.*?\)) ([\w-]+)\((.*)")


class Trace(NamedTuple):
    in_products: float  # the share of the time
    in_float32: float  # the share of the products' arithmetic
    launches: int
    uploads: int  # arrays
    downloads: int
    waits: int  # within launches: a branch, or a turn of a loop whose length is not known


class Lowered(NamedTuple):
    """Counts in the text of a job's programs for CUDA."""

    programs: int
    float64: int  # products
    float32: int
    tf32: int  # those in float32 that do not ask for the highest precision
    loops: int
    callbacks: int


def on_one_core(job: Job) -> Trace:
    """With more threads, a product's time would be missing from its event."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    return _traced(job, warm=True)


def as_for_a_gpu(job: Job) -> tuple[Trace, Lowered]:
    """The CPU runs the tiles, chunks and branches that a GPU would get. Its time means nothing."""
    texts: dict[str, None] = {}
    with ExitStack() as stack:
        for target, value in [
            ("jax.jit", _exporting(jax.jit, texts)),
            ("jax.lax.platform_dependent", lambda *args, default, **_: default(*args)),
            ("linmc._engine.jax.devices.DeviceGroup.on_cpu", False),
            ("numpy.asarray", partial(_fetching, np.asarray)),
        ]:
            stack.enter_context(patch(target, value))
        trace = _traced(job, warm=False)
    text = "\n".join(texts)
    dots = re.findall(r"stablehlo\.dot_general.*", text)
    single = [dot for dot in dots if re.search(r"-> tensor<\S*f32>", dot)]
    return trace, Lowered(
        len(texts),
        len(dots) - len(single),
        len(single),
        sum("[HIGHEST, HIGHEST]" not in dot for dot in single),
        text.count("stablehlo.while"),
        len(re.findall(r"custom_call @\S*callback|stablehlo\.(?:send|outfeed)", text)),
    )


def _fetching(asarray: Callable, given: object, *args: object, **options: object) -> np.ndarray:
    """NumPy reads a CPU's arrays in place, where the profiler would not see it."""
    fetched = jax.device_get(given) if isinstance(given, jax.Array) else given
    return asarray(fetched, *args, **options)


def _exporting(jit: Callable, texts: dict[str, None]) -> Callable:
    """`jax.jit`, whose functions leave their text for CUDA when they first meet a shape or type."""

    def exporting_jit(function: Callable, **options: object) -> Callable:
        jitted, seen = jit(function, **options), set()

        def call(*args: object) -> object:
            leaves = jax.tree.leaves(args)
            shapes = tuple((getattr(a, "shape", ()), getattr(a, "dtype", None)) for a in leaves)
            if shapes not in seen and not any(isinstance(a, jax.core.Tracer) for a in leaves):
                seen.add(shapes)
                texts[jax.export.export(jitted, platforms=["cuda"])(*args).mlir_module()] = None
            return jitted(*args)

        return call

    return exporting_jit


def _traced(job: Job, warm: bool) -> Trace:
    """If `warm`, of its second run, when all is compiled."""
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XLA_FLAGS"] = f"--xla_dump_to={folder} --xla_dump_hlo_as_text"
        jax.config.update("jax_platforms", "cpu")
        if warm:
            job()
        with jax.profiler.trace(folder, profiler_options=options):
            start = time.perf_counter()
            job()
            elapsed = time.perf_counter() - start
        [profile] = Path(folder).rglob("*.xplane.pb")
        products, waits = {}, set()
        for path in Path(folder).glob("module_*after_optimizations.txt"):
            number, text = int(re.findall(r"\d+", path.name)[0]), path.read_text()
            products |= {(number, name): work for name, work in _products(text).items()}
            waits |= {(number, name) for name in _waits(text)}
        return _summary(jax.profiler.ProfileData.from_file(str(profile)), elapsed, products, waits)


def _summary(
    profile: jax.profiler.ProfileData,
    elapsed: float,
    products: dict[Operation, tuple[str, int]],
    waits: set[Operation],
) -> Trace:
    names, work, runs, n_waits, seconds = Counter(), Counter(), set(), 0, 0.0
    for event in (e for plane in profile.planes for line in plane.lines for e in line.events):
        names[event.name] += 1
        if "hlo_op" in (stats := dict(event.stats)):
            operation = stats["program_id"], stats["hlo_op"]
            runs.add(stats["run_id"])
            n_waits += operation in waits
            if operation in products:
                dtype, size = products[operation]
                work[dtype] += size
                seconds += event.duration_ns / 1e9
    uploads = names["DevicePut"] + names["DevicePutWithSharding"]
    downloads = names["np.asarray(jax.Array)"]
    return Trace(
        seconds / elapsed, work["f32"] / work.total(), len(runs), uploads, downloads, n_waits
    )


def _instructions(text: str) -> Iterator[tuple[str, re.Match]]:
    """Each with the name of its computation. A computation comes before its callers."""
    computation = ""
    for line in text.splitlines():
        if found := _INSTRUCTION.match(line):
            yield computation, found
        elif line.endswith("{"):
            computation = line.removeprefix("ENTRY ").split()[0][1:]


def _products(text: str) -> dict[str, tuple[str, int]]:
    """The type and multiplications of each product, and of each fusion that holds one."""
    shapes, within, found = {}, {}, {}
    for computation, instruction in _instructions(text):
        _, name, dtype, shape, kind, rest = instruction.groups("")
        shapes[name] = [int(n) for n in shape.split(",") if n]
        if kind == "dot":
            left = shapes[re.findall(r"%([^,\s)]+)", rest)[0]]
            axes = re.findall(r"\d+", re.findall(r"lhs_contracting_dims=\{(.*?)\}", rest)[0])
            size = math.prod(shapes[name]) * math.prod(left[int(axis)] for axis in axes)
            found[name] = within[computation] = dtype, size
        elif kind == "fusion" and (called := re.findall(r"calls=%([^,\s]+)", rest)[0]) in within:
            found[name] = within[called]
    return found


def _waits(text: str) -> Iterator[str]:
    """The branches, and the conditions of loops whose length XLA does not know."""
    roots = {}
    for computation, instruction in _instructions(text):
        is_root, name, _, _, kind, rest = instruction.groups("")
        if is_root:
            roots[computation] = name
        if kind == "conditional":
            yield name
        elif kind == "while" and "known_trip_count" not in rest:
            yield roots[re.findall(r"condition=%([^,\s]+)", rest)[0]]
