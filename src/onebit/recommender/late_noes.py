"""Counts waiting decisions as noes, as their yeses grow unlikely, until real feedback says otherwise.

Yeses come in seconds, and noes at a timeout or never. Learned as they come, they would say that whatever was
tried last is always liked. Time is counted in decisions. It stands still while feedback is down, and
then follows the backlog.
"""

import heapq
import math
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from onebit.encoding.scaling import GOLDEN
from onebit.recommender.delays import BUCKETS, LONGEST_DELAYS, MEMORY, Delays
from onebit.recommender.learner import Pick

LANES = 17
"""Decisions take turns in these, and a share of the waiting ones is a share of the lanes. It is a prime, so
that a lane does not keep to one place of a ranking."""
LEAST_SHARES = (np.arange(LANES) * 7 % LANES + 0.5) / LANES
USUAL_WAITS, LEAST_GAP, WAITS_TO_KNOW = 12.0, 20.0, 8
"""A silence of this many usual waits, and this many decisions more, is a gap: an outage, or a batch."""
FIRST_PACE, AT_A_DECISION = 12, 4
"""How many noes go with a yes until their ratio is known, and with a decision if some are still due."""
REACH = 20
"""A yes from a gap speaks for decisions up to this many paces away."""
MOST_LEFT = 0.75
"""If a gap's yeses leave more than this share of its decisions unspoken for, its backlog was lost."""
SILENT_FLOOR = 0.2
"""The share of plays to spread evenly in a long silence. The favourite may be broken, not the feedback."""

_NEVER = 2**62
"""Its multiples' fractions are spread evenly, so they round a ratio up as often as is right."""
_COUNTS = "latest", "clock", "planned_at", "heard", "heard_at", "resumed_at", "gap_start", "gap_end"
_WAITS = "usual_wait", "gap_wait", "longest_wait"
_SCALARS = *_COUNTS, *_WAITS, "heard_at_gap", "yeses", "decisions", "is_one_sided", "is_behind"
_LANE_LISTS = "starts", "ends", "next_to_count", "next_to_withdraw"


class LateNoes:
    def __init__(self) -> None:
        self.waiting: OrderedDict[int, Pick] = OrderedDict()
        """By number, as are the next two."""
        self.counted: set[int] = set()
        self.in_gaps: set[int] = set()
        """Their feedback may be lost or held up, so they stay as they are until yeses come from nearby."""
        self.held: dict[int, Pick] = {}
        """Decisions of a gap whose real noes have come, and wait for those yeses too."""
        self.delays = Delays()
        self.latest = self.clock = self.planned_at = 0
        """The decision up to which feedback is coming; that less the gaps; and that at the latest plan."""
        self.heard = self.heard_at = self.resumed_at = 0
        """How many feedbacks have come; at which decision the latest did; and the first after a gap."""
        self.gap_start = self.gap_end = self.heard_at_gap = 0
        self.usual_wait = self.gap_wait = self.longest_wait = self.yeses = self.decisions = 0.0
        """Of recent times. Waits are between feedbacks, and the longest is of those that ended in a batch."""
        self.is_one_sided = self.is_behind = False
        self.starts, self.ends = [_NEVER] * LANES, [0] * LANES
        """For each lane, the ages between which a waiting decision counts as a no."""
        self.next_to_count, self.next_to_withdraw = list(range(LANES)), list(range(LANES))

    @property
    def pace(self) -> int:
        return math.ceil(self._decisions_to_a_yes())

    def close(self, pick: Pick) -> bool:
        """Stop waiting for a decision, and say whether it has been learned as a no."""
        number = pick.number
        self.waiting.pop(number, None)
        self.in_gaps.discard(number)
        if was_counted := number in self.counted:
            self.counted.remove(number)
        return was_counted

    def is_in_gap(self, pick: Pick) -> bool:
        is_ahead = pick.number > self.latest + self._longest_step()
        return pick.number in self.in_gaps or (is_ahead and not self._is_faltering())

    def floor(self, now: int) -> float:
        is_silent = now - self.heard_at > 2.0 * self.longest_wait + self._longest_step()
        return SILENT_FLOOR if self.is_one_sided and (is_silent or self._is_faltering()) else 0.0

    def hear(self, pick: Pick, yes: bool, now: int) -> list[Pick]:
        """Note real feedback, before `close`. Returns the decisions of a gap that it shows to be noes."""
        number, delays = pick.number, self.delays
        self._advance(number, now)
        self.yeses += yes
        delay = self.latest - number
        # Or the outage would pass for a delay. Late noes that are on time make up for those that it cut off.
        if number > self.gap_end or (not yes and delays.is_usual_late_no(delay)):
            delays.note(delay, yes)
        is_from_gap = number in self.in_gaps or self.gap_start <= number <= self.gap_end
        return self._reopen(number) if yes and is_from_gap else []

    def holds_no(self, pick: Pick) -> bool:
        """Whether a real no is to wait. From a gap, it may have overtaken the yeses that belong with it."""
        if pick.number not in self.in_gaps or pick.number in self.counted or not self._are_noes_behind():
            return False
        self.close(pick)
        self.held[pick.number] = pick
        return True

    def skip_to(self, number: int) -> None:
        """The decisions up to this were a log's, and are not awaited."""
        self.latest = self.heard_at = number

    def due(self, silence_is_no: bool | None, room: int) -> Iterator[tuple[Pick, bool]]:
        """Each decision that is now to be learned as a no, with True, or to have that withdrawn.

        It stops at `room` of them, so that a backlog of noes is mixed with the yeses that come with it.
        """
        if self.clock > self.planned_at + min(self.clock // 16, 512):
            self._plan(silence_is_no)
        self.is_behind = False
        if not self.counted and min(self.starts) == _NEVER:
            return
        oldest = next(iter(self.waiting), self.latest)
        for lane in range(LANES):
            start, end = self.latest - self.starts[lane], self.latest - self.ends[lane]
            number = _in_lane(self.next_to_count[lane], min(max(oldest, end + 1), start))
            while number <= start and room:
                if number in self.waiting and number not in self.in_gaps and number not in self.counted:
                    self.counted.add(number)
                    room -= 1
                    yield self.waiting[number], True
                number += LANES
            self.next_to_count[lane], end = number, min(end, number - LANES)
            number = _in_lane(self.next_to_withdraw[lane], min(oldest, end))
            while number <= end and room:
                if number in self.counted and number not in self.in_gaps:
                    self.counted.remove(number)
                    room -= 1
                    yield self.waiting[number], False
                number += LANES
            self.next_to_withdraw[lane] = number
        self.is_behind = not room

    def _decisions_to_a_yes(self) -> float:
        """The first few yeses of a batch would overstate it."""
        return min(self.decisions / (self.yeses or 1.0), FIRST_PACE + self.yeses**2 / 16.0)

    def _are_noes_behind(self) -> bool:
        return self.is_one_sided or self.delays.are_noes_late()

    def _is_faltering(self) -> bool:
        """After an outage, feedback is back at its usual rate. If not, the yeses have grown rare."""
        return self.heard_at_gap > 0 and self.heard - self.heard_at_gap < WAITS_TO_KNOW

    def _longest_step(self) -> float:
        return USUAL_WAITS * self.usual_wait + LEAST_GAP if self.heard >= WAITS_TO_KNOW else math.inf

    def _advance(self, number: int, now: int) -> None:
        wait, longest = now - self.heard_at, self._longest_step()
        self.heard, self.heard_at, kept = self.heard + 1, now, MEMORY / (MEMORY + wait)
        self.usual_wait += (min(wait, longest) - self.usual_wait) / min(self.heard, 32)
        self.longest_wait *= kept
        self.yeses, self.decisions = kept * self.yeses, kept * self.decisions
        if self.heard - self.heard_at_gap == WAITS_TO_KNOW and now - self.resumed_at <= LEAST_GAP:
            self.longest_wait = max(self.gap_wait, self.longest_wait)  # It ended in a batch.
        if wait > longest:
            if not self._is_faltering():
                self.resumed_at, self.gap_wait = now, float(wait)
            self.heard_at_gap = self.heard
        elif longest < math.inf:
            number = max(number, min(self.latest + wait, now))
        step = number - self.latest
        if self.latest < self.resumed_at and step > (longest := max(longest, USUAL_WAITS * self.pace)):
            self._open_gap()
            self.clock += int(longest)
            step = number - self.latest
        if step > 0:
            self.latest, self.clock, self.decisions = number, self.clock + step, self.decisions + step

    def _open_gap(self) -> None:
        """Feedback has skipped ahead. All that was on its way until it resumed may have been cut off."""
        before = range(self.gap_start, self.gap_end + 1)
        if (left := len(self._unmatched(before))) < MOST_LEFT * len(before):  # The last gap's yeses all came.
            self.decisions += left
        horizon = int(max(self.delays.horizon(yes=True), self.delays.horizon(yes=False)))
        cut_off = range(max(self.latest - horizon, self.gap_end) + 1, self.resumed_at + 1)
        self.in_gaps.update(self.waiting.keys() & cut_off)
        self.gap_start, self.gap_end, self.latest = self.latest + 1, self.resumed_at, self.resumed_at

    def _unmatched(self, numbers: range) -> set[int]:
        """Those of a gap that no yes has spoken for."""
        return self.in_gaps.intersection(numbers).difference(self.counted) | (self.held.keys() & numbers)

    def _reopen(self, number: int) -> list[Pick]:
        """A yes from a gap shows that as many decisions near it as a yes stands for were not cut off."""
        reach, are_noes = REACH * self.pace, self._are_noes_behind()
        near = self._unmatched(range(number - reach, number + reach)) - {number}
        share = 1.0 - self.starts.count(_NEVER) / LANES if are_noes and not self.is_one_sided else 1.0
        wanted = int(share * (self._decisions_to_a_yes() - 1.0) + number * GOLDEN % 1.0)
        nearest = heapq.nsmallest(wanted, near, key=lambda each: (abs(each - number), each))
        self.decisions += 1.0 + (len(nearest) if are_noes else wanted) / (share or 1.0)
        noes = [self.held.pop(each) for each in nearest if each in self.held]
        waiting = [each for each in nearest if each in self.waiting]
        if not are_noes:
            self.in_gaps.difference_update(waiting)
            return noes
        self.counted.update(waiting)
        return noes + [self.waiting[each] for each in waiting]

    def _plan(self, silence_is_no: bool | None) -> None:
        self.delays.fade(self.clock - self.planned_at)
        self.planned_at = self.clock
        self.held = {number: pick for number, pick in self.held.items() if number > self.latest - MEMORY}
        shares, self.is_one_sided = self.delays.shares_due(self.clock, silence_is_no)
        for lane, is_due in enumerate(shares > LEAST_SHARES[:, None]):
            buckets, self.starts[lane], self.ends[lane] = np.flatnonzero(is_due), _NEVER, 0
            if len(buckets):
                around = slice(max(buckets[0] - 1, 0), buckets[0] + 1)
                self.starts[lane] = int(np.interp(LEAST_SHARES[lane], shares[around], LONGEST_DELAYS[around]))
                self.ends[lane] = _NEVER if is_due[-1] else int(LONGEST_DELAYS[buckets[-1] + 1])

    def to_json(self) -> dict[str, Any]:
        saved = {name: getattr(self, name) for name in _SCALARS}
        saved |= {name: list(getattr(self, name)) for name in (*_LANE_LISTS, "counted", "in_gaps")}
        saved["counted"].sort()
        saved["in_gaps"].sort()
        return saved | {"delays": [list(line) for line in self.delays.counts]}

    def restore(self, saved: dict[str, Any] | None, waiting: Iterable[Pick], held: Iterable[Pick]) -> None:
        """With None, nothing is known of the delays yet."""
        self.waiting = OrderedDict((pick.number, pick) for pick in waiting)
        self.held = {pick.number: pick for pick in held}
        if saved is None:
            return
        for name in _SCALARS:
            setattr(self, name, type(getattr(self, name))(saved[name]))
        for name in _LANE_LISTS:
            setattr(self, name, np.array(saved[name], np.int64).reshape(LANES).tolist())
        self.counted, self.in_gaps = (self.waiting.keys() & saved[name] for name in ("counted", "in_gaps"))
        self.delays.counts = np.array(saved["delays"], float).reshape(4, BUCKETS).tolist()


def _in_lane(number: int, least: int) -> int:
    """The first number of its lane, from itself on, that is at least `least`."""
    return number if number >= least else least + (number - least) % LANES
