"""Typed columns, brought to the few types that a `Dataset` holds."""

import polars as pl

from onebit.errors import InputError, quote
from onebit.files.origin import Origin, infinite
from onebit.limits import MAX_NESTING


def anonymous(column: pl.Series) -> pl.Series:
    """Polars takes names such as "*" and "^a$" for patterns, so columns are worked on without theirs."""
    return column.alias("")


def with_days(column: pl.Series) -> pl.Series:
    """Dates as days since 1970. Any other column stays as it is."""
    return column.dt.epoch("ms") / 86_400_000 if column.dtype == pl.Datetime else column


def too_deep(place: str) -> InputError:
    return InputError(
        f"{place} is nested more than {MAX_NESTING} levels deep, which is the limit. Flatten it."
    )


def standardise(column: pl.Series, name: str, origin: Origin) -> pl.Series:
    """The column as Float64, Boolean, String or Datetime in UTC, or as lists and structs of those."""
    if column.dtype == pl.String or (column.dtype == pl.Float64 and column.is_finite().all()):
        return column
    place = f"{origin.name}, column {quote(name)}"
    column = column.to_frame().select(_converted(pl.first(), column.dtype, place, 1)).to_series()
    unbounded = column.to_frame().select(_has_infinity(pl.first(), column.dtype)).to_series()
    if unbounded.any():
        raise infinite(origin.at(unbounded.arg_true()[0], name))
    return column


def _converted(values: pl.Expr, dtype: object, place: str, depth: int) -> pl.Expr:
    if isinstance(dtype, pl.List | pl.Array | pl.Struct) and depth >= MAX_NESTING:
        raise too_deep(place)
    if isinstance(dtype, pl.List | pl.Array):
        lists = values.arr.to_list() if isinstance(dtype, pl.Array) else values
        return lists.list.eval(_converted(pl.element(), dtype.inner, place, depth + 1))
    if isinstance(dtype, pl.Struct) and dtype.fields:
        fields = [_converted(field, inner, place, depth + 1) for field, inner in _fields(values, dtype)]
        struct = pl.struct(field.alias(str(index)) for index, field in enumerate(fields))
        return pl.when(values.is_not_null()).then(struct.struct.rename_fields(list(dtype.to_schema())))
    if isinstance(dtype, pl.Struct):
        return pl.when(values.is_null()).then(pl.lit(None, pl.Float64))
    if isinstance(dtype, pl.Boolean):
        return values
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum):
        return values.cast(pl.String)
    if isinstance(dtype, pl.Date | pl.Datetime):
        return values.dt.epoch("us").cast(pl.Datetime("us"))
    if isinstance(dtype, pl.Duration):
        return values.dt.total_microseconds() / 1e6
    if isinstance(dtype, pl.Time):
        return values.cast(pl.Int64) / 1e9
    if isinstance(dtype, pl.DataType) and (dtype.is_numeric() or dtype == pl.Null):
        return values.cast(pl.Float64).fill_nan(None)
    raise InputError(f"{place} holds {dtype} values, which cannot be features. Convert or remove it.")


def _fields(values: pl.Expr, dtype: pl.Struct) -> list[tuple[pl.Expr, object]]:
    """Each field with its type, reached by number for the reason that `anonymous` gives."""
    numbered = values.struct.rename_fields([str(index) for index in range(len(dtype.fields))])
    return [(numbered.struct.field(str(index)), field.dtype) for index, field in enumerate(dtype.fields)]


def _has_infinity(values: pl.Expr, dtype: object) -> pl.Expr:
    if isinstance(dtype, pl.List):
        return values.list.eval(_has_infinity(pl.element(), dtype.inner)).list.any()
    if isinstance(dtype, pl.Struct):
        return pl.any_horizontal(_has_infinity(field, inner) for field, inner in _fields(values, dtype))
    return values.is_infinite() if dtype == pl.Float64 else values.is_null() & False
