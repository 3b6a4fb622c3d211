"""An agent's counts and recent history, in bounded memory."""

from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

RECENT = 1000
_MOST_PERIODS = 120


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

    def add_decision(self, action: Any) -> None:
        self.decisions += 1
        self.handed_over += action is None
        self.actions.append(action)

    def cancel(self, action: Any, *, known: bool = True) -> None:
        """The action of a decision that came in a model file is not `known`."""
        self.cancelled += 1
        if not known:
            return
        self.handovers_cancelled += action is None
        self.actions.reverse()
        with suppress(ValueError):
            self.actions.remove(action)
        self.actions.reverse()

    def add_reward(self, time: float, score: float | None, *, timeout: bool) -> None:
        self.feedback += 1
        self.timeouts += timeout
        if score is None:
            return
        self.rewards.append(score)
        self._add(int(time), 1, score)
        while self.periods[-1][0] - self.periods[0][0] >= _MOST_PERIODS * self.period_seconds:
            shorter, self.periods, self.period_seconds = self.periods, [], 2 * self.period_seconds
            for period in shorter:
                self._add(*period)

    def _add(self, time: int, count: int, total: float) -> None:
        start = time - time % self.period_seconds
        if not self.periods or self.periods[-1][0] < start:
            self.periods.append([start, 0, 0.0])
        self.periods[-1][1] += count
        self.periods[-1][2] += total

    def report(self) -> dict[str, Any]:
        """The counts as a status shows them. With tags or handovers, the shares need not add up to 1."""
        played = Counter(
            name for each in self.actions for name in (each if isinstance(each, list) else [each])
        )
        del played[None]
        return {
            "decisions": self.decisions - self.cancelled,
            "handed_over": self.handed_over - self.handovers_cancelled,
            "feedback": self.feedback,
            "timeouts": self.timeouts,
            "late": self.late,
            "dropped": self.dropped,
            "recent_reward": sum(self.rewards) / len(self.rewards) if self.rewards else None,
            "recent_shares": [
                {"action": name, "share": count / len(self.actions)} for name, count in played.most_common()
            ],
            "period_seconds": self.period_seconds,
            "history": [
                {"time": start, "feedback": count, "reward": total / count}
                for start, count, total in self.periods
            ],
        }

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"actions": list(self.actions), "rewards": list(self.rewards)}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        fields: dict[str, Any] = saved | {name: deque(saved[name], RECENT) for name in ("actions", "rewards")}
        return cls(**fields)
