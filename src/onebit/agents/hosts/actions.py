"""A hosted agent's actions, with their descriptions, features and costs."""

from contextlib import nullcontext
from typing import Any, cast

from onebit.agents.actions import Name
from onebit.agents.hosts.base import HostedBase
from onebit.agents.hosts.cost import Cost
from onebit.agents.hosts.embedding import embedded_ahead
from onebit.engine.arrays import Singles


class HostedActions(HostedBase):
    @property
    def descriptions(self) -> dict[Name, list[str]]:
        return {name: each["features"] for name, each in self._agent._logged_descriptions().items()}

    def add_action(self, name: Name, description: Any, vectors: Singles | None) -> None:
        """`vectors` are from `embed_description`."""
        agent = self._agent
        with nullcontext() if vectors is None else embedded_ahead(agent._encoder.descriptions, vectors):
            agent._add_logged(name, description)

    def add_item(self, name: Name, features: Any, cost: float | None) -> None:
        self._agent.add_action(name, features, cost=cost)

    def update_item(self, name: Name, features: Any) -> None:
        self._agent.update_action(name, features)

    def item(self, name: Name) -> Singles:
        """An action's features, as the policy sees them."""
        return cast(Singles, self._agent._learner.items[self._agent._actions.slot(name)])

    def lacks_cost(self, name: Name) -> bool:
        costs = getattr(self._agent, "costs", None)
        return costs is not None and name not in costs

    def remove_action(self, name: Name) -> None:
        self._agent.remove_action(name)

    def cost_with(self, name: Name, features: Any) -> Cost:
        """With one more action. Raises InputError if it cannot have those features."""
        return self._agent._cost_with(name, features)  # type: ignore[no-any-return]
