"""Vectorised parsing of the commonest number and date formats. It agrees with `literal`."""

import unicodedata

import polars as pl

from onebit.encoding.literals import Mark

_CLOCK = r"(?:[T ](?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,6})?)?Z?)?"
_ISO = rf"^[1-9][0-9]{{3}}-[0-9]{{2}}-[0-9]{{2}}{_CLOCK}$"
_SLASHED = rf"^([0-9]{{2}})/([0-9]{{2}})/([1-9][0-9]{{3}})({_CLOCK})$"


def plain_amounts(cells: pl.Series, mark: Mark | None, unit: str) -> pl.Series:
    """Null for any cell but an ungrouped number, bare or with that unit."""
    numbers = cells.cast(pl.Float64, strict=False)
    if mark != "," and not numbers.has_nulls() and numbers.is_finite().all():
        return numbers
    # Only a currency's sign may come first.
    before = unit if len(unit) == 1 and unicodedata.category(unit) == "Sc" else ""
    digits = rf"-?[0-9]{{1,15}}(?:[{mark or '.'}][0-9]{{1,20}})?"
    is_plain = cells.str.contains(
        f"^(?:{pl.escape_regex(before)}{digits}|{digits} ?{pl.escape_regex(unit)})$"
    )
    bare = cells.str.extract(f"({digits})").str.replace(",", ".", literal=True)
    return bare.cast(pl.Float64, strict=False).set(~is_plain, None)


def plain_moments(cells: pl.Series, day_first: bool | None) -> pl.Series:
    """Null for any cell but 2024-01-31 or 31/01/2024, with or without a time that needs no shift to UTC."""
    if day_first is not None:
        cells = cells.str.replace(_SLASHED, "${3}-${2}-${1}${4}" if day_first else "${3}-${1}-${2}${4}")
    cells = cells.set(~cells.str.contains(_ISO), None).str.strip_suffix("Z").str.replace("T", " ")
    whole = cells.str.replace("^.{10}$", "${0} 00:00").str.replace("^.{16}$", "${0}:00")
    return whole.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
