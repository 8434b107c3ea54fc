"""Eight numbers that a kernel handles at once.

Numba does not vectorise a running sum over bins across candidate columns, so these operations
emit LLVM vectors directly. LLVM maps them to whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _address(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(Lanes(array_type.dtype))
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """Read `array[start : start + LANES]` from a flat array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=1)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, values: Any) -> Any:
    """Write `array[start : start + LANES]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=1)

    return types.void(array, types.intp, Lanes(array.dtype)), emit


@intrinsic
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """Ask for `array[place]` to be brought into the cache, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, *args)
        address = builder.bitcast(address, ir.IntType(8).as_pointer())
        whole = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, whole, whole, whole])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch")
        builder.call(function, [address, whole(0), whole(3), whole(1)])  # to read, soon, as data

    return types.void(array, types.intp), emit


@intrinsic
def broadcast(_: Any, value: Any) -> Any:
    """Put one number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        for lane in range(LANES):
            vector = builder.insert_element(vector, args[0], ir.IntType(32)(lane))
        return vector

    return Lanes(value)(value), emit


@intrinsic
def halves(_: Any, packed: Any) -> Any:
    """Split 64-bit integers into their low and high 32 bits."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        narrow = context.get_value_type(Lanes(types.int32))
        high = builder.lshr(args[0], ir.Constant(args[0].type, [32] * LANES))
        pair = [builder.trunc(args[0], narrow), builder.trunc(high, narrow)]
        return context.make_tuple(builder, signature.return_type, pair)

    return types.UniTuple(Lanes(types.int32), 2)(Lanes(types.int64)), emit


@intrinsic
def as_float(_: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sitofp(args[0], context.get_value_type(signature.return_type))

    return Lanes(types.float32)(values), emit


@intrinsic
def maximum(_: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args), *args)

    return Lanes(types.float32)(first, second), emit


@intrinsic
def multiply_add(_: Any, first: Any, second: Any, third: Any) -> Any:
    """`first * second + third`, in one instruction where the processor has it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.fmul(args[0], args[1], flags=["contract"])
        return builder.fadd(product, args[2], flags=["contract"])

    return Lanes(types.float32)(first, second, third), emit


def _define(symbol: Callable[..., Any], on_integers: str, on_floats: str) -> None:
    @intrinsic
    def apply(_: Any, first: Any, second: Any) -> Any:
        name = on_floats if isinstance(first.dtype, types.Float) else on_integers
        return first(first, first), lambda _, builder, __, args: getattr(builder, name)(*args)

    @overload(symbol)
    def on_lanes(first, second):  # type: ignore[no-untyped-def]
        if isinstance(first, Lanes) and first == second:
            return lambda first, second: apply(first, second)
        return None


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "sdiv", "fdiv")
