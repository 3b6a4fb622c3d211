"""The clock by which an agent's decisions wait. It runs only while some server can take their feedback.

Its reading is in the store. Each server adds the time for which it has served the agent without a break,
less what another has added already.
"""

import math

STALL_SECONDS = 2.0
"""A server that takes longer than this between two transactions was not taking feedback."""
_COUNTED_OF_A_STALL = 0.25
"""Or a server that is always slow would never time anything out."""
HOLD_SECONDS = 1.5
"""A server with requests that wait for their agent to load stops the clock for all, this long at a time."""
LEAST_GRACE, MOST_GRACE = 2.0, 60.0
CONFIRM_SECONDS = 5.0
"""However short the wait for feedback, a client has this long to say that a decision has reached it."""


def counted_until(before: float, now: float) -> float:
    """The time of day up to which the clock needs no more moving. A hold has put that a little ahead."""
    return before if now < before <= now + 2 * HOLD_SECONDS else now


class WaitingClock:
    """Tracks for how long this server has served an agent without a break."""

    def __init__(self) -> None:
        self._last_served: float | None = None
        self._resumed = -math.inf

    def interrupt(self) -> None:
        self._last_served = None

    def advance(self, reading: float, moved_at: float, now: float, pending: int) -> float:
        """The new reading. `moved_at` and `now` are times of day."""
        since, self._last_served = self._last_served, now
        if since is None or now - since > STALL_SECONDS:
            since = now if since is None else now - _COUNTED_OF_A_STALL
            if pending:
                self._resumed = reading
        return reading + max(now - max(since, moved_at), 0.0)

    def grace(self, reading: float, wait_seconds: float) -> float:
        """How much longer decisions may wait just after a break, for clients to send what they have held.

        The clock runs meanwhile, so however many breaks there are, no decision gets this more than once.
        """
        seconds = min(max(wait_seconds, LEAST_GRACE), MOST_GRACE)
        return seconds if reading < self._resumed + seconds else 0.0
