"""Bounds on a log's true probabilities, if they were rounded or truncated to a few digits."""

from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from onebit.engine.arrays import Doubles

_MOST_FIGURES = 5
"""With more, rounding no longer matters."""
_SINGLE_PRECISION = 2e-7
"""0.33 may have passed through a 32-bit float."""


def probability_bounds(probabilities: Doubles) -> Iterator[tuple[Doubles, Doubles]]:
    """Lower and upper bounds, narrowest first: as logged, if rounded, and if truncated.

    They are taken as logged only if written in full, or if all are numbers that a person would choose.
    """
    values = np.unique(probabilities)
    written = _short_forms(values)
    if written is None or all(map(_is_round, written)):
        yield probabilities, probabilities
    if written is not None:
        step = _steps(written)[np.searchsorted(values, probabilities)]
        for above in 0.5, 1.0:
            yield probabilities - 0.5 * step, np.minimum(probabilities + above * step, 1.0)


def _short_forms(values: Doubles) -> list[Decimal] | None:
    written = []
    for value in map(float, values):
        short = f"{value:.{_MOST_FIGURES}g}"
        if abs(float(short) - value) > _SINGLE_PRECISION * value:
            return None
        written.append(Decimal(short))
    return written


def _steps(written: list[Decimal]) -> Doubles:
    """A unit of each one's last digit, whether they were cut to decimals or to significant figures."""
    # Zeros at the end are lost, so the longest values show how all were written.
    figures = max(len(_digits(each)) for each in written)
    last_place = min(each.adjusted() - len(_digits(each)) + 1 for each in written)
    return np.array([10.0 ** max(last_place, min(each.adjusted(), -1) - figures + 1) for each in written])


def _is_round(probability: Decimal) -> bool:
    """As 0.5, 0.02, 0.98 and 0.125 are, and 0.33 is not."""
    digits = _digits(min(probability, 1 - probability))
    return len(digits) == 1 or digits[-1] == 5


def _digits(number: Decimal) -> tuple[int, ...]:
    return number.normalize().as_tuple().digits
