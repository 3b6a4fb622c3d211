"""Checks an environment's arguments, and makes read-only copies of them."""

from collections.abc import Container

import numpy as np
from numpy.typing import ArrayLike

from onebit.engine.arrays import Doubles, Flags
from onebit.errors import InputError, quote

# Policies score in single precision, which must hold the product of two of these.
_LARGEST = 1e15


def numbers(name: str, given: ArrayLike, dimensions: Container[int], expected: str) -> Doubles:
    """`expected` completes "`name` must be"."""
    try:
        array = np.asarray(given)
    except ValueError:
        raise InputError(f"{name} must be {expected}, but its rows differ in length.") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be {expected}, not {quote(given)}.")
    if array.ndim not in dimensions or not array.size:
        found = f"an array of shape {array.shape}" if array.ndim else quote(given)
        raise InputError(f"{name} must be {expected}, not {found}.")
    copy = np.array(array, np.float64, order="C")
    require(name, copy, np.abs(copy) <= _LARGEST, f"finite, and at most {_LARGEST:g} in size")
    copy.setflags(write=False)
    return copy


def require(name: str, array: Doubles, good: Flags, rule: str) -> None:
    if not good.all():
        place = np.unravel_index(good.argmin(), array.shape)
        index = f"[{', '.join(map(str, place))}]" if place else ""
        raise InputError(f"{name}{index} is {float(array[place])}, but must be {rule}.")


def deviations(given: ArrayLike, dimensions: Container[int], expected: str) -> Doubles:
    sigma = numbers("sigma", given, dimensions, expected)
    require("sigma", sigma, sigma >= 0, "0 or more")
    return sigma
