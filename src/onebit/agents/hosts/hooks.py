"""What each job tells a host of its cost and its kind of reward. `HostedAgent` is the only caller."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from onebit.agents.actions import Actions, Name
from onebit.agents.decisions import Decision
from onebit.agents.hosts.cost import Cost, Veto
from onebit.engine.policy import Policy
from onebit.errors import InputError


class HostHooks(ABC):
    """Rewards here have been checked."""

    _actions: Actions
    _veto: Veto | None = None
    """A host's, for the length of one call."""
    _own_chances: list[float] | None = None
    """For the length of one `record`, a host's list of the chance that `choose` had of giving each action."""
    _spends = True
    """False while a host records a baseline's decision, or one that has been charged already."""
    _takes_answers: ClassVar[bool] = False
    """Whether a reward may be an `Answer`. That, or a yes, then settles the rest of its ranking."""

    @classmethod
    def _least_cost(cls, policy: Policy, arguments: Mapping[str, Any]) -> Cost:
        """For arguments with which the making itself would take much time or memory."""
        return Cost(0, 0.0)

    @abstractmethod
    def _cost(self, *, more_actions: int = 0, picks: int = 1) -> Cost: ...

    def _cost_with(self, name: Name, features: Any) -> Cost:
        if features is not None:
            raise InputError("only a recommender's actions have features.")
        return self._cost(more_actions=1)

    def _stored_cost(self) -> Cost | None:
        """For a model that grows as it learns, and so cannot be stopped at the moment when it does."""
        return None

    def _cap_names(self, fits: Callable[[Cost], bool]) -> None:  # noqa: B027
        """For a job whose contexts bring new words."""

    @abstractmethod
    def _check_context(self, context: Any) -> None: ...

    @abstractmethod
    def _warm_up(self, decision: Decision[Any, Any]) -> None:
        """Use each compiled step that `choose` has not."""

    def _checked_cost(self, cost: object) -> float:
        raise InputError("only a recommender with max_mean_cost takes one.")

    def _charged(self, choice: Any) -> float | None:
        return None

    def _refund(self, charged: float) -> None:  # noqa: B027
        """For a decision that is cancelled after it left memory."""

    def _await_only_pending(self) -> None:  # noqa: B027
        """For a job that keeps a list of its own of the decisions that wait."""

    def _mean_cost(self) -> float | None:
        return None

    def _budget_with(self, setting: str, limit: float | None) -> Any:
        """What its `_budget` would be with this `max_error` or `max_mean_cost`. It changes nothing."""
        able = "a classifier" if setting == "max_error" else "a recommender with costs"
        raise InputError(f"only {able} has one.")

    def _same_reward(self, first: Any, second: Any) -> bool:
        return bool(first == second)

    def _score(self, choice: Any, reward: Any) -> float | None:
        return float(reward)

    def _tags(self, choice: Any) -> int | None:
        return None

    def _implied(self, id: str, reward: Any) -> dict[str, bool]:
        """The rewards of the other waiting decisions of its ranking, if this feedback settles them."""
        return {}

    def _check_spilled(self, id: str, action: Any, reward: Any) -> None:  # noqa: B027
        """Refuse feedback on a decision that left memory, before recording it afresh changes the model."""

    def _excludes_earlier_places(self, reward: Any) -> bool:
        """Whether a place of a ranking is learned as a choice among what those before it left."""
        return True

    def _offered_part(self, action: Any, probability: Any, reward: Any) -> tuple[Any, Any, Any] | None:
        """Of a past decision and its reward, what concerns the actions that there still are."""
        return (action, probability, reward) if action in self._actions.slots else None
