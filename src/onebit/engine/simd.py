"""Eight single-precision numbers in one register, for loops too short for LLVM to vectorise well.

`rows.dot_all_singles` has the measured gain. Each plain function says what its operation means, and runs
when the compiler is switched off. Arrays must be contiguous, and no bounds are checked.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from onebit.engine.arrays import Singles
from onebit.engine.compiler import Function, watched

LANES = 8

Lanes = Singles


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("onebit_lanes")
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
register_model(_LanesType)(lambda manager, type_: models.PrimitiveModel(manager, type_, _VECTOR))


def _compiled_as(emit: Callable[..., Any], result: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        @wraps(function)
        def result_type(*arguments: Any) -> Any:
            return result if all(getattr(each, "layout", "C") == "C" for each in arguments) else None

        type_callable(function)(lambda context: result_type)
        lower_builtin(function, types.VarArg(types.Any))(emit)
        return watched(function)

    return decorate


def _address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(
        builder.gep(array.data, [context.cast(builder, arguments[1], signature.args[1], types.intp)]),
        pointee.as_pointer(),
    )


def _emit_spread(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _repeated(builder, context.cast(builder, arguments[0], signature.args[0], types.float32))


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))


def _emit_first(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A masked load, or with a third argument a masked store."""
    start = builder.bitcast(
        context.make_array(signature.args[0])(context, builder, arguments[0]).data, _VECTOR.as_pointer()
    )
    count = _repeated(builder, context.cast(builder, arguments[1], signature.args[1], types.int32))
    place = [start, _INT(4), builder.icmp_signed("<", count.type(list(range(LANES))), count)]
    name, result, given = "load", _VECTOR, [*place, _VECTOR(None)]
    if len(arguments) > 2:
        name, result, given = "store", ir.VoidType(), [arguments[2], *place]
    type_ = ir.FunctionType(result, [each.type for each in given])
    called = builder.call(
        cgutils.get_or_insert_function(builder.module, type_, f"llvm.masked.{name}.v8f32.p0"), given
    )
    return called if name == "load" else context.get_dummy_value()


def _emit_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments, _VECTOR), align=4)


def _emit_store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _address(context, builder, signature, arguments, _VECTOR), align=4)
    return context.get_dummy_value()


def _emit_multiply_add(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    type_ = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    return builder.call(
        cgutils.get_or_insert_function(builder.module, type_, "llvm.fmuladd.v8f32"), arguments
    )


def _emit_minimum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", *arguments), *arguments)


def _emit_at_most(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    flags = builder.bitcast(builder.fcmp_ordered("<=", *arguments), ir.IntType(LANES))
    return builder.zext(flags, ir.IntType(64))


def _emit_lowest_bit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], cgutils.false_bit)


def _emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _address(context, builder, signature, arguments, ir.IntType(8))
    type_ = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
    for_reading, keep_near, data = _INT(0), _INT(3), _INT(1)
    function = cgutils.get_or_insert_function(builder.module, type_, "llvm.prefetch.p0")
    builder.call(function, [address, for_reading, keep_near, data])
    return context.get_dummy_value()


@_compiled_as(_emit_spread, _LANES)
def spread(value: float | np.float32) -> Lanes:
    return np.full(LANES, value, np.float32)


@_compiled_as(_emit_load, _LANES)
def load(array: Singles, start: int) -> Lanes:
    return array[start : start + LANES].copy()


@_compiled_as(_emit_store, types.none)
def store(array: Singles, start: int, lanes: Lanes) -> None:
    array[start : start + LANES] = lanes


@_compiled_as(_emit_first, _LANES)
def load_first(array: Singles, count: int) -> Lanes:
    return np.pad(array[:count], (0, LANES - count))


@_compiled_as(_emit_first, types.none)
def store_first(array: Singles, count: int, lanes: Lanes) -> None:
    array[:count] = lanes[:count]


@_compiled_as(_emit_multiply_add, _LANES)
def multiply_add(left: Lanes, right: Lanes, total: Lanes) -> Lanes:
    return left * right + total


@_compiled_as(_emit_minimum, _LANES)
def minimum(left: Lanes, right: Lanes) -> Lanes:
    return np.where(left < right, left, right)


@_compiled_as(_emit_at_most, types.int64)
def at_most(left: Lanes, right: Lanes) -> int:
    """A bit for each lane, the first lowest."""
    return int(np.packbits(left <= right, bitorder="little")[0])


@_compiled_as(_emit_lowest_bit, types.int64)
def lowest_bit(bits: int) -> int:
    """The place of the lowest bit that is set, or 64."""
    return (bits & -bits).bit_length() - 1 if bits else 64


@_compiled_as(_emit_prefetch, types.none)
def prefetch(array: NDArray[Any], position: int) -> None:
    """Start fetching this element from memory. A position out of bounds is harmless."""
