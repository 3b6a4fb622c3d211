"""Stored changes of an agent's actions, applied to its live model or to one that is being restored."""

import json
from collections.abc import Collection
from contextlib import suppress

from sqlalchemy import Connection

from onebit.agents.actions import Name
from onebit.agents.hosts.hosted import HostedAgent
from onebit.errors import InputError, quote
from onebit.service.embedders import embedded_item, unpacked
from onebit.service.errors import Conflict
from onebit.service.events import ADD, REMOVE, SWAP, UPDATE, Body
from onebit.service.store import queries
from onebit.service.store.queries import AgentRow


def change_action(agent: HostedAgent, kind: str, body: Body) -> None:
    """Apply an event among CHANGES."""
    action, features, embedding = body["action"], body.get("features"), body.get("embedding")
    if kind == REMOVE:
        agent.remove_action(action)
    elif kind == UPDATE:
        agent.update_item(action, embedded_item(features, embedding))
    elif agent.has_features:
        agent.add_item(action, embedded_item(features, embedding), body.get("cost"))
    else:
        agent.add_action(action, features, None if embedding is None else unpacked(embedding))


class ChangesSince:
    """Each action that has been added, updated or removed since a version was replaced."""

    def __init__(self, version: int) -> None:
        self.version, self._seq = version, 0
        self._is_replaced = False
        self._latest: dict[Name, Body] = {}

    def read(self, connection: Connection, row: AgentRow) -> None:
        """Go on to the agent's last event. The first reading is slow, so do it outside the agent's turn."""
        while page := queries.changes_after(connection, row.id, self._seq, row.head):
            for event in page:
                body, self._seq = json.loads(event.body), event.seq
                if event.kind == SWAP:
                    self._is_replaced |= body["version"] > self.version
                elif self._is_replaced:
                    cost = self._latest.get(body["action"], {}).get("cost")
                    self._latest[body["action"]] = {"cost": cost} | body
        self._seq = row.head

    def apply(self, restored: HostedAgent, live: Collection[Name]) -> None:
        """Make it agree on those with the `live` actions, which the callers have come to rely on."""
        for action, body in self._latest.items():
            if action not in live:
                continue
            # What this model cannot take, such as features of another shape, must not stop a rollback.
            if action not in restored.actions:
                for given in body, {"action": action, "cost": body["cost"]}:
                    with suppress(InputError):
                        change_action(restored, ADD, given)
                        break
            elif "features" in body and restored.has_features:
                with suppress(InputError):
                    change_action(restored, UPDATE, body)
        for action in self._latest:
            if action in restored.actions and action not in live:
                try:
                    restored.remove_action(action)
                except InputError as error:
                    raise Conflict(
                        f"version: {quote(action)} has been removed since, and that version needs it. {error}"
                    ) from None
