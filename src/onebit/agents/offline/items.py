"""What a Recommender needs of a log besides: its items as they were, its late noes and its budget."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from onebit.agents.actions import Name
from onebit.logs.history import Added, Decided, History, Updated


def takes_features(agent: Any) -> bool:
    """One whose actions have had none cannot start to, and goes by the names."""
    return bool(agent._items.width or not (agent._options["has_catalogue"] or agent._learner.updates))


class LoggedItems:
    """The features that a history's actions have, as it goes along."""

    def __init__(self, history: History) -> None:
        self._are_features = history.job != "classifier"  # Its are descriptions.
        self._features = dict(history.actions)
        self._changing = {each.action for each in history.events if isinstance(each, Updated)}

    def note(self, change: Added | Updated) -> None:
        self._features[change.action] = change.features

    def candidates(
        self, twin: Any, request: Sequence[Decided], *, follows: bool
    ) -> Mapping[Name, Any] | None:
        """None where the agent's own catalogue has the features that the request had."""
        chosen = [each.action for each in request if isinstance(each.action, Name)]
        if request[0].candidates:
            features = request[0].candidates
        elif not twin._actions.slots or (not follows and self._changing.intersection(chosen)):
            features = {name: self._features.get(name) for name in chosen}
        else:
            return None
        return features if self._are_features and takes_features(twin) else dict.fromkeys(features)


def let_go(twin: Any, ids: Iterable[str]) -> int:
    """End decisions that got no feedback. Those that count as noes stay so. Returns how many do."""
    noes = len(twin._late.counted)
    for id in ids:
        twin._late.close(twin._pending.find(id))
    return noes


def take_over(agent: Any, twin: Any, own_log: History | None) -> None:
    """Only a new agent takes the timing and the spending of an agent's own log. Call it before the model."""
    is_heir = own_log is not None and not agent._learner.rounds
    if is_heir:
        agent._late = twin._late
    else:
        skip_to(agent, twin._learner.rounds)
    if budget := agent._budget:
        if is_heir and own_log and own_log.settings.get("max_mean_cost") == budget.limit:
            agent._budget, twin._budget._has_warned = twin._budget, False
        budget.costs, budget.reports = twin._budget.costs, twin._budget.reports


def skip_to(agent: Any, rounds: int) -> None:
    """Or a log's rows would look like decisions whose feedback never came."""
    if agent._learner.anticipates_noes:
        agent._late.skip_to(rounds)
