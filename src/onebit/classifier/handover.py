"""Which decisions go to a person, so that the error of the others stays at `max_error`."""

import math
import zlib
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

from onebit.errors import InputError, quote

_ERRORS_A_STEP = 5.0
"""With this many more errors to spare, e times the risk is accepted."""
_DEBT_KEPT = 0.995
_MOST_CHECKED, _ERRORS_TO_HALVE = 0.1, 20.0
"""The share of sure decisions that is spot-checked, and the expected errors in checks that halve it."""
_PRIOR_ERRORS, _CHECK_KEPT = 2.0, 0.999


@dataclass(slots=True)
class ErrorBudget:
    """Each decision earns `max_error` and spends its risk, which its feedback later corrects.

    The risk that is accepted grows with what is left, so it settles where the two balance. Where decisions
    meet silence, unreported errors would go unseen. So a person also gets a few sure ones, as spot checks.
    """

    max_error: float
    left: float = 0.0
    errors_found: float = 0.0
    errors_expected: float = 0.0
    """In the spot checks."""

    def __post_init__(self) -> None:
        rate: Any = self.max_error
        if isinstance(rate, bool) or not isinstance(rate, Real) or not 0 < float(rate) < 1:
            raise InputError(f"max_error must be above 0 and below 1, such as 0.05, not {quote(rate)}.")
        if not (self.errors_found >= 0.0 and self.errors_expected >= 0.0 and math.isfinite(self.left)):
            raise ValueError("the error budget is out of range")
        self.max_error = float(rate)
        self.add(0.0)

    @property
    def allowance(self) -> float:
        """What a decision earns: less than `max_error` if spot checks show that risks are underrated."""
        trust = (self.errors_expected + _PRIOR_ERRORS) / (self.errors_found + _PRIOR_ERRORS)
        return self.max_error * min(trust, 1.0)

    def least_estimate(self) -> float:
        """Below this chance of being right, a decision goes to a person."""
        return 1.0 - self.max_error * math.exp(self.left / _ERRORS_A_STEP)

    def checked_share(self, silent_share: float) -> float:
        return silent_share * _MOST_CHECKED / (1.0 + self.errors_expected / _ERRORS_TO_HALVE)

    def add(self, errors: float) -> None:
        """Savings stop where any risk is accepted, so that a good month does not pay for a bad one."""
        self.left = min(self.left + errors, -_ERRORS_A_STEP * math.log(self.max_error))

    def take_answer(self, risk: float, wrong: bool) -> None:
        """A person has answered. `risk` is negative unless that was a spot check."""
        if risk >= 0.0:
            self.errors_found = _CHECK_KEPT * self.errors_found + wrong
            self.errors_expected = _CHECK_KEPT * self.errors_expected + risk
        elif self.left < 0.0:  # The model has improved. A debt that stayed might never let it decide again.
            self.left *= _DEBT_KEPT

    def to_json(self) -> dict[str, float]:
        return asdict(self)


def lot(number: int) -> float:
    """From 0 to 1, evenly over the decisions' numbers, and in step with no pattern of the traffic."""
    return zlib.crc32(str(number).encode()) / 2**32
