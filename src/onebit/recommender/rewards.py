"""What a Recommender takes as a reward."""

import math
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from onebit.errors import InputError, quote, suggest

KINDS = "chance", "amount"


def is_amount(kind: object) -> bool:
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f'rewards must be "chance" or "amount", not {quote(kind)}. {suggest(kind, KINDS)}')
    return kind == "amount"


def finite(value: Any) -> float | None:
    """Money often comes as a Decimal, which is not a Real."""
    if type(value) is not float and not isinstance(value, Real | np.bool_ | Decimal):
        return None
    try:
        number = float(value)
    except (OverflowError, ValueError):
        return None
    return number if math.isfinite(number) else None


def checked_reward(feedback: Any, amounts: bool) -> float:
    number = float(feedback) if type(feedback) is bool else finite(feedback)
    if number is not None and (amounts or 0 <= number <= 1):
        return number
    if amounts:
        raise InputError(f"An amount must be a finite number, not {quote(feedback)}.")
    advice = "" if number is None else ' For money or other amounts, start it with rewards="amount".'
    raise InputError(
        f"A Recommender's feedback is True, False or a reward from 0 to 1, not {quote(feedback)}.{advice}"
    )
