"""Snapshots that hold up no request: a quick copy of a replica, which another thread then encodes."""

import json
import zlib
from typing import Any

from onebit.agents.hosting import HostedAgent
from onebit.service.replica import Replica
from onebit.service.store import Saved
from onebit.service.tallies import Tallies


class Draft:
    """A snapshot is the agent's model file, and a ledger of what only the service knows."""

    def __init__(self, replica: Replica) -> None:
        agent = replica.agent
        self._seq, self._model = replica.seq, agent.draft()
        ledger = {"time": replica.time, "clock": agent.clock.seconds, "tallies": replica.tallies.to_json()}
        self._ledger = json.dumps(ledger | {"spilled": replica.spilled, "pinned": list(agent.pinned)})

    def finish(self) -> Saved:
        """From any thread, whatever has become of the replica."""
        return Saved(self._seq, self._model(), zlib.compress(self._ledger.encode(), 1))


def resume(name: str, saved: Saved, settings: dict[str, Any]) -> Replica:
    ledger = json.loads(zlib.decompress(saved.ledger))
    # Store format 1 kept the clients' ids and the settings of waiting outside the model file.
    older = ledger["format_1"] | {"waiting": settings} if "format_1" in ledger else {}
    source = f"The snapshot of {name}"
    agent = HostedAgent.from_file(saved.model, source, ledger["clock"], pinned=ledger["pinned"], **older)
    replica = Replica(agent, ledger["time"])
    replica.seq, replica.spilled = saved.seq, ledger["spilled"]
    replica.tallies = Tallies.from_json(ledger["tallies"])
    return replica
