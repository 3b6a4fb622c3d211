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
SLOWER, SETTLED = 1.5, 8.0
"""Noes that take this many times as long as yeses are all expected for so many of their delays, and then
less and less."""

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

    def arrived(self, decisions: int) -> Doubles:
        """The shares of decisions that have a yes, and a no, by the end of each bucket."""
        counts = np.array(self.counts)
        arrivals, delays = counts[:2], counts[2:] / np.maximum(counts[:2], 1e-300)
        old_enough = -MEMORY * np.expm1(-np.maximum(decisions - delays, 1.0 + decisions / SETTLED) / MEMORY)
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
        expected = (
            self._expected_noes(decisions, unanswered) if silence_is_no is None else float(silence_is_no)
        )
        all_noes = noes[-1] + unanswered * expected
        return (yeses * all_noes / yeses[-1] - noes) / np.maximum(1.0 - yeses - noes, 1e-9), expected == 1.0

    def _expected_noes(self, decisions: int, unanswered: float) -> float:
        """The share of the unanswered decisions that are noes never sent, or still on their way."""
        yeses, noes, yes_delays, no_delays = map(sum, self.counts)
        if noes < (STRAY_NOES * yeses + FIRST_NOES) * unanswered**4:
            return 1.0
        if no_delays * yeses <= SLOWER * yes_delays * noes:
            return 0.0
        return min(max(2.0 - decisions * noes / (SETTLED * no_delays), 0.0), 1.0)
