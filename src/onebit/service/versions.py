"""Putting another model live, while the log, the ids and the waiting decisions carry on."""

from onebit.agents.hosts.hosted import HostedAgent
from onebit.errors import InputError, quote
from onebit.service import events
from onebit.service.catalogue import ChangesSince
from onebit.service.endings import Endings
from onebit.service.errors import Conflict, NotFound
from onebit.service.replica import Version

MOST_VERSIONS = 10


class Versions(Endings):
    """Each of these needs a transaction to itself."""

    def check_version(self, number: int) -> bool:
        """Whether it is the live one."""
        if number not in (kept := [each.version for each in self.replica.versions]):
            raise NotFound(f"version: there is no version {number}. Those kept are {kept[0]} to {kept[-1]}.")
        return number == kept[-1]

    def swap(self, successor: HostedAgent, restoring: ChangesSince | None) -> int:
        """The waiting decisions go on in the store, and teach the successor when they end."""
        replica, old = self.replica, self.agent
        check_same_job(old.job(), successor.job())
        restored_from = restoring.version if restoring else None
        if restoring:
            self._journal.read_changes(restoring)
            restoring.apply(successor, old.actions)
        try:
            successor.take_over(old)
        except InputError as error:
            raise Conflict(f"body: the model cannot keep this agent's settings. {error}") from None
        self._journal.keep_model(replica.version, old.draft(with_pending=False)(), MOST_VERSIONS - 1)
        replica.first_start = replica.first_start or old.log_start()
        replica.versions.append(Version(replica.version + 1, self._now, successor.policy, restored_from))
        for dropped in replica.versions[:-MOST_VERSIONS]:
            replica.lift.by_version.pop(dropped.version, None)
        del replica.versions[:-MOST_VERSIONS]
        described = list(successor.descriptions.items())
        body = {"about": successor.log_start(), "actions": list(successor.actions), "described": described}
        self._add(events.SWAP, None, body | {"version": replica.version})
        for id in old.pending:
            if id in old.pinned:
                self._store_bare(id)
        replica.spilled, replica.agent = replica.pending, successor
        self._journal.snapshot = replica.snapshot()()
        return replica.version


def check_same_job(live: events.Body, offered: events.Body) -> None:
    """Or the decisions that wait, and the requests on their way, would mean nothing to it."""
    for name, has in live.items():
        if offered[name] != has:
            raise Conflict(
                f"body: the model's {name} is {quote(offered[name])}, and this agent's is {quote(has)}. "
                "Create another agent for it."
            )
