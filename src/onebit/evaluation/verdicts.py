"""Whether a target beats the logging policy, and the caveats that the log leaves."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from onebit.evaluation.betting import Interval
from onebit.evaluation.bounds import RewardBounds
from onebit.evaluation.overlap import NEGLIGIBLE, Overlap
from onebit.evaluation.weights import PointEstimate
from onebit.text import counted

BETTER, WORSE, UNDECIDED, CANNOT_TELL = "better", "worse", "not yet distinguishable", "cannot tell"

MOST_UNSUPPORTED = 0.05
"""With no evidence on more of a policy's choices than this, no point value is given."""

_FEW_SAMPLES = 30
_ENOUGH_SAMPLES = 100
_LOW_OVERLAP = 0.02
"""Effective samples a row."""
_MUCH_UNSEEN = 0.01
_ROUNDS_TO_ZERO = 5e-4
_UNINFORMATIVE = 0.5
"""The width of an interval."""
_WIDE = 12
"""In standard errors: three times the normal interval."""


class Caveat(NamedTuple):
    text: str
    serious: bool
    """Whether it turns "not yet distinguishable" into "cannot tell"."""
    unsupported: float = 0.0
    """The share of the target's choices for which it leaves a point estimate without evidence."""


def caveats(
    overlap: Overlap,
    samples: float,
    rows: float,
    unseen: float,
    unanswered: float,
    bounds: RewardBounds,
    advice: str,
) -> list[Caveat]:
    """`samples` is the target's effective samples, and `rows` the logger's.

    Of the target's choices, `unseen` is the share that was never logged, and `unanswered` has no reward.
    """
    found = []
    weights = f"The weights average {overlap.mean_weight:.3g} where 1 is expected"
    if overlap.too_heavy:
        cause = "the probabilities look wrong, or the log lacks some rows or some of the logger's actions"
        found.append(Caveat(f"{weights}: {cause}.", True, 1.0))
    if unanswered > MOST_UNSUPPORTED:
        text = f"{_percent(unanswered)} of the target's choices have no reward, and may be worth {bounds}."
        found.append(Caveat(f"{text} {advice}", True, unanswered))
    if unseen > NEGLIGIBLE:
        text = "of the target's choices are actions never logged, or not allowed in their row."
        found.append(Caveat(f"{_percent(unseen)} {text}", unseen >= _MUCH_UNSEEN, unseen))
    if samples == 0:
        found.append(Caveat("No row with a reward has an action that the target would choose.", True, 1.0))
    elif samples < max(_LOW_OVERLAP * rows, min(_FEW_SAMPLES, rows / 2)):
        text = (
            f"Little overlap: the target's choices were rarely logged, so the {counted(round(rows), 'rows')} "
            f"count for {samples:,.0f}."
        )
        found.append(Caveat(text, samples < _ENOUGH_SAMPLES, float(samples < _ENOUGH_SAMPLES)))
    lacking = 1.0 - overlap.mean_weight - unseen
    if overlap.too_light and supports_value(found) and (lacking > _MUCH_UNSEEN or unseen < _MUCH_UNSEEN):
        cause = "the target does what the logger seldom or never did, or the probabilities look wrong"
        found.append(Caveat(f"{weights}: {cause}.", True, lacking))
    return found


def supports_value(found: list[Caveat]) -> bool:
    return sum(caveat.unsupported for caveat in found) <= MOST_UNSUPPORTED


def out_of_range(
    estimators: Mapping[str, PointEstimate], interval: Interval, bounds: RewardBounds
) -> Caveat | None:
    """Estimates outside the range of rewards. With a narrow interval, they are only noise near an end.

    The estimates are in the units of `bounds`, and the interval is of its shares.
    """
    least, most = bounds.low - _ROUNDS_TO_ZERO, bounds.high + _ROUNDS_TO_ZERO
    names = [name for name, (value, _) in estimators.items() if value < least or value > most]
    if not names:
        return None
    text = f"The {' and '.join(names)} {'estimates fall' if names[1:] else 'estimate falls'} outside {bounds}"
    if interval.high - interval.low > _UNINFORMATIVE:
        return Caveat(f"{text}, which is impossible: a few rows with large weights decide.", True, 1.0)
    return Caveat(f"{text}, which no true value can. That is noise in the weights: read the interval.", False)


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%" if share >= 1e-4 else "Under 0.01%"


def why_wide(overlap: Overlap, interval: Interval, standard_error: float) -> list[str]:
    """What the interval allows for, beyond chance in the rows."""
    reasons = []
    if overlap.rounded:
        reasons.append("The probabilities look rounded, so the interval allows for the digits not shown.")
    if math.isinf(overlap.max_weight) and 0 < _WIDE * standard_error < interval.high - interval.low:
        reasons.append(
            "The log shows no floor under its probabilities, "
            "so the interval allows for choices too rare to have been logged."
        )
    return reasons


def verdict(gain: Interval, found: list[Caveat]) -> str:
    """Poor overlap has already widened the interval, so one that excludes 0 stands."""
    if gain.low > 0:
        return BETTER
    if gain.high < 0:
        return WORSE
    return CANNOT_TELL if any(caveat.serious for caveat in found) else UNDECIDED
