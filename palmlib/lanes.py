"""Explicit vectors for numba kernels.

numba's own vectoriser keeps sums in memory and prefers narrow registers. These values are LLVM
vectors: LLVM splits them into whatever registers the processor has, so they are right everywhere.
They offer ``+ - *``, and ``& ^ << >>`` on integers, and check no bounds. Keep a count to a power of two:
LLVM breaks other vectors up into single numbers.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from .compiled import kernel

_CACHE_LINE = 64

intrinsic: Any = extending.intrinsic  # numba's own hints count the typing context among the arguments


@kernel()
def aligned_empty(size: int, dtype: type) -> np.ndarray:
    """Return `size` 32-bit items that start on a cache line; a vector across two lines costs two loads."""
    raw: np.ndarray = np.empty(size + _CACHE_LINE // 4, dtype)
    start = -np.int64(raw.ctypes.data) % _CACHE_LINE // 4
    return raw[start : start + size]


class Lanes(types.Type):
    """The numba type of `count` numbers that are worked on together."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager[lanes.dtype].get_value_type(), lanes.count))


def _address(context: Any, builder: Any, array: Any, arguments: Any, lanes: Lanes) -> Any:
    data = context.make_array(array)(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), context.get_value_type(lanes).as_pointer())


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """Return a constant `count` of a contiguous array's items, from the flat index `offset` on."""
    lanes = Lanes(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments, lanes), align=1)

    return lanes(array, types.intp, count), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write `lanes` into a contiguous array of their type, from the flat index `offset` on."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, arguments, lanes), align=4)

    return types.void(array, types.intp, lanes), generate


@intrinsic(prefer_literal=True)
def splat(_: Any, value: Any, count: Any) -> Any:
    """Return a constant `count` of copies of `value`."""
    lanes = Lanes(value, count.literal_value)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        empty = context.get_value_type(lanes)(ir.Undefined)
        first = builder.insert_element(empty, arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), lanes.count)(None))

    return lanes(value, count), generate


@intrinsic
def join(_: Any, first: Any, second: Any) -> Any:
    """Return the lanes of `first`, then those of `second`."""
    lanes = Lanes(first.dtype, 2 * first.count)

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        order = ir.VectorType(ir.IntType(32), lanes.count)(list(range(lanes.count)))
        return builder.shuffle_vector(*arguments, order)

    return lanes(first, first), generate


@intrinsic
def _prefetch_line(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address, flag = _address(context, builder, array, arguments, Lanes(types.int8, 1)), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # data, to be read and kept

    return types.void(array, types.intp), generate


@kernel(inline="always")
def prefetch(array: np.ndarray, offset: int, count: int) -> None:
    """Start to bring `count` items of a contiguous array into the cache, from the flat index `offset` on."""
    for item in range(0, count + 1, _CACHE_LINE // array.itemsize):
        _prefetch_line(array, offset + item)


def _calling(operation: str) -> Callable[..., Any]:
    """Return the code generator of an LLVM intrinsic on integers or their lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = signature.args[0]
        suffix = f"v{kind.count}i{kind.dtype.bitwidth}" if isinstance(kind, Lanes) else f"i{kind.bitwidth}"
        shape = ir.FunctionType(context.get_value_type(signature.return_type), [a.type for a in arguments])
        function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{operation}.{suffix}")
        return builder.call(function, arguments)

    return generate


@intrinsic
def popcount(_: Any, bits: Any) -> Any:
    """Return the number of set bits of an integer, or of each lane."""
    return bits(bits), _calling("ctpop")


@intrinsic
def minimum(_: Any, left: Any, right: Any) -> Any:
    """Return the smaller of two integers in each lane."""
    return left(left, left), _calling("smin" if left.dtype.signed else "umin")


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    """Return the larger of two integers in each lane."""
    return left(left, left), _calling("smax" if left.dtype.signed else "umax")


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """Return the sum of the lanes' integers."""
    return lanes.dtype(lanes), _calling("vector.reduce.add")


@intrinsic
def least(_: Any, lanes: Any) -> Any:
    """Return the smallest of the lanes' integers."""
    return lanes.dtype(lanes), _calling("vector.reduce.smin" if lanes.dtype.signed else "vector.reduce.umin")


@intrinsic
def truncate(_: Any, lanes: Any) -> Any:
    """Return floating-point lanes as int32, rounded towards zero."""
    whole = Lanes(types.int32, lanes.count)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.fptosi(arguments[0], context.get_value_type(whole))

    return whole(lanes), generate


@intrinsic
def view(_: Any, lanes: Any, dtype: Any) -> Any:
    """Return the same bits as lanes of another NumPy type."""
    other = Lanes(dtype.dtype, lanes.count * lanes.dtype.bitwidth // dtype.dtype.bitwidth)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(other))

    return other(lanes, dtype), generate


def _define(symbol: Callable[..., Any], on_integers: str, on_floats: str = "") -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
            if isinstance(left.dtype, types.Float):
                return getattr(builder, on_floats)(*arguments, flags=("contract",))  # allows fused a*b+c
            return getattr(builder, on_integers)(*arguments)

        return left(left, right), generate

    @overload(symbol)
    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        if isinstance(left, Lanes) and left == right:
            return lambda left, right: apply(left, right)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.and_, "and_")
_define(operator.xor, "xor")
_define(operator.lshift, "shl")
_define(operator.rshift, "ashr")
