"""What an experiment measures, and the way between a user's units and standard ones.

In standard units larger is better, a bounded objective lies in [0, 1], and a stated sigma is 1.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, Self

import numpy as np

from onebit.engine.arrays import Doubles, Flags
from onebit.errors import InputError, quote, suggest
from onebit.experiment.rounds import TRADED

# Sums of squares must stay finite, in standard units as well.
LARGEST, _SMALLEST = 1e50, 1e-50


class OutOfRange(InputError):
    """A measurement that shows its objective's stated range to be false."""


def number(value: object, what: str) -> float:
    """`what` begins the message if the value is no finite number."""
    try:
        if isinstance(value, Real | np.bool_ | Decimal) and abs(converted := float(value)) <= LARGEST:
            return converted
    except (OverflowError, ValueError):
        pass
    raise InputError(f"{what} must be a finite number, at most {LARGEST:g} in size, not {quote(value)}.")


@dataclass(frozen=True, repr=False)
class Objective:
    """One thing that an `Experiment` measures: which way is better, and how far a measurement can stray.

    >>> Objective("min", low=0, high=5), Objective("max", sigma=0.8)
    (Objective('min', low=0.0, high=5.0), Objective('max', sigma=0.8))

    Args:
        direction: "max" or "min".
        low: With `high`, the range that every measurement lies in. The default is 0 to 1.
        sigma: In place of a range, the noise's standard deviation if it is normal, or its sub-Gaussian
            scale. Where the data vary more, they count. "auto" takes any numbers, and estimates it.
        guardrail: Makes it a limit, which is not traded off: an action may be worse than the experiment's
            control by at most this much, in the objective's own units.
    """

    direction: str
    _: KW_ONLY
    low: float | None = None
    high: float | None = None
    sigma: float | Literal["auto"] | None = None
    guardrail: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.direction, str) or self.direction not in ("max", "min"):
            raise InputError(f"An objective's direction is 'max' or 'min', not {quote(self.direction)}.")
        if self.guardrail is not None:
            object.__setattr__(self, "guardrail", _margin(self.guardrail, "guardrail"))
        if self.sigma is not None:
            if self.low is not None or self.high is not None:
                raise InputError("An objective takes either a range, low and high, or sigma, not both.")
            if isinstance(self.sigma, str):
                if self.sigma != "auto":
                    raise InputError(f"sigma is a number or 'auto', not {quote(self.sigma)}.")
                return
            if (sigma := number(self.sigma, "sigma")) < _SMALLEST:
                raise InputError(f"sigma must be above 0 (at least {_SMALLEST:g}), not {quote(self.sigma)}.")
            object.__setattr__(self, "sigma", sigma)
            return
        low = 0.0 if self.low is None else number(self.low, "low")
        high = 1.0 if self.high is None else number(self.high, "high")
        if high - low < _SMALLEST:
            raise InputError(f"An objective's low must be below its high, but they are {low:g} and {high:g}.")
        object.__setattr__(self, "low", low)
        object.__setattr__(self, "high", high)

    def __repr__(self) -> str:
        spread = f"low={self.low}, high={self.high}" if self.sigma is None else f"sigma={self.sigma!r}"
        limit = "" if self.guardrail is None else f", guardrail={self.guardrail}"
        return f"Objective({self.direction!r}, {spread}{limit})"


class Objectives:
    """A value is `origin + unit * standard`, where `unit` is negative for "min"."""

    def __init__(self, declared: Mapping[str, Objective | str]) -> None:
        if not isinstance(declared, Mapping) or not declared:
            raise InputError(
                "objectives must map at least one name to 'max', 'min' or an Objective, "
                f"as in {{'clicked': 'max'}}, not {quote(declared)}."
            )
        self.declared = {_name(name): _objective(name, each) for name, each in declared.items()}
        self.names = tuple(self.declared)
        self.bounded: Flags = np.array([each.sigma is None for each in self.declared.values()])
        self.maximize: Flags = np.array([each.direction == "max" for each in self.declared.values()])
        self._maps = [_origin_and_unit(each) for each in self.declared.values()]
        self.origin, self.unit = np.array(self._maps).T
        self.estimated: Flags = np.array([each.sigma == "auto" for each in self.declared.values()])
        self.traded = [name for name, each in self.declared.items() if each.guardrail is None]
        if not self.traded:
            raise InputError("Every objective is a guardrail. Add one to choose by, without guardrail=.")
        limits = zip(self.declared.values(), np.abs(self.unit), strict=True)
        self.guardrails: Doubles = np.array(
            [TRADED if each.guardrail is None else each.guardrail / unit for each, unit in limits]
        )

    def checked(self, measurement: object) -> dict[str, float]:
        """One measurement of every objective, in their order."""
        if not isinstance(measurement, Mapping):
            if len(self.names) > 1:
                raise InputError(
                    f"A measurement maps each of {quote(list(self.names))} to its value, "
                    f"but this is {quote(measurement)}."
                )
            measurement = {self.names[0]: measurement}
        self._check_names(measurement, "The measurement")
        values = {}
        for name, objective in self.declared.items():
            value = measurement[name]
            if type(value) is not float or not abs(value) <= LARGEST:
                value = number(value, f"The value of {quote(name)}")
            low, high = objective.low, objective.high
            if low is not None and high is not None and not low <= value <= high:
                raise OutOfRange(
                    f"The value of {quote(name)} is {value!r}, outside its range of {low:g} to {high:g}. "
                    "Declare its true range with onebit.Objective, or sigma='auto' if it has none."
                )
            values[name] = value
        return values

    def standard(self, checked: dict[str, float]) -> Doubles:
        pairs = zip(checked.values(), self._maps, strict=True)
        return np.array([(value - origin) / unit for value, (origin, unit) in pairs])

    def standard_epsilon(self, epsilon: object) -> Doubles:
        """From one number for all objectives, or a mapping with one for each, in their own units."""
        given = epsilon if isinstance(epsilon, Mapping) else dict.fromkeys(self.names, epsilon)
        given = {**{name: 0.0 for name in self.names if name not in self.traded}, **given}
        self._check_names(given, "epsilon")
        is_one = not isinstance(epsilon, Mapping)
        own = [
            _margin(given[name], "epsilon" if is_one else f"epsilon for {quote(name)}") for name in self.names
        ]
        return np.asarray(np.array(own) / np.abs(self.unit))

    def own(self, standard: Doubles) -> Doubles:
        """Rows in standard units, in the objectives' own."""
        return np.asarray(self.origin + self.unit * standard)

    def _check_names(self, given: Mapping[Any, Any], what: str) -> None:
        if given.keys() == self.declared.keys():
            return
        for name in given:
            if name not in self.declared:
                raise InputError(
                    f"{what} has {quote(name)}, which is no objective. {suggest(name, self.names)}"
                )
        missing = ", ".join(quote(name) for name in self.names if name not in given)
        raise InputError(f"{what} lacks {missing}. Give a value for every objective.")

    def to_json(self) -> list[dict[str, Any]]:
        return [{"name": name, **asdict(each)} for name, each in self.declared.items()]

    @classmethod
    def from_json(cls, saved: list[dict[str, Any]]) -> Self:
        fields = [dict(each) for each in saved]
        return cls({each.pop("name"): Objective(**each) for each in fields})


def _margin(value: object, what: str) -> float:
    if (checked := number(value, what)) < 0 or isinstance(value, bool):
        raise InputError(f"{what} must be 0 or more, not {quote(value)}.")
    return checked


def _name(name: object) -> str:
    if not isinstance(name, str):
        raise InputError(f"An objective's name is a string, not {quote(name)}.")
    return str.__str__(name)


def _objective(name: str, given: object) -> Objective:
    if isinstance(given, Objective):
        return given
    if (
        isinstance(given, dict)
        and "direction" in given
        and given.keys() <= {"direction", "low", "high", "sigma", "guardrail"}
    ):
        return Objective(**given)
    if isinstance(given, str) and given in ("max", "min"):
        return Objective(given)
    raise InputError(f"The objective {quote(name)} must be 'max', 'min' or an Objective, not {quote(given)}.")


def _origin_and_unit(objective: Objective) -> tuple[float, float]:
    low, high = objective.low or 0.0, objective.high or 0.0
    unit = 1.0 if objective.sigma == "auto" else objective.sigma or high - low
    return (low, unit) if objective.direction == "max" else (high, -unit)
