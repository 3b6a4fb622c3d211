"""Learning from decisions that were made before, by whatever policy."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from onebit.agents.agent import Agent
from onebit.agents.contextual import ContextualAgent
from onebit.agents.offline.log_pass import LogPass, lacks_actions
from onebit.agents.offline.replay import Replay
from onebit.agents.waiting.silence import Silence
from onebit.encoding.contexts import parse
from onebit.engine.arrays import Longs
from onebit.errors import InputError, quote
from onebit.logs.fingerprints import of_history, of_log
from onebit.logs.history import History
from onebit.logs.log import Log
from onebit.logs.marks import Marks
from onebit.logs.reading import log_options, read_log
from onebit.logs.writer import FileWriter, Record, described
from onebit.text import with_article

_MODEL_PARTS = "_actions", "_learner", "_encoder", "_items", "_late", "_features_change"
"""The attributes of an agent that learning may change."""

_log = logging.getLogger(__name__)


def learn_log(
    agent: Agent, source: object, action: object, reward: object, probability: object, default_reward: object
) -> int:
    """Learn every row whose action the agent has, or else nothing, and say how many rows that was."""
    default = agent._checked_default(default_reward, None)
    of_table = agent._table_reader()
    options = log_options(action, reward, probability, None if of_table else default)
    found = read_log(source, options, of_table)
    if isinstance(found, Log) and of_table:
        raise InputError(
            f"{found.source} has one reward a decision, from which {with_article(agent.kind)} cannot learn."
        )
    with agent._lock:
        # An agent that starts again from its own log has those rows in it already.
        writer = None if _is_own_file(agent, source) else agent._log
        if isinstance(found, History):
            replay = Replay(agent, found, default, logged=writer is not None)
            learned, notes, skipped = replay.run(), replay.notes, replay.skipped
            marks = _marks_after(agent, found)
            if writer:
                writer.write(replay.records)
            vars(agent).update(
                {name: part for name, part in vars(replay.twin).items() if name in _MODEL_PARTS}
            )
            for name, part in vars(agent).items():
                if isinstance(part, Silence):
                    part.take_over(getattr(replay.twin, name))
        else:
            assert isinstance(agent, ContextualAgent)
            whole, found = found, found.to_learn()
            along, marks = _passed_over(agent, found), _marks_after(agent, whole)
            if writer:
                writer.write(list(_records(agent, found, along)))
            agent._adopt(along.learner, along.encoder)
            rows = np.flatnonzero(along.taught < 0)
            learned, notes = len(found) - len(rows), list(found.notes)
            skipped = [(found.names[found.actions[row]], f"row {row + 1:,}") for row in rows.tolist()]
        agent._marks = marks
    _report(found.source, notes, skipped, learned)
    return learned


def _marks_after(agent: Agent, found: Log | History) -> Longs:
    """Rows with no reward are marked too, so that what `evaluate` leaves out does not depend on rewards."""
    if agent.kind not in ("classifier", "recommender"):
        return agent._marks
    marks = Marks.unpacked(agent._marks)
    for rows in [of_log(found)] if isinstance(found, Log) else of_history(found):
        marks = marks.including(rows)
    return marks.packed()


def _is_own_file(agent: Agent, source: object) -> bool:
    if isinstance(agent._log, FileWriter) and isinstance(source, str | os.PathLike):
        with suppress(OSError):
            return agent._log.path.samefile(os.path.expanduser(source))  # noqa: PTH111  Path's raises on "~a".
    return False


def _passed_over(agent: ContextualAgent[Any, Any], log: Log) -> LogPass:
    along = LogPass(agent, log, learn=True)
    if len(log) and (along.taught < 0).all():
        raise lacks_actions(log, agent._actions)
    for _ in along.run(report=False):
        pass
    return along


def _records(agent: Agent, log: Log, along: LogPass) -> Iterator[Record]:
    """The learned rows, for the agent's own log."""
    names, first = agent._actions.names, agent._learner.rounds + 1
    offers = [None] if log.offers is None else np.split(log.offers.actions, log.offers.starts[1:-1])
    allowed = [
        each if each is None else [names[slot] for slot in along.slots[each] if slot >= 0] for each in offers
    ]
    for row, context in enumerate(log.each_context(named=along.encoder.width is None)):
        if along.taught[row] >= 0:
            probability = float(log.probabilities[row])
            yield {
                "id": f"{agent._prefix}{first + row}i",
                **described(parse(context)),
                "allowed": allowed[log.offers.of_rows[row] if log.offers else 0],
                "action": names[along.taught[row]],
                "probability": None if np.isnan(probability) else probability,
                "reward": float(log.rewards[row]),
                "imported": True,
            }
    fields = {name: field.spelling for name in log.spellings if (field := along.encoder.fields.get(name))}
    if fields:
        yield {"event": "spellings", "fields": fields}


def _report(source: str, notes: Sequence[str], skipped: Sequence[tuple[object, str]], learned: int) -> None:
    for note in notes:
        # Lost rows call for a look. The other notes only say how the log was read.
        _log.log(logging.WARNING if note.startswith("Left out") else logging.INFO, "%s: %s", source, note)
    if skipped:
        _log.warning(
            "%s: skipped %s of %s rows, whose actions the agent does not have, such as %s in %s.",
            *(
                source,
                f"{len(skipped):,}",
                f"{learned + len(skipped):,}",
                quote(skipped[0][0]),
                skipped[0][1],
            ),
        )
