"""The agent for when each action has its own chance of a yes."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, cast

import numpy as np

from onebit.agents.actions import Name, listed
from onebit.agents.agent import LogPath
from onebit.agents.decisions import Decision
from onebit.agents.hosts.cost import Cost
from onebit.agents.rankings import Given, RankingAgent
from onebit.agents.saving.model_file import Snapshot
from onebit.encoding.contexts import Parsed, parse
from onebit.encoding.encoder import Encoder
from onebit.engine.arrays import Flags
from onebit.engine.policy import Policy
from onebit.engine.rows import PackedRawRow
from onebit.errors import InputError, quote
from onebit.logs.writer import Record, described
from onebit.recommender.early_yeses import EarlyYeses
from onebit.recommender.items import Items, parse_features
from onebit.recommender.learner import Pick, RecommenderLearner
from onebit.recommender.policy import Conditions, RecommenderPolicy


class Recommender(RankingAgent[RecommenderLearner, Pick]):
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
    _Learner = RecommenderLearner
    _Choice = Pick

    def __init__(
        self,
        actions: Iterable[Name] | Mapping[Any, Any],
        *,
        policy: Policy | str = "auto",
        seed: int | None = None,
        max_pending: int = 100_000,
        scale: bool = True,
        half_life: float | None = None,
        wait_seconds: float | None = None,
        default_reward: bool | float | None = None,
        log: LogPath | None = None,
    ) -> None:
        names, features = [], []
        if _is_series_of_features(actions):
            actions = _as_mapping(actions)
        if isinstance(actions, Mapping):
            names = listed(actions, "actions")
            features = [parse_features(name, actions[name]) for name in names]
        elif hasattr(actions, "columns"):
            raise InputError("actions is a data frame. Give a mapping from each name to its features.")
        self._items, rows = Items.of(names, features, isinstance(scale, bool | np.bool_) and bool(scale))
        self._half_life, self._early = half_life, EarlyYeses()
        super().__init__(names or actions, policy, seed, max_pending, scale, wait_seconds, default_reward)
        self._learner.set_items(rows)
        if log is not None:
            self._start_log(log, dict(zip(names, map(_logged, features), strict=True)))

    def _learner_options(self) -> dict[str, Any]:
        return {"item_features": self._items.width, "half_life": self._half_life}

    @property
    def half_life(self) -> float | None:
        return self._learner.half_life

    def choose(
        self, context: Any = None, *, allowed: Iterable[Name] | None = None, id: str | None = None
    ) -> Decision[Name, float]:
        """Pick an action, from among `allowed` if given, exploring as the policy sees fit."""
        parsed, names = parse(context), None if allowed is None else listed(allowed, "allowed")
        with self._lock:
            self._before_deciding(id)
            mask = self._actions.mask(names)
            pick = self._learner.choose(self._encoder.row(parsed, self._widen), mask)
            return self._issue(id, parsed, names, pick, self._actions.names[pick.action], pick.probability)

    def learn(self, decision_or_id: Decision[Name, Any] | str, feedback: bool | float) -> None:
        """Give a decision its reward, from 0 to 1: once, at any later time, in any order."""
        self._take_feedback(decision_or_id, feedback)

    def predict(self, context: Any = None, *, allowed: Iterable[Name] | None = None) -> Name:
        """The action that now looks best. It changes nothing and draws nothing."""
        return cast(Name, self._ask(context, allowed, Recommender._prediction))

    def add_action(self, name: Name, features: Any = None) -> None:
        """Offer one more action from now on. It has no record of its own yet, and gets tried."""
        parsed = parse_features(name, features)
        with self._lock:
            checked, slot = self._actions.check_new(name), self._actions.free_slot()
            actions = max(slot + 1, self._learner.actions)
            width = self._items.width_with(name, parsed, actions)
            if width > self._items.width:
                self._learner.widen_items(actions, width)
            self._add(checked, slot, _logged(parsed) if self._log else {})
            self._learner.set_items(*self._items.add(slot, parsed, self._actions.live))

    def _next_choice(self, row: PackedRawRow, left: Flags, earlier: list[Pick], given: Given | None) -> Pick:
        pick = self._learner.choose(row, left, len(earlier[-1].indices) if earlier else 0)
        if given:
            (slot, chance), own = given, pick.probability
            if pick.action != slot:
                self._learner.overrule(pick, slot)
            pick.probability = self._recorded_probability(chance, own, pick.offered)
        return pick

    def _checked_reward(self, feedback: Any) -> float:
        number = type(feedback) is bool or type(feedback) is float or isinstance(feedback, Real | np.bool_)
        if not (number and 0 <= feedback <= 1):
            raise InputError(
                f"A Recommender's feedback is True, False or a reward from 0 to 1, not {quote(feedback)}."
            )
        return float(feedback)

    def _update(self, choice: Pick, reward: float) -> None:
        if self._learner.policy.is_order_sensitive and len(choice.indices) > 1:
            waiting = self._pending.choices
            oldest = next(iter(waiting.values())).number if waiting else math.inf
            for due in self._early.in_order(choice, reward, oldest, self._pending.limit):
                self._learn_pick(*due)
        else:
            self._learn_pick(choice, reward)

    def _learn_pick(self, pick: Pick, reward: float) -> None:
        if self._actions.still_holds(pick.action, pick.number):
            self._learner.learn(pick, reward, self._actions.live)
            self._items.settle()
            if self._encoder.unlearned:
                self._learned(pick)

    def _adopt(self, learner: RecommenderLearner, encoder: Encoder) -> None:
        super()._adopt(learner, encoder)
        self._items.settle()

    def _add_logged(self, name: Name, features: Any) -> None:
        self.add_action(name, features if self._items.width else None)

    @classmethod
    def _least_cost(cls, policy: Policy, arguments: Mapping[str, Any]) -> Cost:
        actions = arguments["actions"]
        features = actions.values() if isinstance(actions, Mapping) else ()
        width = max((len(each) for each in features if isinstance(each, list)), default=0)
        placed = cast(RecommenderPolicy, policy).under(Conditions(item_features=width))
        return Cost(RecommenderLearner.bytes_needed(placed, len(actions), 0), 0.0)

    def _cost_with(self, name: Name, features: Any) -> Cost:
        width = self._items.width_with(name, parse_features(name, features), self._learner.actions + 1)
        policy = self._learner.policy
        return self._cost(
            more_actions=1, policy=policy.under(policy.conditions._replace(item_features=width))
        )

    def _warm_up(self, decision: Decision[Any, Any]) -> None:
        self.learn(decision, 0.0)
        self.predict()

    def _log_settings(self) -> Record:
        return super()._log_settings() | {"half_life": self.half_life}

    def _snapshot(self) -> Snapshot:
        description, arrays = super()._snapshot()
        items, early = self._items.snapshot(), self._early.snapshot()
        own = {"half_life": self.half_life, "items": items.description, "early": early.description}
        return Snapshot(description | own, arrays | items.arrays | early.arrays)

    def _restore(self, snapshot: Snapshot) -> None:
        saved, arrays = snapshot
        self._items = Items.from_snapshot(
            Snapshot(saved["items"], arrays), len(saved["actions"]["added_after"])
        )
        self._half_life = saved["half_life"]
        super()._restore(snapshot)
        self._early = EarlyYeses.from_snapshot(Snapshot(saved["early"], arrays), self._learner.size)


def _logged(features: Parsed) -> Record:
    return {} if features == {} else described(features, "features")


def _is_series_of_features(actions: Any) -> bool:
    """A pandas Series of strings or integers lists names, whatever its index."""
    return (
        hasattr(actions, "iloc")
        and actions.ndim == 1
        and any(isinstance(value, Iterable) and not isinstance(value, str | bytes) for value in actions)
    )


def _as_mapping(series: Any) -> dict[Any, Any]:
    if not series.index.is_unique:
        repeated = series.index[series.index.duplicated()].tolist()[0]
        raise InputError(f"The index of actions gives their names, and has {quote(repeated)} twice.")
    return {
        name: None if missing else features
        for (name, features), missing in zip(series.items(), series.isna(), strict=True)
    }
