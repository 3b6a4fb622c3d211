"""What it means when no feedback comes: how often users report a right action, and a wrong one."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any, Self

SAYS_NOTHING = 0.5

_KEPT, _KEPT_LONG, _DELAY_KEPT = 0.999, 0.9999, 0.99
"""What each decision leaves of the counts behind the rates and behind `one_sided`, and of the delay."""
_PRIOR_DECISIONS, _PRIOR_RATE = 2.0, 0.5
_TRUSTING_ANSWERS = 15.0
"""Until about this many have come, a missing yes is taken for a no, which keeps the agent exploring."""
_BEFORE_ANY_FEEDBACK = 0.45
"""A faint no, since the feedback may not be connected yet."""
_LEAST_SILENCE = 0.02
_RARER = 5.0
_OUTAGE_FACTOR, _OUTAGE_MARGIN, _BACKOFF = 3.0, 10.0, 1.5


def _pair() -> list[float]:
    return [0.0, 0.0]


@dataclass(slots=True)
class Silence:
    """A rate of reporting is the reports heard over those that the agent's own estimates expected.

    Each pair is (of wrong actions, of right ones).
    """

    heard: list[float] = field(default_factory=_pair)
    expected: list[float] = field(default_factory=_pair)
    """In these two a decision counts by how sure that outcome was, since estimates are safest at the ends."""
    all_heard: list[float] = field(default_factory=_pair)
    all_expected: list[float] = field(default_factory=_pair)
    streak: float = 0.0
    """How many decisions have ended in silence since the last feedback."""
    longest_streak: float = 0.0
    longest_delay: float = -1.0
    """In decisions, of the recent feedback. It is negative before the first."""

    def hear(self, estimate: float, right: bool) -> None:
        """Feedback has come on a decision, already counted, that had this chance of being right."""
        self.heard[right] += estimate if right else (1.0 - estimate) ** 2
        self.all_heard[right] += 1.0
        self.longest_streak, self.streak = max(self.longest_streak, self.streak), 0.0

    def note_delay(self, decisions: int) -> None:
        self.longest_delay = max(self.longest_delay * _DELAY_KEPT, decisions)

    def count(self, estimate: float) -> None:
        """Count a decision that has ended, heard or not."""
        doubt, heard, expected = 1.0 - estimate, self.heard, self.expected
        heard[0], heard[1] = _KEPT * heard[0], _KEPT * heard[1]
        expected[0], expected[1] = _KEPT * expected[0] + doubt**3, _KEPT * expected[1] + estimate**2
        heard, expected = self.all_heard, self.all_expected
        heard[0], heard[1] = _KEPT_LONG * heard[0], _KEPT_LONG * heard[1]
        expected[0], expected[1] = _KEPT_LONG * expected[0] + doubt, _KEPT_LONG * expected[1] + estimate
        self.longest_streak *= _KEPT

    def weigh(self, estimate: float, usually_right: bool) -> float:
        """Count a decision that ended in silence, and give its support for the action, from 0 to 1.

        That is the chance of silence for a right action, as a share of that and the chance for a wrong one.
        `usually_right` is what silence is taken to mean until the rates are known.
        """
        self.streak += 1.0
        usual = _OUTAGE_FACTOR * self.longest_streak + _OUTAGE_MARGIN
        if self.streak <= usual:
            self.count(estimate)
        # Either the feedback is cut off or all has changed. Ever fewer are learned, which serves for both.
        elif int(math.log(self.streak, _BACKOFF)) == int(math.log(self.streak - 1.0, _BACKOFF)):
            return SAYS_NOTHING
        if not (usually_right or any(self.all_heard)):
            return _BEFORE_ANY_FEEDBACK
        of_wrong, of_right = (
            self._rate(right, _PRIOR_RATE * (right != usually_right)) for right in (False, True)
        )
        if not usually_right:
            of_right += (1.0 - of_right) * math.exp(-sum(self.all_heard) / _TRUSTING_ANSWERS)
        if_right, if_wrong = 1.0 - of_right + _LEAST_SILENCE, 1.0 - of_wrong + _LEAST_SILENCE
        return if_right / (if_right + if_wrong)

    def share(self) -> float:
        """Of the decisions that have ended, how many got no feedback."""
        ended = sum(self.all_expected)
        return max(ended - sum(self.all_heard), 0.0) / (ended + _PRIOR_DECISIONS)

    def _rate(self, right: bool, prior: float) -> float:
        usual_weight = (self.expected[right] + 1e-9) / (self.all_expected[right] + 1e-9)
        made_up = _PRIOR_DECISIONS * usual_weight
        return min((self.heard[right] + made_up * prior) / (self.expected[right] + made_up), 1.0)

    def one_sided(self) -> bool | None:
        """If only one kind of feedback comes, whether silence then means a right action. Else None."""
        for unheard in False, True:
            rate = min(self.all_heard[not unheard] / (self.all_expected[not unheard] + 1e-9), 1.0)
            if _RARER * (self.all_heard[unheard] + 1.0) < rate * self.all_expected[unheard]:
                return unheard
        return None

    def take_over(self, other: Self) -> None:
        """In place, since the watch on unanswered decisions holds this object."""
        for name, value in other.to_json().items():
            setattr(self, name, value)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        silence = cls(**saved)
        pairs = silence.heard, silence.expected, silence.all_heard, silence.all_expected
        counts = [
            *(count for first, second in pairs for count in (first, second)),
            silence.streak,
            silence.longest_streak,
        ]
        if not all(0.0 <= count < math.inf for count in (*counts, silence.longest_delay + 1.0)):
            raise ValueError("a count of feedback is out of range")
        return silence
