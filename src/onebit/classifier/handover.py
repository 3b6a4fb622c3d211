"""Which decisions go to a person, so that the error of the others stays at `max_error`."""

import math
from numbers import Real

from onebit.errors import InputError, quote

_ERRORS_A_STEP = 5.0
"""With this many more errors to spare, e times the risk is accepted."""
_DEBT_KEPT = 0.995


class ErrorBudget:
    """Each decision earns `max_error` and spends its risk, which its feedback later corrects.

    The risk that is accepted grows with what is left, so it settles where the two balance.
    """

    def __init__(self, max_error: object, left: float = 0.0) -> None:
        if isinstance(max_error, bool) or not isinstance(max_error, Real) or not 0 < float(max_error) < 1:
            raise InputError(f"max_error must be above 0 and below 1, such as 0.05, not {quote(max_error)}.")
        self.max_error, self.left = float(max_error), 0.0
        self.add(left)

    def least_estimate(self) -> float:
        """Below this chance of being right, a decision goes to a person."""
        return 1.0 - self.max_error * math.exp(self.left / _ERRORS_A_STEP)

    def add(self, errors: float) -> None:
        """Savings stop where any risk is accepted, so that a good month does not pay for a bad one."""
        self.left = min(self.left + errors, -_ERRORS_A_STEP * math.log(self.max_error))

    def forgive(self) -> None:
        """A person's answer improves the model, so a debt fades. Or else it might never decide again."""
        if self.left < 0.0:
            self.left *= _DEBT_KEPT
