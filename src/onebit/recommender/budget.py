"""Keeps the mean cost of a decision within a limit, by a price on cost that follows the balance."""

import heapq
import logging
import math
from collections import OrderedDict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Self

import numpy as np

from onebit.agents.actions import Name, check_name
from onebit.engine.arrays import Doubles, Flags
from onebit.errors import InputError, quote
from onebit.recommender.rewards import finite

OVERDRAFT = 10.0
"""No action is played that would overspend by more than this many decisions' budgets, but the cheapest."""
RESERVE, RESPONSE = 10.0, 30.0
"""The balance that the price aims at, and how much more of it divides the price by e. Both are in spreads:
the dearest cost less the cheapest."""
SETTLING = 0.005
"""The share of the balance's pull on the price that becomes lasting, each decision."""
LOG_PRICES, START_LOG_PRICE = (-12.0, 5.0), -2.0
"""The price is that of one spread, in usual rewards."""
MEMORY = 200
"""An action's cost is the mean of about this many reports, and the usual reward of as many estimates."""
MOST_AWAITED = 10_000
FEW_REPORTS, STALE = 20, 0.1
"""Each of an action's first few reports corrects the charges of its unreported decisions. Later ones do
once those are off by this share of the cost, or of the limit."""

_log = logging.getLogger(__name__)


def checked_cost(cost: object, what: str) -> float:
    if (number := finite(cost)) is None or not 0 <= number < 1e100:
        raise InputError(f"{what} must be a number, 0 or more, not {quote(cost)}.")
    return number


class Budget:
    def __init__(self, costs: object, limit: object) -> None:
        if limit is None:
            raise InputError("costs needs max_mean_cost, the most that a decision may cost on average.")
        self.limit = checked_cost(limit, "max_mean_cost")
        if not hasattr(costs, "items") or not len(given := dict(costs.items())):
            raise InputError(f"max_mean_cost needs costs, from each action to its cost, not {quote(costs)}.")
        self.costs = {
            check_name(name): checked_cost(cost, f"The cost of {quote(name)}") for name, cost in given.items()
        }
        self.reports: dict[Name, int] = {}
        self.awaited: OrderedDict[str, tuple[Name | None, float]] = OrderedDict()
        """By id, the action and the charge of the latest decisions that have timed out."""
        self.recharged: dict[int, float] = {}
        """By number, the charges of pending decisions that reports have corrected."""
        self.balance, self.log_price, self.usual_reward, self.decisions = 0.0, START_LOG_PRICE, 0.0, 0
        self._has_warned = False

    def of(self, names: Iterable[Name]) -> Doubles:
        try:
            return np.array([self.costs[name] for name in names])
        except KeyError as error:
            raise InputError(f"costs has no cost for {quote(error.args[0])}.") from None

    def check_possible(self, names: Collection[Name]) -> None:
        if (cheapest := self.of(names or self.costs).min()) > self.limit:
            raise InputError(
                f"max_mean_cost={self.limit:g} cannot be kept: the cheapest action would cost {cheapest:g}."
            )

    def charges(self, costs: Doubles) -> Doubles:
        """What these costs are worth in reward, beyond the cheapest of all."""
        spread, cheapest = self._spread(), min(self.costs.values())
        log_price = min(self.log_price + self._shortfall(spread), 3.0 * LOG_PRICES[1])
        return (costs - cheapest) * (math.exp(log_price) * (self.usual_reward or 1.0) / spread)

    def check_ranking(self, places: int) -> None:
        """Reported costs may yet fall, and only plays can show it, so those are never refused."""
        if not 1 < places <= len(self.costs) or any(reports > 1 for reports in self.reports.values()):
            return
        least = sum(heapq.nsmallest(places, self.costs.values()))
        if least > max(self._available(places), places * self.limit):
            raise InputError(
                f"max_mean_cost={self.limit:g} cannot be kept with k={places:,}: the {places:,} cheapest "
                f"actions cost {least / places:g} on average, and too little has been saved to pay for that."
            )

    def affordable(self, costs: Doubles, taken: Doubles, places: int) -> Flags:
        """Those that leave enough for the cheapest way to fill a ranking's `places`, of which some are taken.

        The actions of that cheapest way are always among them.
        """
        if min(self.costs.values()) > self.limit:  # Reports made it so, and only more can undo that.
            return np.ones(len(costs), np.bool_)
        later = places - len(taken) - 1
        cheapest = np.partition(costs, later)
        most = self._available(places) - taken.sum() - cheapest[:later].sum()
        return costs <= max(float(most), float(cheapest[later]))

    def set_cost(self, name: Name, cost: float) -> None:
        self.costs[name], self.reports[name] = cost, 1

    def spend(self, name: Name, estimate: float) -> float:
        cost = self.costs[name]
        self.balance += self.limit - cost
        self.decisions += 1
        self.usual_reward += (abs(estimate) - self.usual_reward) / min(self.decisions, MEMORY)
        pull = min(max(self._shortfall(self._spread()), -1.0), 1.0)
        self.log_price = min(max(self.log_price + SETTLING * pull, LOG_PRICES[0]), LOG_PRICES[1])
        if -self.balance > 0.02 * self.limit * max(self.decisions, 1000) and not self._has_warned:
            self._has_warned = True
            _log.warning(
                "The mean cost is %g, over max_mean_cost=%g: what was allowed, recorded or reported cost too "
                "much. The cheapest action is played until that is made up. This is said only once.",
                self.mean_cost(),
                self.limit,
            )
        return cost

    def mean_cost(self) -> float | None:
        return max(self.limit - self.balance / self.decisions, 0.0) if self.decisions else None

    def restarted(self, limit: float | None) -> Self:
        """With the costs and the price as they stand, and nothing saved or owed."""
        if limit is None:
            raise InputError("a Recommender with costs cannot do without one. Raise it instead.")
        state = [0.0, self.log_price, self.usual_reward, 0]
        return self.from_json(self.to_json() | {"limit": limit, "state": state})

    def refund(self, cost: float) -> None:
        self.balance -= self.limit - cost
        self.decisions = max(self.decisions - 1, 0)

    def await_cost(self, id: str, name: Name | None, charged: float) -> None:
        self.awaited[id] = name, charged
        if len(self.awaited) > MOST_AWAITED:
            self.awaited.popitem(last=False)

    def report(self, id: str, cost: float) -> Name | None:
        """Later reports weigh more, and the first guess least. Returns an action to `recharge`."""
        name, charged = self.awaited.pop(id, (None, -1.0))
        if charged >= 0.0:  # A baseline's cost is not the budget's.
            self.balance += charged - cost
        if name is None or name not in self.costs:
            return None
        reports = self.reports[name] = min(self.reports.get(name, 1) + 1, 2 * MEMORY)
        self.costs[name] += (cost - self.costs[name]) * 2.0 / (reports + 1)
        tolerance = STALE * max(self.costs[name], self.limit) * (reports > FEW_REPORTS)
        return name if charged >= 0.0 and abs(self.costs[name] - charged) > tolerance else None

    def recharge(self, name: Name, waiting: Mapping[int, float]) -> None:
        """Charge an action's unreported decisions what it is now expected to cost.

        Or what they overspent would show only as their reports came. `waiting` has first charges by number.
        """
        cost = self.costs[name]
        timed_out = {id: paid for id, (each, paid) in self.awaited.items() if each == name and paid >= 0.0}
        charges = [self.recharged.get(number, first) for number, first in waiting.items()]
        self.balance += sum(charged - cost for charged in (*charges, *timed_out.values()))
        self.recharged |= dict.fromkeys(waiting, cost)
        self.awaited.update(dict.fromkeys(timed_out, (name, cost)))

    def forget(self, name: Name) -> None:
        if len(self.costs) > 1:
            del self.costs[name]
            self.reports.pop(name, None)

    def _available(self, places: int) -> float:
        return self.balance + (places + OVERDRAFT) * self.limit

    def _spread(self) -> float:
        return max(self.costs.values()) - min(self.costs.values()) or 1.0

    def _shortfall(self, spread: float) -> float:
        return (RESERVE - self.balance / spread) / RESPONSE

    def to_json(self) -> dict[str, Any]:
        return {
            "costs": [[name, cost, self.reports.get(name, 1)] for name, cost in self.costs.items()],
            "limit": self.limit,
            "awaited": [[id, *each] for id, each in self.awaited.items()],
            "recharged": list(self.recharged.items()),
            "state": [self.balance, self.log_price, self.usual_reward, self.decisions],
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        budget = cls({name: cost for name, cost, _ in saved["costs"]}, saved["limit"])
        budget.awaited.update((str(id), (name, float(charged))) for id, name, charged in saved["awaited"])
        budget.recharged = {int(number): float(cost) for number, cost in saved.get("recharged", ())}
        budget.reports = {name: max(int(reports), 1) for name, _, reports in saved["costs"]}
        budget.balance, budget.log_price, budget.usual_reward, decisions = map(float, saved["state"])
        budget.decisions = max(int(decisions), 0)
        return budget
