"""A parameter's range and meaning, declared once for checks, specs and help."""

import dataclasses
import math
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any, Protocol

import numpy as np


class Domain(Protocol):
    def convert(self, value: object) -> object:
        """The value in its proper type, also if given as text. Raises ValueError if it is not allowed."""


@dataclass(frozen=True)
class Number:
    low: float = -math.inf
    high: float = math.inf
    ends: str = "()"
    """The brackets of the interval: square ones include the end."""
    whole: bool = False

    def convert(self, value: object) -> float:
        if isinstance(value, bool) or not isinstance(value, Real | str):
            raise ValueError
        number = float(value) + 0.0  # -0 equals 0, so a spec must spell them alike.
        above = number >= self.low if self.ends[0] == "[" else number > self.low
        below = number <= self.high if self.ends[1] == "]" else number < self.high
        if not (above and below) or (self.whole and not number.is_integer()):
            raise ValueError
        return int(number) if self.whole else number

    def __str__(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        return f"{kind} in {self.ends[0]}{to_text(self.low)}, {to_text(self.high)}{self.ends[1]}"


@dataclass(frozen=True)
class OneOf:
    choices: tuple[str | bool, ...]

    def convert(self, value: object) -> object:
        if isinstance(value, str | bool | np.bool_):
            for choice in self.choices:
                if str(value).casefold() == str(choice).casefold():
                    return choice
        raise ValueError

    def __str__(self) -> str:
        return " or ".join(map(to_text, self.choices))


POSITIVE = Number(0)
NOT_NEGATIVE = Number(0, ends="[)")
FLAG = OneOf((True, False))


@dataclass(frozen=True)
class Parameter:
    default: object
    domain: Domain
    help: str

    @property
    def allowed(self) -> str:
        return f"{self.domain}, or none" if self.default is None else str(self.domain)

    def convert(self, value: object) -> object:
        if self.default is None and str(value).casefold() == "none":
            return None
        with suppress(OverflowError):
            return self.domain.convert(value)
        raise ValueError


SIZES = "1e-15 to 1e15"


def is_extreme(value: object) -> bool:
    """Far beyond SIZES, weights overflow within a few rounds. 0 and infinity have their own meanings."""
    return isinstance(value, float) and 0 < abs(value) < math.inf and not 1e-15 <= abs(value) <= 1e15


def parameter(default: object, domain: Domain, help: str) -> Any:
    """Declare a field of a policy."""
    return dataclasses.field(default=default, metadata={"parameter": Parameter(default, domain, help)})


def to_text(value: object) -> str:
    """A value as a spec spells it. It reads back as the same value."""
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
