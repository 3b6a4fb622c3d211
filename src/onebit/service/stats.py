"""An agent's counts and recent history, in bounded memory."""

from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass, field
from operator import mul
from typing import Any, Self

RECENT = 1000
_MOST_PERIODS = 120
_QUEUES = "actions", "rewards", "weights"


@dataclass
class Stats:
    decisions: int = 0
    feedback: int = 0
    timeouts: int = 0
    """How much of the feedback was the default reward."""
    late: int = 0
    """How many of the timeouts got feedback after all."""
    cancelled: int = 0
    """They are among `decisions` here, so that no count ever falls."""
    dropped: int = 0
    """Under store format 1, which gave up decisions past the limit on memory."""
    handed_over: int = 0
    """The decisions with no action, cancelled ones included."""
    handovers_cancelled: int = 0
    actions: deque[Any] = field(default_factory=lambda: deque(maxlen=RECENT))
    rewards: deque[float] = field(default_factory=lambda: deque(maxlen=RECENT))
    period_seconds: int = 1
    periods: list[list[Any]] = field(default_factory=list)
    """Each is [start, count, sum] of the rewards that came in it. They double in length as time passes."""
    weights: deque[int] = field(default_factory=lambda: deque(maxlen=RECENT))
    scored: int = 0
    curve_step: int = 1
    curve: list[list[Any]] = field(default_factory=list)
    """The same by the rewards' number, not their time: [start, count, weighted sum, weight, first time]."""
    taught: int = 0
    unheard: int = 0
    """The decisions since the last feedback that was not a timeout."""
    inherited: int | None = None
    """The decisions that an uploaded model had made. Only those that still waited are among `decisions`."""

    def add_decision(self, action: Any) -> None:
        self.decisions += 1
        self.unheard += 1
        self.handed_over += action is None
        self.actions.append(action)

    def cancel(self, action: Any, *, known: bool = True) -> None:
        """The action of a decision that came in a model file is not `known`."""
        self.cancelled += 1
        self.unheard = max(self.unheard - 1, 0)
        if not known:
            return
        self.handovers_cancelled += action is None
        self.actions.reverse()
        with suppress(ValueError):
            self.actions.remove(action)
        self.actions.reverse()

    def add_reward(self, time: float, score: float | None, *, timeout: bool, weight: int = 1) -> None:
        """A tagger's score is the share of its tags that were right, and its `weight` their number."""
        self.feedback += 1
        self.timeouts += timeout
        self.unheard *= timeout
        if score is None:
            return
        self.rewards.append(score)
        self.weights.append(weight)
        self.period_seconds = _add(self.periods, self.period_seconds, [int(time), 1, score])
        self._extend_curve(time, score, weight)

    def add_late(self) -> None:
        self.late += 1
        self.unheard = 0

    def _extend_curve(self, time: float, score: float, weight: int) -> None:
        self.curve_step = _add(self.curve, self.curve_step, [self.scored, 1, score * weight, weight, time])
        self.scored += 1

    def report(self) -> dict[str, Any]:
        """The counts as a status shows them. With tags or handovers, the shares need not add up to 1."""
        played = Counter(
            name for each in self.actions for name in (each if isinstance(each, list) else [each])
        )
        del played[None]
        weight = sum(self.weights)
        return {
            "decisions": self.decisions - self.cancelled,
            "handed_over": self.handed_over - self.handovers_cancelled,
            "feedback": self.feedback,
            "timeouts": self.timeouts,
            "late": self.late,
            "dropped": self.dropped,
            "taught": self.taught,
            "unheard": self.unheard,
            "inherited": self.inherited,
            "recent_reward": sum(map(mul, self.rewards, self.weights)) / weight if weight else None,
            "recent_decisions": len(self.actions),
            "recent_shares": [
                {"action": name, "share": count / len(self.actions)} for name, count in played.most_common()
            ],
            "period_seconds": self.period_seconds,
            "history": [
                {"time": start, "feedback": count, "reward": total / count}
                for start, count, total in self.periods
            ],
            "curve_step": self.curve_step,
            "curve": [
                {"start": start, "time": time, "feedback": count, "weight": weight, "reward": total / weight}
                for start, count, total, weight, time in self.curve
            ],
        }

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {name: list(getattr(self, name)) for name in _QUEUES}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        given = {"weights": [1] * len(saved["rewards"])} | saved
        fields: dict[str, Any] = given | {name: deque(given[name], RECENT) for name in _QUEUES}
        stats = cls(**fields)
        if "curve" not in saved:  # Before store format 4. It starts from the recent rewards.
            stats.scored = sum(count for _, count, _ in stats.periods) - len(stats.rewards)
            times = [start for start, count, _ in stats.periods for _ in range(min(count, RECENT))]
            for time, score in zip(times[-RECENT:], stats.rewards, strict=False):
                stats._extend_curve(time, score, 1)
        return stats


def _add(periods: list[list[Any]], length: int, new: list[Any]) -> int:
    """Add to the period that `new[0]` falls in. Gives their length, which doubles when they are too many."""
    _merge(periods, length, new)
    while periods[-1][0] - periods[0][0] >= _MOST_PERIODS * length:
        shorter, length = periods[:], 2 * length
        periods.clear()
        for period in shorter:
            _merge(periods, length, period)
    return length


def _merge(periods: list[list[Any]], length: int, new: list[Any]) -> None:
    start = new[0] - new[0] % length
    if not periods or periods[-1][0] < start:
        periods.append([start, *new[1:]])
        return
    for place in range(1, min(len(new), 4)):  # A curve's time stays that of its first reward.
        periods[-1][place] += new[place]
