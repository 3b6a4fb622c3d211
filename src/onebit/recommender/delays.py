"""How long yeses and noes take to come, and so how many waiting decisions should count as noes."""

import math

import numpy as np

from onebit.engine.arrays import Doubles

BUCKETS_AN_OCTAVE, BUCKETS = 2, 64
LONGEST_DELAYS = np.ceil(2.0 ** (np.arange(1, BUCKETS + 1) / BUCKETS_AN_OCTAVE)) - 2.0
"""Of each bucket, in decisions."""
MEMORY = 50_000.0
"""The counts cover about this many decisions."""
STRAY_NOES = 0.02
"""With fewer noes than this for each yes, while nearly all decisions get nothing, only yeses are being sent."""
SLOWER, SETTLED = 2.0, 4.0
"""Noes that take this many times as long as yeses are all expected, for so many of their delays."""

YES, NO, YES_DELAYS, NO_DELAYS = range(4)


class Delays:
    def __init__(self) -> None:
        self.counts = [[0.0] * BUCKETS for _ in range(4)]
        """By bucket: the yeses and noes that came, and the sums of their delays."""

    def note(self, delay: int, yes: float) -> None:
        counts, bucket = self.counts, min(int(BUCKETS_AN_OCTAVE * math.log2(delay + 1)), BUCKETS - 1)
        counts[YES][bucket] += yes
        counts[NO][bucket] += 1.0 - yes
        counts[YES_DELAYS][bucket] += yes * delay
        counts[NO_DELAYS][bucket] += (1.0 - yes) * delay

    def fade(self, decisions: int) -> None:
        self.counts = (np.array(self.counts) * math.exp(-decisions / MEMORY)).tolist()

    def arrived(self, decisions: int) -> Doubles:
        """The shares of decisions that have a yes, and a no, by the end of each bucket."""
        counts = np.array(self.counts)
        arrivals, delays = counts[:2], counts[2:] / np.maximum(counts[:2], 1e-300)
        old_enough = -MEMORY * np.expm1(-np.maximum(decisions - delays, 1.0) / MEMORY)
        arrived: Doubles = np.cumsum(arrivals / old_enough, axis=1)
        return arrived / max(float(arrived[:, -1].sum()), 1.0)

    def shares_due(self, decisions: int, silence_is_no: bool | None) -> tuple[Doubles, bool]:
        """The share of those that outlast each bucket to count as noes, and whether only yeses are sent.

        At every age, it brings the noes to the proportion with the yeses that they reach in the end. Where
        both take as long, or go missing alike, it is 0. `silence_is_no` is None if nobody has said.
        """
        counts, (yeses, noes) = np.array(self.counts), self.arrived(decisions)
        if yeses[-1] == 0.0:
            return np.zeros(BUCKETS), False
        unanswered = 1.0 - yeses[-1] - noes[-1]
        if silence_is_no is None:
            of_yeses, of_noes = counts[2:].sum(axis=1) / np.maximum(counts[:2].sum(axis=1), 1e-300)
            are_on_their_way = of_noes > max(decisions / SETTLED, SLOWER * of_yeses)
            silence_is_no = bool(are_on_their_way or noes[-1] < STRAY_NOES * yeses[-1] * unanswered**4)
        all_noes = noes[-1] + unanswered * silence_is_no
        return (yeses * all_noes / yeses[-1] - noes) / np.maximum(1.0 - yeses - noes, 1e-9), silence_is_no
