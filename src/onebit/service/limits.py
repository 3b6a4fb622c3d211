"""The limits on an agent's size, on the work of one call, and on waiting for the store."""

from dataclasses import dataclass
from functools import partial

from onebit.agents.hosts.cost import Cost, Veto
from onebit.errors import InputError
from onebit.service.errors import TooLarge

MOST_STEPS = 10**9
"""In one call, since the agent's other requests wait while it runs."""
MAX_RANKED = 100
MAX_BATCHED = 1000
MAX_EMBEDDED_TEXTS = 1000
"""In an added action's description or a request's candidates, since the event holds a vector for each."""
MAX_AMOUNT = 1e100
"""So that sums and estimates stay finite, as JSON needs."""
CONNECTIONS = 12
"""To the store, kept open once they have been needed. Up to 10 more come and go."""
WAIT_SECONDS = 5.0
"""For the store's lock, or for a connection to it."""
STUCK_SECONDS = 15.0
"""A store that has not answered for this long counts as frozen."""
WATCH_SECONDS = 1.0
"""How often waiting requests look for that."""


def check_amount(reward: object, field: str) -> None:
    if isinstance(reward, int | float) and abs(reward) > MAX_AMOUNT:
        raise InputError(f"{field}: a number may be at most {MAX_AMOUNT:g} in size.")


@dataclass(frozen=True)
class Limits:
    agents: int = 100
    actions: int = 10_000
    model_bytes: int = 2**28

    def fits(self, cost: Cost) -> bool:
        return cost.bytes <= self.model_bytes and cost.steps <= MOST_STEPS

    def veto(self, field: str) -> Veto:
        return partial(self.check, field=field)

    def check(self, cost: Cost, field: str) -> None:
        if cost.bytes > self.model_bytes:
            raise TooLarge(
                f"{field}: the model would take {cost.bytes / 2**20:,.0f} MiB, "
                f"and the limit is {self.model_bytes / 2**20:,.0f}."
            )
        if cost.steps > MOST_STEPS:
            raise TooLarge(
                f"{field}: one call could take {cost.steps / MOST_STEPS:,.1f} times the work that the "
                "service allows. Use fewer actions, features or objectives, or a cheaper policy."
            )

    def check_explaining(self, cost: Cost) -> None:
        if cost.steps > MOST_STEPS:
            raise TooLarge(
                f"context: explaining it could take {cost.steps / MOST_STEPS:,.1f} times the work that the "
                "service allows. Shorten it, or download the model and explain it in Python."
            )

    def check_actions(self, count: int, field: str) -> None:
        if count > self.actions:
            raise TooLarge(f"{field}: an agent may have {self.actions:,} actions.")
