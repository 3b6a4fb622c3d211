"""How long yeses and noes take to come, and so how many waiting decisions should count as noes."""

import math

import numpy as np

from onebit.engine.arrays import Doubles

BUCKETS_AN_OCTAVE, BUCKETS = 2, 64
LONGEST_DELAYS = np.ceil(2.0 ** (np.arange(1, BUCKETS + 1) / BUCKETS_AN_OCTAVE)) - 2.0
"""Of each bucket, in decisions."""
MEMORY = 50_000.0
"""The counts cover about this many decisions."""
STRAY_NOES, FIRST_NOES = 0.15, 3.0
"""With fewer noes than so many a yes, and so many more, while nearly all decisions get nothing, only yeses
are being sent."""
SLOWER = 1.5
"""Noes are late if they take this many times as long as yeses."""
DEVIATIONS, SETTLED = 3.0, 1.5
"""The horizon of the delays is their mean plus so many standard deviations. Late noes are all expected until
there have been so many horizons of decisions. After that, those that have not come are lost."""
LEAST_OLD_ENOUGH = 0.125
"""The least share of the decisions that is taken to be old enough for any delay."""

YES, NO, YES_DELAYS, NO_DELAYS = range(4)


class Delays:
    def __init__(self) -> None:
        self.counts = [[0.0] * BUCKETS for _ in range(4)]
        """By bucket: the yeses and noes that came, and the sums of their delays."""

    def note(self, delay: int, yes: bool) -> None:
        bucket = min(int(BUCKETS_AN_OCTAVE * math.log2(delay + 1)), BUCKETS - 1)
        self.counts[YES if yes else NO][bucket] += 1.0
        self.counts[YES_DELAYS if yes else NO_DELAYS][bucket] += delay

    def fade(self, decisions: int) -> None:
        self.counts = (np.array(self.counts) * math.exp(-decisions / MEMORY)).tolist()

    def are_noes_late(self) -> bool:
        yeses, noes, yes_delays, no_delays = map(sum, self.counts)
        return no_delays * yeses > SLOWER * yes_delays * noes

    def is_usual_late_no(self, delay: int) -> bool:
        return self.are_noes_late() and delay <= SETTLED * self.horizon(yes=False)

    def horizon(self, yes: bool) -> float:
        """The delay within which nearly all yeses, or noes, have come."""
        counts, delays = (self.counts[line] for line in ((YES, YES_DELAYS) if yes else (NO, NO_DELAYS)))
        total = sum(counts) or 1.0
        mean = sum(delays) / total
        squares = sum(n * (delay / n - mean) ** 2 for n, delay in zip(counts, delays, strict=True) if n)
        return mean + DEVIATIONS * math.sqrt(squares / total)

    def arrived(self, decisions: int) -> Doubles:
        """The shares of decisions that have a yes, and a no, by the end of each bucket."""
        counts = np.array(self.counts)
        arrivals, delays = counts[:2], counts[2:] / np.maximum(counts[:2], 1e-300)
        old_enough = np.maximum(decisions - delays, 1.0 + LEAST_OLD_ENOUGH * decisions)
        old_enough = -MEMORY * np.expm1(-old_enough / MEMORY)
        arrived: Doubles = np.cumsum(arrivals / old_enough, axis=1)
        return arrived / max(float(arrived[:, -1].sum()), 1.0)

    def shares_due(self, decisions: int, silence_is_no: bool | None) -> tuple[Doubles, bool]:
        """The share of those that outlast each bucket to count as noes, and whether only yeses are sent.

        At every age, it brings the noes to the proportion with the yeses that they reach in the end. Where
        both take as long, or go missing alike, it is 0. `silence_is_no` is None if nobody has said.
        """
        yeses, noes = self.arrived(decisions)
        if yeses[-1] == 0.0:
            return np.zeros(BUCKETS), False
        unanswered = 1.0 - yeses[-1] - noes[-1]
        if silence_is_no is None:
            silence_is_no = self._are_noes_missing(decisions, unanswered)
        all_noes = noes[-1] + unanswered * silence_is_no
        return (yeses * all_noes / yeses[-1] - noes) / np.maximum(1.0 - yeses - noes, 1e-9), silence_is_no

    def _are_noes_missing(self, decisions: int, unanswered: float) -> bool:
        """Whether the unanswered decisions are noes that are never sent, or are still on their way."""
        if sum(self.counts[NO]) < (STRAY_NOES * sum(self.counts[YES]) + FIRST_NOES) * unanswered**4:
            return True
        return self.are_noes_late() and decisions < SETTLED * self.horizon(yes=False)
