"""Handing Python a copy of an array from an entry, at a quarter of the cost of slicing and copying there."""

from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import box, lower_builtin, models, register_model, type_callable
from numba.np.numpy_support import as_dtype
from numpy.typing import NDArray

from onebit.engine.compiler import watched

Vector = TypeVar("Vector", bound=NDArray[Any])


@watched
def copied(vector: Vector) -> Vector:
    """For a contiguous 1-D array in the tuple that an entry returns. It is copied as the entry returns."""
    return vector.copy()


class _Copy(types.Array):  # type: ignore[misc]
    pass


register_model(_Copy)(models.ArrayModel)


@type_callable(copied)  # type: ignore[untyped-decorator]
def _result_type(context: Any) -> Any:
    def of(vector: Any) -> _Copy | None:
        fits = (vector.ndim, vector.layout) == (1, "C")
        return _Copy(vector.dtype, 1, "C", name=f"copied({vector.dtype})") if fits else None

    return of


@lower_builtin(copied, types.Array)  # type: ignore[untyped-decorator]
def _as_it_is(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return arguments[0]


@box(_Copy)  # type: ignore[untyped-decorator]
def _new_array(kind: _Copy, value: Any, c: Any) -> Any:
    builder, make_array = c.builder, c.context.make_array(kind)
    source, fields = make_array(c.context, builder, value), cgutils.alloca_once(builder, value.type)
    dtype, null = as_dtype(kind.dtype), cgutils.voidptr_t(None)
    length = cgutils.alloca_once_value(builder, source.nitems)
    # Given no strides and no data, NumPy allocates.
    arguments = cgutils.int32_t(1), length, null, null, *map(cgutils.int32_t, (dtype.num, dtype.itemsize))
    signature = ir.FunctionType(c.pyapi.pyobj, [each.type for each in arguments])
    made = builder.call(
        cgutils.get_or_insert_function(builder.module, signature, "numba_ndarray_new"), arguments
    )
    with builder.if_then(cgutils.is_not_null(builder, made), likely=True):
        c.pyapi.numba_array_adaptor(made, builder.bitcast(fields, cgutils.voidptr_t))
        target = make_array(c.context, builder, ref=fields)
        cgutils.raw_memcpy(builder, target.data, source.data, source.nitems, dtype.itemsize)
    return made
