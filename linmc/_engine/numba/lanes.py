"""Eight float64 numbers at a time.

A compiler may vectorise a sum only if it may reorder it, and the order then depends on the CPU.
These lanes fix the order, so the perceptron is quick and still replays on any machine.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.extending import intrinsic, models, register_model

from .compiling import inner

WIDTH = 8
Lanes: TypeAlias = np.ndarray  # as kernels annotate them

_DOUBLE, _INT32, _INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_DOUBLE, WIDTH)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _instruction(result: types.Type) -> Callable[[Callable[..., ir.Value]], Callable]:
    """Make a function of (builder, *values) an intrinsic. An array's value is its address."""

    def define(build: Callable[..., ir.Value]) -> Callable:
        def generate(
            context: BaseContext, builder: ir.IRBuilder, signature: object, packed: tuple
        ) -> ir.Value:
            def lowered(kind: types.Type, value: ir.Value) -> ir.Value:
                if isinstance(kind, types.Array):
                    return context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Integer):
                    return context.cast(builder, value, kind, types.int64)
                return value

            values = cgutils.unpack_tuple(builder, packed[0])
            return build(builder, *map(lowered, signature.args[0], values))  # type: ignore[attr-defined]

        def declare(_: object, *kinds: types.Type) -> tuple[object, object]:
            return result(types.StarArgTuple.from_types(kinds)), generate

        declare.__name__ = build.__name__
        return intrinsic(declare)

    return define


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *values: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _at(builder: ir.IRBuilder, array: ir.Value, start: ir.Value) -> ir.Value:
    return builder.bitcast(builder.gep(array, [start]), _like(array).as_pointer())


def _like(array: ir.Value) -> ir.VectorType:
    return ir.VectorType(array.type.pointee, WIDTH)


def _widened(builder: ir.IRBuilder, lanes: ir.Value) -> ir.Value:
    return lanes if lanes.type == _VECTOR else builder.fpext(lanes, _VECTOR)


def _repeated(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    one = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, _INT32(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_INT32, WIDTH)(None))


def _larger(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _folded(builder: ir.IRBuilder, lanes: ir.Value, combine: Callable[..., ir.Value]) -> ir.Value:
    while (half := lanes.type.count // 2) > 0:
        picks = (ir.VectorType(_INT32, half)(list(range(at, at + half))) for at in (0, half))
        lanes = combine(*(builder.shuffle_vector(lanes, lanes, pick) for pick in picks))
    return builder.extract_element(lanes, _INT32(0))


@_instruction(_LANES)
def fill(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return _repeated(builder, value)


@_instruction(_LANES)
def load(builder: ir.IRBuilder, array: ir.Value, start: ir.Value) -> ir.Value:
    """From an array of float64 or float32."""
    return _widened(builder, builder.load(_at(builder, array, start), align=4))


@_instruction(_LANES)
def load_some(builder: ir.IRBuilder, array: ir.Value, start: ir.Value, n: ir.Value) -> ir.Value:
    """The first n lanes, and zeros."""
    places = ir.VectorType(_INT64, WIDTH)(list(range(WIDTH)))
    mask, at = builder.icmp_signed("<", places, _repeated(builder, n)), _at(builder, array, start)
    kind, name = _like(array), f"llvm.masked.load.v8{array.type.pointee.intrinsic_name}.p0"
    return _widened(builder, _call(builder, name, kind, at, _INT32(4), mask, kind(None)))


@_instruction(types.none)
def store(builder: ir.IRBuilder, array: ir.Value, start: ir.Value, lanes: ir.Value) -> None:
    builder.store(lanes, _at(builder, array, start), align=8)


@_instruction(_LANES)
def add_product(builder: ir.IRBuilder, total: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.fadd(total, builder.fmul(a, b))


@_instruction(_LANES)
def times(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.fmul(a, b)


@_instruction(_LANES)
def over(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.fdiv(a, b)


@_instruction(_LANES)
def if_positive(builder: ir.IRBuilder, test: ir.Value, lanes: ir.Value) -> ir.Value:
    """These lanes where `test` is above zero, and zeros."""
    return builder.select(builder.fcmp_ordered(">", test, _VECTOR(None)), lanes, _VECTOR(None))


@_instruction(_LANES)
def max_sum(builder: ir.IRBuilder, best: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
    return _larger(builder, builder.fadd(a, b), best)


@_instruction(types.float64)
def total(builder: ir.IRBuilder, lanes: ir.Value) -> ir.Value:
    return _folded(builder, lanes, builder.fadd)


@_instruction(types.float64)
def greatest(builder: ir.IRBuilder, lanes: ir.Value) -> ir.Value:
    return _folded(builder, lanes, lambda a, b: _larger(builder, a, b))


@_instruction(types.int64)
def count_ones(builder: ir.IRBuilder, bits: ir.Value) -> ir.Value:
    return builder.ctpop(bits)


@_instruction(types.none)
def prefetch(builder: ir.IRBuilder, array: ir.Value, start: ir.Value) -> None:
    """Begin to bring this entry into the cache."""
    at = builder.bitcast(builder.gep(array, [start]), ir.IntType(8).as_pointer())
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), at, _INT32(0), _INT32(3), _INT32(1))


def padded(n: int) -> int:
    """The length that n numbers need if they are stored by whole lanes."""
    return -(-n // WIDTH) * WIDTH


@inner
def dot(a: np.ndarray, i: int, b: np.ndarray, j: int, n: int) -> float:
    """⟨a[i : i + n], b[j : j + n]⟩, with a flat index into each."""
    sums, whole = fill(0.0), n & -WIDTH
    for at in range(0, whole, WIDTH):
        sums = add_product(sums, load(a, i + at), load(b, j + at))
    if whole < n:
        rest = n - whole
        sums = add_product(sums, load_some(a, i + whole, rest), load_some(b, j + whole, rest))
    return total(sums)


@inner
def add_multiple(a: np.ndarray, i: int, amount: float, b: np.ndarray, j: int, n: int) -> None:
    """a[i : i + n] += amount × b[j : j + n]."""
    amounts, whole = fill(amount), n & -WIDTH
    for at in range(0, whole, WIDTH):
        store(a, i + at, add_product(load(a, i + at), amounts, load(b, j + at)))
    for at in range(whole, n):
        a[i + at] += amount * b[j + at]


@inner
def maximum(a: np.ndarray, n: int) -> float:
    """Of the first n entries. NaN is passed over."""
    best, whole = fill(-np.inf), n & -WIDTH
    for at in range(0, whole, WIDTH):
        best = max_sum(best, load(a, at), fill(0.0))
    found = greatest(best)
    for at in range(whole, n):
        found = a[at] if a[at] > found else found
    return found
