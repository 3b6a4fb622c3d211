"""`evaluate`: what another policy would have earned on a log."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from numbers import Real
from typing import TYPE_CHECKING

import polars as pl

from onebit.errors import InputError, quote
from onebit.evaluation.bounds import RewardBounds
from onebit.evaluation.estimation import IntervalEstimate, TargetResult, estimate, logged_reward, no_estimate
from onebit.evaluation.reward_model import contexts_of
from onebit.evaluation.summary import EvaluationSummary
from onebit.evaluation.targets.target import as_target
from onebit.logs.checks import IF_SILENCE_MEANS_NO
from onebit.logs.log import Log
from onebit.logs.reading import as_log
from onebit.text import as_text, counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_log = logging.getLogger(__name__)


class Evaluation:
    """What `evaluate` gives. It prints as a table.

    Attributes:
        value: The target's mean reward a decision. NaN if the log cannot support a point value.
        low, high: Its interval.
        effective_samples: How many of the target's own decisions would tell as much.
        logged: The logging policy's `value`, `low` and `high`.
        gain: The same for the target's lead over it.
        verdict: "better", "worse", "not yet distinguishable" or "cannot tell".
        estimators: Each estimator's value, by name.
        warnings: Why the log says little of this target, if so.
        notes: What was left out, converted or assumed.
    """

    value: float
    low: float
    high: float
    effective_samples: float
    logged: IntervalEstimate
    gain: IntervalEstimate
    verdict: str
    estimators: dict[str, float]
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    def __init__(self, summary: EvaluationSummary) -> None:
        self._summary, [finding] = summary, summary.findings
        self.value, self.low, self.high = finding.reward
        self.effective_samples = finding.effective_samples
        self.logged, self.gain, self.verdict = summary.logged, finding.gain, finding.verdict
        self.estimators = {name: point.value for name, point in finding.estimators.items()}
        self.warnings, self.notes = tuple(finding.warnings), (*finding.notes, *summary.notes)

    def to_frame(self) -> pl.DataFrame:
        """A row for each estimator: its value and standard error, which heavy weights make unreliable."""
        rows = [(name, *point) for name, point in self._summary.findings[0].estimators.items()]
        return pl.DataFrame(rows, ["estimator", "value", "standard_error"], orient="row")

    def plot(self) -> "Figure":
        """A Matplotlib figure of the target's interval beside the logging policy's."""
        from onebit.evaluation.drawing import figure

        return figure(self._summary)

    def __rich__(self) -> EvaluationSummary:
        return self._summary

    def __repr__(self) -> str:
        return as_text(self._summary)


def evaluate(
    log: object,
    target: object,
    *,
    confidence: float = 0.95,
    action: str | None = None,
    reward: str | None = None,
    probability: str | None = None,
    default_reward: float | None = None,
    rewards: str | None = None,
) -> Evaluation:
    """Estimate the mean reward that `target` would have had on the decisions of a log.

    >>> import polars as pl
    >>> rows = ([("old", 0, 0.9)] * 9 + [("new", 1, 0.1)]) * 100
    >>> result = evaluate(pl.DataFrame(rows, ["action", "reward", "probability"], orient="row"), "uniform")
    >>> round(result.value, 3), round(result.logged.value, 3), result.verdict
    (0.5, 0.1, 'better')

    Args:
        log: A file or a data frame.
        target: "uniform"; an action's name, or "action:NAME"; an agent or its model file; a function from
            a context to a name or to probabilities by name; an array of the probability for each logged
            action; or a policy or its spec, which learns along the log.
        confidence: The chance that the interval holds, however often a growing log is looked at.
        action, reward, probability: A table's columns, if they are named otherwise.
        default_reward: For decisions that got no feedback. Without it, each may be worth any reward.
        rewards: "amount" if they are any numbers, such as dollars. The interval then assumes that none
            can lie outside the range that the log shows. An agent's own log says so itself.
    """
    level = check_confidence(confidence)
    read = as_log(
        log,
        action=action,
        reward=reward,
        probability=probability,
        default_reward=default_reward,
        rewards=rewards,
    )
    result = Evaluation(summarise(read, [target], level))
    for warning in result.warnings:
        _log.warning("%s", warning)
    return result


def check_confidence(confidence: object) -> float:
    if not isinstance(confidence, Real) or not 0 < float(confidence) < 1:
        raise InputError(f"confidence must be between 0 and 1, such as 0.95, not {quote(confidence)}.")
    return float(confidence)


def summarise(
    log: Log,
    targets: Sequence[object],
    confidence: float,
    progress: Callable[[float], None] = lambda share: None,
) -> EvaluationSummary:
    """Every target is checked before the first is run."""

    def advance(share: float) -> None:
        progress((len(findings) + share) / len(checked))

    log.require_probabilities("Evaluation")
    checked, contexts = [as_target(target, log) for target in targets], cache(contexts_of)
    findings, bounds = list[TargetResult](), RewardBounds.of(log)
    for target in checked:
        if target.log.rewarded.any():
            findings.append(estimate(target, contexts(target.log), bounds, confidence, advance))
        else:
            findings.append(no_estimate(target, bounds))
    logged, samples = logged_reward(log, bounds, confidence)
    notes = [*log.notes, *_assumptions(log, bounds)]
    return EvaluationSummary(
        log.source, len(log), len(log.names), confidence, logged, samples, findings, notes
    )


def _assumptions(log: Log, bounds: RewardBounds) -> Iterator[str]:
    if log.amounts:
        yield (
            f"The intervals assume that every amount lies from {bounds}, as those logged do. "
            "If rarer amounts lie outside, the intervals are for the mean with those cut to this range."
        )
    allowance = f"The intervals let each be worth {bounds}."
    if missing := int((~log.rewarded).sum()):
        yield f"There is no reward for {counted(missing, 'decisions')}. {allowance} {IF_SILENCE_MEANS_NO}"
    if unlabelled := len(log.unlabelled):
        events = counted(unlabelled, "events")
        yield f"There is no label on {events}. {allowance} Label them, or remove any that were no decision."
