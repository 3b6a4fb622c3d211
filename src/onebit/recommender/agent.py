"""The agent for when each action has its own chance of a yes."""

import heapq
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, cast

import numpy as np

from onebit.agents.actions import Name, check_name
from onebit.agents.agent import LogPath
from onebit.agents.decisions import Decision
from onebit.agents.explanations import Explanation, explain
from onebit.agents.hosts.cost import Cost
from onebit.agents.rankings import Given
from onebit.agents.saving.model_file import Snapshot
from onebit.agents.waiting.pending import Clock
from onebit.encoding.contexts import Parsed
from onebit.encoding.embedder import open_embedder
from onebit.engine.arrays import Doubles, Flags
from onebit.engine.policy import Policy
from onebit.engine.rows import PackedRawRow
from onebit.engine.state import State
from onebit.errors import InputError, quote, whole_number
from onebit.logs.writer import Record, featured
from onebit.recommender.batches import Batch
from onebit.recommender.budget import Budget
from onebit.recommender.candidates import Candidates, ItemTexts, parse_features
from onebit.recommender.catalogue import catalogue_of
from onebit.recommender.feedback import FeedbackAgent
from onebit.recommender.items import Items
from onebit.recommender.late_noes import LateNoes
from onebit.recommender.learner import Pick, RecommenderLearner
from onebit.recommender.policy import Conditions, RecommenderPolicy
from onebit.recommender.rewards import is_amount

Features = Mapping[Any, Any]
"""From each name to its features."""


class Recommender(FeedbackAgent):
    """Learns which action earns most, hearing only the reward of the one it chose.

    >>> shop = Recommender({"boots": ["shoes"], "sandals": ["shoes"], "cap": ["hats"]}, seed=0)
    >>> for _ in range(200):
    ...     decision = shop.choose()
    ...     shop.learn(decision.id, decision.action == "cap")
    >>> shop.add_action("beret", ["hats"])
    >>> shop.predict(allowed=["boots", "beret"])
    'beret'

    Args:
        actions: The names, strings or integers; or a mapping from each name to its features, which are
            a list of tags or anything that a context may be. A pandas Series of features is such a mapping.
            With none, each request brings its `candidates`.
        rewards: "chance" for yes or no, or a number from 0 to 1. "amount" for any finite number.
        costs: What each action costs to play, or a first guess if `learn` reports it.
        max_mean_cost: With `costs`, the most that a decision may cost on average.
        embedder: A sentence-embedding model for contexts' and items' text: a Hugging Face name or a folder.
        policy: An object from `onebit.policies`, or its spec.
        seed: Makes the run repeatable.
        max_pending: How many decisions may wait for feedback. Past that, the oldest is dropped.
        scale: Whether to scale the contexts and the actions' features. If not, the policy gets them as
            they are, with a constant 1 before the context.
        half_life: After this many more feedbacks, a feedback counts half. None never forgets.
        wait_seconds: How long a decision waits for feedback before it times out.
        default_reward: What a decision learns when it times out, or is given to `expire`.
        log: A file to append all that the agent decides and learns to, for `evaluate` and `learn_from`.
    """

    kind = "recommender"
    _length = 1
    """How many places the request at hand has to fill."""

    def __init__(
        self,
        actions: Iterable[Name] | Features = (),
        *,
        policy: Policy | str = "auto",
        seed: int | None = None,
        max_pending: int = 100_000,
        scale: bool = True,
        half_life: float | None = None,
        wait_seconds: float | None = None,
        default_reward: bool | float | None = None,
        log: LogPath | None = None,
        rewards: str = "chance",
        costs: Mapping[Any, float] | None = None,
        max_mean_cost: float | None = None,
        embedder: LogPath | None = None,
    ) -> None:
        (names, features), amounts = catalogue_of(actions), is_amount(rewards)
        self._budget = None if costs is None and max_mean_cost is None else Budget(costs, max_mean_cost)
        self._texts, self._late = ItemTexts(None if embedder is None else open_embedder(embedder)), LateNoes()
        self._batch = Batch()
        is_scaled = isinstance(scale, bool | np.bool_) and bool(scale)
        embedded = self._texts.embedded(names, features) if features else None
        self._items, rows = Items.of(names, embedded, is_scaled)
        self._options = {
            "half_life": half_life,
            "amounts": amounts,
            "has_budget": self._budget is not None,
            "has_catalogue": bool(names),
        }
        opened = self._texts.embedder
        super().__init__(names, policy, seed, max_pending, scale, wait_seconds, default_reward, opened)
        if self._budget:
            self._budget.check_possible(self._actions.slots)
        self._learner.set_items(range(len(rows)), rows)
        if log is not None:
            self._start_log(log, dict(zip(self.actions, map(featured, features or ()), strict=False)))

    def _learner_options(self) -> dict[str, Any]:
        return self._options | {"item_features": self._items.width}

    @property
    def half_life(self) -> float | None:
        return self._learner.half_life

    @property
    def rewards(self) -> str:
        return "amount" if self._options["amounts"] else "chance"

    @property
    def costs(self) -> dict[Name, float] | None:
        """What each action is now expected to cost."""
        with self._lock:
            return dict(self._budget.costs) if self._budget else None

    @property
    def max_mean_cost(self) -> float | None:
        return self._budget.limit if self._budget else None

    @property
    def embedder(self) -> str | None:
        return self._texts.embedder.name if self._texts.embedder else None

    def choose(
        self,
        context: Any = None,
        *,
        allowed: Iterable[Name] | None = None,
        candidates: Features | None = None,
        id: str | None = None,
    ) -> Decision[Name, float]:
        """Pick an action, exploring as the policy sees fit.

        `allowed` narrows the catalogue. `candidates` are this request's items instead, with their features.
        """
        parsed = self._parse(context)
        offer = None if allowed is None and candidates is None else self._offer(allowed, candidates, parsed)
        with self._lock:
            self._before_deciding(id)
            if candidates is None:
                return self._decide(id, parsed, offer, self._actions.mask(offer))
            with self._on_offer(offer, decides=True) as mask:
                return self._decide(id, parsed, offer, mask)

    def rank(
        self,
        context: Any,
        k: int,
        *,
        allowed: Iterable[Name] | None = None,
        candidates: Features | None = None,
        id: str | None = None,
    ) -> list[Decision[Name, float]]:
        """`k` decisions on distinct actions, each of which takes feedback.

        Each is chosen from the actions that those before it left, and has its probability among them.
        With `id="page"`, their ids are "page:1", "page:2" and so on.
        """
        offer = self._offer(allowed, candidates, context := self._parse(context))
        k = whole_number(k, "k")
        if self._budget:
            with self._lock:
                self._budget.check_ranking(k)
        if candidates is not None and k > len(offer.names):
            raise InputError(f"k={k:,} is more than the number of candidates, {len(offer.names):,}.")
        return super().rank(context, k, allowed=offer, id=id)

    def record(
        self,
        context: Any,
        action: Any,
        probability: float | None = None,
        *,
        id: str | None = None,
        allowed: Iterable[Name] | None = None,
        candidates: Features | None = None,
    ) -> Decision[Name, float | None]:
        """A pending decision for a choice that was made elsewhere, with the chance that it had if known."""
        return self._record_ranking(context, [(id, action, probability)], allowed, candidates)[0]

    def learn(
        self, decision_or_id: Decision[Name, Any] | str, feedback: bool | float, *, cost: float | None = None
    ) -> None:
        """Give a decision its reward: once, at any later time, in any order. `cost` is its real cost."""
        self._take_feedback(decision_or_id, feedback, None if cost is None else self._checked_cost(cost))

    def predict(
        self,
        context: Any = None,
        *,
        allowed: Iterable[Name] | None = None,
        candidates: Features | None = None,
    ) -> Name:
        """The action that now looks best, for its cost if there is a budget. It changes and draws nothing."""
        if type(offer := self._offer(allowed, candidates)) is not Candidates:
            return cast(Name, self._ask(context, offer, Recommender._prediction))
        return max(self._ask_in_parts(context, offer, self._best), key=itemgetter(1))[0]

    def estimate(
        self,
        context: Any = None,
        *,
        allowed: Iterable[Name] | None = None,
        candidates: Features | None = None,
    ) -> dict[Name, float]:
        """Each action's chance of a yes, or its expected amount, best first. It changes and draws nothing."""
        if type(offer := self._offer(allowed, candidates)) is not Candidates:
            return super().estimate(context, allowed=offer)
        self._need_estimates("estimate")
        parts = self._ask_in_parts(
            context, offer, lambda parsed, mask: self._ranked_estimates(self._encoder.row(parsed), mask)
        )
        return _best_first(parts)

    def explain(
        self, context: Any = None, *, top: int = 5, candidates: Features | None = None
    ) -> Explanation:
        """Each action's score, and the `top` fields or words that pushed it most. It changes nothing.

        A part's push is what the score loses when that part is missing.
        """
        if candidates is None:
            return super().explain(context, top=top)
        question = partial(self._explained, whole_number(top, "top", 0))
        parts = self._ask_in_parts(context, self._offer(None, candidates), question)
        reasons: list[Any] = [part.reasons for part in parts]
        return Explanation(_best_first([part.scores for part in parts]), ChainMap(*reasons))

    def add_action(self, name: Name, features: Any = None, *, cost: float | None = None) -> None:
        """Offer one more action from now on. It has no record of its own yet, and gets tried."""
        parsed = parse_features(name, features)
        embedded, cost = (
            self._texts.embedded([name], [parsed]),
            None if cost is None else self._checked_cost(cost),
        )
        with self._lock:
            if self._budget and cost is None and self._actions.check_new(name) not in self._budget.costs:
                raise InputError(f"With max_mean_cost, {quote(name)} needs a cost: add_action(..., cost=).")
            if self._budget and cost is not None and cost > self._budget.limit and not self._actions.slots:
                raise InputError(f"The first action must cost at most max_mean_cost, not {cost:g}.")
            self._catch_up()
            self._release_slots()
            logged = featured(parsed) | ({} if cost is None else {"cost": cost}) if self._log else {}
            self._add_item(name, embedded, logged)
            if self._budget and cost is not None:
                self._budget.set_cost(check_name(name), cost)

    # Questions about candidates.

    def _best(self, context: Parsed, allowed: Flags) -> tuple[Name, float]:
        return self._prediction(self._encoder.row(context), allowed), float(self._learner.scores.max())

    def _explained(self, top: int, context: Parsed, allowed: Flags) -> Explanation:
        return explain(self._encoder, self._learner, context, self._actions.narrowed(allowed), top)

    # Decisions.

    def _record_ranking(
        self, context: Any, made: Sequence[Any], allowed: Iterable[Name] | None, candidates: Any = None
    ) -> list[Decision[Name, Any]]:
        offer = self._offer(allowed, candidates, context := self._parse(context))
        for _, action, _ in () if candidates is None else made:
            offer.place_of(action)
        return super()._record_ranking(context, made, offer)

    def _decide(self, id: str | None, context: Parsed, offer: Any, mask: Flags) -> Decision[Name, float]:
        pick = self._next_choice(self._encoder.row(context, self._widen), mask, [], None)
        name, estimate = self._actions.names[pick.action], self._finish(pick, type(offer) is Candidates)
        logged = self._logged_offer(offer) if self._log else None
        return self._issue(id, context, logged, pick, name, pick.probability, estimate)

    def _places(
        self, context: Parsed, left: Flags, ids: Sequence[str | None], given: Sequence[Given]
    ) -> tuple[list[Any], list[Decision[Name, Any]]]:
        self._length = len(ids)
        try:
            return super()._places(context, left, ids, given)
        finally:
            self._length = 1

    def _next_choice(self, row: PackedRawRow, left: Flags, earlier: list[Pick], given: Given | None) -> Pick:
        learner = self._learner
        if self._budget:
            slots, costs = self._charge(left)
            taken = self._budget.of(self._actions.names[pick.action] for pick in earlier)
            if not given and not (affordable := self._budget.affordable(costs, taken, self._length)).all():
                left = left.copy()
                left[slots] = affordable
        if learner.anticipates_noes:
            learner.model.least_floor[0] = self._late.floor(learner.rounds)
        pick = learner.choose(row, left, len(earlier[-1].indices) if earlier else 0)
        if given:
            (slot, chance), own = given, pick.probability
            if self._own_chances is not None:
                self._own_chances.append(learner.chance_of(slot, pick, left))
            if pick.action != slot:
                learner.overrule(pick, slot)
            pick.probability = self._recorded_probability(chance, own, pick.offered)
        if learner.estimates is not None:
            pick.estimate = float(learner.estimates[pick.action])
        return pick

    def _ranked(self, choices: list[Pick], decisions: list[Decision[Any, Any]], offer: Any) -> None:
        for pick, decision in zip(choices, decisions, strict=True):
            decision.estimate = self._finish(pick, type(offer) is Candidates)

    def _finish(self, pick: Pick, is_candidate: bool) -> float | None:
        """Returns its estimate."""
        if is_candidate or self._features_change:
            pick.keep_item(self._learner.items)
        return pick.estimate

    def _charge(self, allowed: Flags) -> tuple[Any, Doubles]:
        """Tell the model what the allowed actions' costs are now worth. Returns their slots and costs."""
        assert self._budget
        slots = np.flatnonzero(allowed)
        costs = self._budget.of(map(self._actions.names.__getitem__, slots.tolist()))
        self._learner.model.charges[slots] = self._budget.charges(costs)
        return slots, costs

    def _before_predicting(self, allowed: Flags) -> None:
        if self._budget:
            self._charge(allowed)

    def _reader(self, contexts: Any) -> Any:
        if self._budget:  # Estimates and explanations are of rewards alone.
            self._learner.model.charges[:] = 0.0
        return super()._reader(contexts)

    def _check_candidates(self, names: list[Name]) -> None:
        if self._budget:
            self._budget.of(names)

    def _before_removal(self, name: Name) -> None:
        if budget := self._budget:
            others = self._actions.slots.keys() - {name}
            if others and budget.costs[name] < budget.of(others).min():
                budget.check_possible(others)
            budget.forget(name)

    # Logs, hosts and files.

    def _add_logged(self, name: Name, features: Any) -> None:
        has_features = self._items.width or not self._options["has_catalogue"]
        self.add_action(name, features if has_features else None)

    @classmethod
    def _least_cost(cls, policy: Policy, arguments: Mapping[str, Any]) -> Cost:
        actions = arguments.get("actions") or ()
        features = actions.values() if isinstance(actions, Mapping) else ()
        width = max((len(each) for each in features if isinstance(each, list)), default=0)
        conditions = Conditions(item_features=width, amounts=arguments.get("rewards") == "amount")
        placed = cast(RecommenderPolicy, policy).under(conditions)
        return Cost(RecommenderLearner.bytes_needed(placed, len(actions), 0), 0.0)

    def _warm_up(self, decision: Decision[Any, Any]) -> None:
        pick = self._pending.find(decision.id)
        self.learn(decision, 0.0)
        if self._learner.anticipates_noes:
            self._learn_pick(pick, None)
        self.predict(candidates={decision.action: None})

    def _log_settings(self) -> Record:
        settings = super()._log_settings() | {"half_life": self.half_life}
        if self._budget:
            settings |= {"costs": list(self._budget.costs.items()), "max_mean_cost": self._budget.limit}
        settings |= {"rewards": "amount"} if self._options["amounts"] else {}
        return settings | ({"embedder": self.embedder} if self.embedder else {})

    def _snapshot(self) -> Snapshot:
        (description, arrays), items = super()._snapshot(), self._items.snapshot()
        own: Record = {"half_life": self.half_life, "rewards": self.rewards, "items": items.description}
        own |= {"has_catalogue": self._options["has_catalogue"], "features_change": self._features_change}
        own |= {"late": self._late.to_json(), "budget": self._budget.to_json() if self._budget else None}
        if held := self._late.held.values():
            arrays |= {f"noes.{name}": each for name, each in Pick.to_arrays(held).items()}
        return Snapshot(description | own, arrays | items.arrays)

    def _restore(self, snapshot: Snapshot) -> None:
        saved, arrays = snapshot
        slots = len(saved["actions"]["added_after"])
        self._items = Items.from_snapshot(Snapshot(saved["items"], arrays), slots, bool(saved["scale"]))
        self._budget = saved["budget"] and Budget.from_json(saved["budget"])
        self._options = {
            "half_life": saved["half_life"],
            "amounts": is_amount(saved["rewards"]),
            "has_budget": bool(self._budget),
            "has_catalogue": bool(saved["has_catalogue"]),
        }
        super()._restore(snapshot)
        self._texts, self._late = ItemTexts(self._encoder.embedder), LateNoes()
        self._batch = Batch()
        self._features_change = bool(saved["features_change"])

    def _restore_decisions(self, snapshot: Snapshot, clock: Clock | None) -> None:
        super()._restore_decisions(snapshot, clock)
        saved, arrays = snapshot
        if self._learner.anticipates_noes:
            noes = self._saved_picks(arrays, "noes.")
            self._late.restore(saved["late"], self._pending.choices.values(), noes)
        for pick in self._saved_picks(arrays, "held."):  # An older format had accepted these yeses.
            self._learn_now(pick, 1.0)

    def _saved_picks(self, arrays: State, prefix: str) -> Iterable[Pick]:
        own = {name.removeprefix(prefix): each for name, each in arrays.items() if name.startswith(prefix)}
        return Pick.from_arrays(own, self._learner.size) if own else ()


def _best_first(parts: list[dict[Name, float]]) -> dict[Name, float]:
    """Each part is in that order already."""
    return dict(heapq.merge(*(part.items() for part in parts), key=itemgetter(1), reverse=True))
