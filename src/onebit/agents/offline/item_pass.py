"""A copy of a Recommender goes along a log one row at a time, with each row's items as they were."""

from collections import deque
from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from onebit.agents.actions import Name
from onebit.agents.offline.items import takes_features
from onebit.agents.offline.twins import twin_of
from onebit.engine.arrays import Doubles, Flags
from onebit.engine.logged import LogBatch
from onebit.engine.rows import PackedRawRow
from onebit.errors import InputError
from onebit.logs.log import Log


def needs_item_pass(agent: Any, log: Log) -> bool:
    """The compiled pass knows only a fixed catalogue, with no prices on it."""
    if agent.kind != "recommender":
        return False
    return bool(log.candidates or log.updates or not agent.actions or agent.max_mean_cost is not None)


class ItemPass:
    """With `learn`, the copy learns each row after it is scored. The agent itself never changes."""

    def __init__(self, agent: Any, log: Log, *, learn: bool) -> None:
        with agent._lock:
            agent._expire_overdue()
            self._twin = twin_of(agent)
        self._log, self._learn, self._features = log, learn, dict(log.items)
        self._twin._encoder.respell(log.spellings)
        # A file cannot always tell 7 from "7", so they match.
        spelled = {str(name): name for name in set(self._twin.actions).difference(log.names)}
        self._names = [spelled.get(str(name), name) for name in log.names]
        self._own = dict(zip(log.names, self._names, strict=True))

    def run(self) -> Iterator[dict[int, float]]:
        """For each row, the chances of its actions, by their places in the log's names."""
        log, updates = self._log, deque(self._log.updates)
        contexts = log.each_context(named=self._twin._encoder.width is None)
        for row, (context, brought) in enumerate(zip(contexts, log.candidates or repeat(None), strict=False)):
            try:
                while updates and updates[0].row <= row:
                    self._update(*updates.popleft()[1:])
                yield self._visit(row, context, brought)
            except InputError as error:
                raise InputError(f"{log.source}, row {row + 1:,}: {error}") from None

    def _update(self, action: Name, features: Any) -> None:
        twin, self._features[action] = self._twin, features
        if (name := self._own.get(action)) in twin._actions.slots and takes_features(twin):
            twin.update_action(name, features)

    def _visit(self, row: int, context: Any, brought: Any) -> dict[int, float]:
        twin, log, names = self._twin, self._log, self._names
        places = log.offers.of(row).tolist() if log.offers else range(len(names))
        if brought or not twin._actions.slots:
            features = (brought or self._features) if takes_features(twin) else {}
            offer = twin._offer(None, {names[place]: features.get(log.names[place]) for place in places})
        else:
            places = [place for place in places if names[place] in twin._actions.slots]
            if not places:
                return {}
            offer = [names[place] for place in places] if log.offers else None
        parsed, chosen = twin._parse(context), int(log.actions[row])
        taught = self._learn and not np.isnan(log.rewards[row]) and chosen in places
        with twin._on_offer(offer, decides=True) as mask:
            slots = {twin._actions.names[slot]: slot for slot in np.flatnonzero(mask).tolist()}
            raw = twin._encoder.row(parsed, twin._widen if self._learn else None)
            chances = self._chances(raw, mask, [slots[names[place]] for place in places])
        if taught:
            (decision,) = twin._ranking(
                parsed, offer, [None], [(names[chosen], float(log.probabilities[row]))]
            )
            twin.learn(decision, float(log.rewards[row]))
        return dict(zip(places, chances.tolist(), strict=True))

    def _chances(self, raw: PackedRawRow, mask: Flags, slots: list[int]) -> Doubles:
        twin, (indices, values, absent) = self._twin, raw
        if twin._budget:
            twin._charge(mask)
        offered = np.flatnonzero(mask).astype(np.int32)
        batch = LogBatch(
            np.array([0, len(indices)]),
            indices,
            values,
            np.array([absent]),
            taught=np.full(1, -1, np.int32),
            rewards=np.zeros(1),
            probabilities=np.ones(1),
            offer_of_rows=np.zeros(1, np.int32),
            offer_starts=np.array([0, len(offered)]),
            offer_actions=offered,
            live=twin._actions.live,
            allowed=mask.copy(),
            reported=np.array(slots, np.int32),
            chances=np.zeros((1, len(slots))),
        )
        twin._learner.follow(batch, 0, 1)
        return batch.chances.ravel()
