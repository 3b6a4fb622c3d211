"""What an evaluation comes to, and what stands in its way, in plain words."""

import math
from typing import NamedTuple

from onebit.offline.betting import Interval
from onebit.offline.overlap import NEGLIGIBLE, Overlap
from onebit.text import counted

BETTER, WORSE, UNDECIDED, CANNOT_TELL = "better", "worse", "not yet distinguishable", "cannot tell"

_FEW_SAMPLES = 30
_ENOUGH_SAMPLES = 100
_THIN = 0.02
"""Effective samples a row."""
_MUCH_UNSEEN = 0.01
_WIDE = 12
"""In standard errors: three times the normal interval."""


class Doubt(NamedTuple):
    text: str
    grave: bool
    """Whether an open verdict is to be blamed on it, and not on a close race."""


def doubts(cover: Overlap, rows: float, unseen: float) -> list[Doubt]:
    """`rows` is the logger's effective samples. `unseen` is the share of choices that no row speaks for."""
    found, samples = [], cover.effective_samples
    weights = f"The weights average {cover.mean_weight:.3g} where 1 is expected"
    if cover.too_heavy:
        cause = "the probabilities look wrong, or the log lacks some rows or some of the logger's actions"
        found.append(Doubt(f"{weights}: {cause}.", True))
    if unseen > NEGLIGIBLE:
        share = f"{100 * unseen:.3g}%" if unseen >= 1e-4 else "Under 0.01%"
        text = f"{share} of the target's choices are actions never logged, or not allowed in their row."
        found.append(Doubt(text, unseen >= _MUCH_UNSEEN))
    if samples == 0:
        found.append(Doubt("No logged action is one that the target would have chosen.", True))
    elif samples < max(_THIN * rows, min(_FEW_SAMPLES, rows / 2)):
        text = (
            f"Little overlap: the target's choices were rarely logged, so the {counted(round(rows), 'rows')} "
            f"count for {samples:,.0f}."
        )
        found.append(Doubt(text, samples < _ENOUGH_SAMPLES))
    if cover.too_light and not any(doubt.grave for doubt in found):
        cause = "the target does what the logger seldom or never did, or the probabilities look wrong"
        found.append(Doubt(f"{weights}: {cause}.", True))
    return found


def why_wide(cover: Overlap, interval: Interval, standard_error: float) -> list[str]:
    """What the interval allows for, beyond chance in the rows."""
    reasons = []
    if cover.rounded:
        reasons.append("The probabilities look rounded, so the interval allows for the digits not shown.")
    if math.isinf(cover.heaviest) and 0 < _WIDE * standard_error < interval.high - interval.low:
        reasons.append(
            "The log shows no floor under its probabilities, "
            "so the interval allows for choices too rare to have been logged."
        )
    return reasons


def verdict(gain: Interval, found: list[Doubt]) -> str:
    """Poor overlap has already widened the interval, so one that excludes 0 stands."""
    if gain.low > 0:
        return BETTER
    if gain.high < 0:
        return WORSE
    return CANNOT_TELL if any(doubt.grave for doubt in found) else UNDECIDED
