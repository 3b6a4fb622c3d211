"""The agent's mean reward less the baseline's, with an interval that holds whenever one looks.

With a share s, the means m1 and m0 of earlier rewards, and a reward r, a request's term is
s (1 - s) (m1 - m0), plus (1 - s) (r - m1) if the agent decided or less s (r - m0) if the baseline did. Its
mean is s (1 - s) times that request's lift, however the share and the rewards change. The interval is an
empirical Bernstein confidence sequence on the sum of the terms.

Where nothing times out and only one kind of feedback comes, such as clicks, silence stands for the other
kind. Every request then counts, with m1 = m0 = 0, and its term is filled in when its feedback comes.
"""

import math
from bisect import bisect_right
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Self

CONFIDENCE = 0.95
_STAKES = [0.9 * 0.5**halvings for halvings in range(16)]
_PENALTIES = [-math.log1p(-stake) - stake for stake in _STAKES]
_BLOCKS = 32
"""About this many hold the decisions that are yet to be counted."""
_STRAY = 0.01
"""Feedback is of one kind if no more than this share of it is of the other."""

Sums = list[float]
"""Of some rewards: their count, their sum and the sum of their squares."""


class Arm(NamedTuple):
    """How one request was split."""

    seq: int
    version: int
    share: float
    by_agent: bool


def _no_rewards() -> list[Sums]:
    return [[0.0] * 3, [0.0] * 3]


@dataclass
class Comparison:
    arms: list[Sums] = field(default_factory=_no_rewards)
    """The baseline's, then the agent's."""
    weight: float = 0.0
    total: float = 0.0
    variation: float = 0.0
    requests: float = 0.0
    """The weight of all of them, answered or not."""
    reports: list[Sums] = field(default_factory=_no_rewards)
    """Of the noes' terms, then of the other rewards'."""
    unanswered: int = 0

    def open(self, share: float) -> None:
        self.requests, self.unanswered = self.requests + share * (1.0 - share), self.unanswered + 1

    def hear(self, arm: Arm, reward: float | None) -> None:
        """A no's term is its distance from the yes that silence would stand for."""
        self.unanswered -= 1
        if reward is None:
            self.requests -= arm.share * (1.0 - arm.share)
            return
        term = (arm.by_agent - arm.share) * (reward or -1.0)
        count, total, squares = self.reports[reward != 0]
        self.reports[reward != 0] = [count + 1.0, total + term, squares + term * term]

    def add(self, share: float, arms: list[Sums]) -> None:
        means = [total / max(count, 1.0) for count, total, _ in self.arms]
        for own, sums, mean, factor in zip(self.arms, arms, means, (-share, 1.0 - share), strict=True):
            count, total, squares = sums
            self.weight += (weight := count * share * (1.0 - share))
            self.total += weight * (means[1] - means[0]) + factor * (total - count * mean)
            self.variation += factor**2 * max(squares - 2.0 * mean * total + count * mean**2, 0.0)
            own[:] = map(sum, zip(own, sums, strict=True))

    def report(self, spread: float, *, amounts: bool, times_out: bool) -> dict[str, float] | None:
        """Rewards lie within `spread` of each other."""
        stray, usual = self.reports if amounts else sorted(self.reports)
        if not times_out and stray[0] < min(_STRAY * usual[0], self.unanswered):
            weight, (_, total, variation) = self.requests, usual
        elif self.arms[0][0] and self.arms[1][0]:
            weight, total, variation = self.weight, self.total, self.variation
        else:
            return None
        value, most = total / weight, 1e300 if amounts else 1.0
        radius = spread * _boundary(variation / spread / spread) / weight
        ends = {"value": value, "low": value - radius, "high": value + radius}
        return {name: min(max(end, -most), most) for name, end in ends.items()}


def _boundary(variation: float) -> float:
    """The sum at which an even mixture of the stakes has won 2 / (1 - CONFIDENCE) times over."""
    level = math.log(2.0 * len(_STAKES) / (1.0 - CONFIDENCE))
    bets = [(stake, level + penalty * variation) for stake, penalty in zip(_STAKES, _PENALTIES, strict=True)]
    bound = min(hurdle / stake for stake, hurdle in bets)
    for _ in range(4):  # Newton's steps come down to the root, and never pass it.
        wealths = [math.exp(stake * bound - hurdle) for stake, hurdle in bets]
        slope = sum(stake * wealth for stake, wealth in zip(_STAKES, wealths, strict=True))
        bound -= math.log(sum(wealths)) * sum(wealths) / slope
    return bound


@dataclass
class _Block:
    """Consecutive decisions, from event `seq` on."""

    seq: int
    version: int
    share: float
    size: int = 0
    waiting: int = 0
    arms: list[Sums] = field(default_factory=_no_rewards)


@dataclass
class Lift:
    """Where decisions time out, yeses come sooner than noes. So rewards then count in the order of their
    decisions, once all the earlier ones have ended. Otherwise each counts as it comes.
    """

    overall: Comparison = field(default_factory=Comparison)
    by_version: dict[int, Comparison] = field(default_factory=dict)
    blocks: list[_Block] = field(default_factory=list)
    waiting: int = 0
    least: float = 0.0
    greatest: float = 0.0

    def open(self, arm: Arm, *, times_out: bool) -> None:
        self.waiting += 1
        if arm.version not in self.by_version:
            self.by_version[arm.version] = Comparison()
        for comparison in self._comparisons(arm.version):
            comparison.open(arm.share)
        if not times_out:
            return
        last = self.blocks[-1] if self.blocks else None
        if (
            last is None
            or (last.version, last.share) != (arm.version, arm.share)
            or last.size * _BLOCKS > sum(each.size for each in self.blocks)
        ):
            self.blocks.append(last := _Block(arm.seq, arm.version, arm.share))
        last.size += 1
        last.waiting += 1

    def close(self, arm: Arm, reward: float | None) -> None:
        """A decision that was cancelled has no reward."""
        self.waiting -= 1
        for comparison in self._comparisons(arm.version):
            comparison.hear(arm, reward)
        place = bisect_right(self.blocks, arm.seq, key=lambda each: each.seq)
        block = self.blocks[place - 1] if place else _Block(arm.seq, arm.version, arm.share)
        block.waiting -= 1
        if reward is not None:
            self.least, self.greatest = min(self.least, reward), max(self.greatest, reward)
            count, total, squares = block.arms[arm.by_agent]
            block.arms[arm.by_agent] = [count + 1.0, total + reward, squares + reward * reward]
        if not place:
            self._count(block)
        while self.blocks and not self.blocks[0].waiting:
            self._count(self.blocks.pop(0))

    def stop_holding(self) -> None:
        """Decisions time out no longer, so some may never end."""
        while self.blocks:
            self._count(self.blocks.pop(0))

    def _count(self, block: _Block) -> None:
        for comparison in self._comparisons(block.version):
            comparison.add(block.share, block.arms)

    def _comparisons(self, version: int) -> list[Comparison]:
        return [self.overall, self.by_version[version]] if version in self.by_version else [self.overall]

    def report(self, version: int | None = None, *, amounts: bool) -> dict[str, float] | None:
        """Amounts have no bounds, so the range of those seen stands in."""
        comparison = self.overall if version is None else self.by_version.get(version, Comparison())
        spread = (self.greatest - self.least or 1.0) if amounts else 1.0
        return comparison.report(spread, amounts=amounts, times_out=bool(self.blocks))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {
            "overall": Comparison(**saved["overall"]),
            "by_version": {int(number): Comparison(**each) for number, each in saved["by_version"].items()},
            "blocks": [_Block(**each) for each in saved["blocks"]],
        }
        return cls(**saved | parts)
