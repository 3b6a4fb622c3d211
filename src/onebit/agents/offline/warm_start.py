"""Learning from decisions that were made before, by whatever policy."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from onebit.agents.agent import Agent
from onebit.agents.contextual import ContextualAgent
from onebit.agents.offline.items import skip_to, take_over
from onebit.agents.offline.log_pass import LogPass, lacks_actions
from onebit.agents.offline.replay import Replay
from onebit.agents.waiting.silence import Silence
from onebit.encoding.contexts import parse
from onebit.engine.arrays import Longs
from onebit.errors import InputError, quote
from onebit.logs.building import history_of
from onebit.logs.fingerprints import of_history, of_log
from onebit.logs.hashing import of_contexts
from onebit.logs.history import History, Taught
from onebit.logs.log import Log
from onebit.logs.marks import Marks
from onebit.logs.ordering import unsorted
from onebit.logs.reading import log_options, read_log
from onebit.logs.writer import FileWriter, Record, Writer, described
from onebit.text import with_article

_MODEL_PARTS = "_actions", "_learner", "_encoder", "_items", "_features_change", "_arrivals"
"""The attributes of an agent that learning may change."""

_log = logging.getLogger(__name__)


class _Outcome(NamedTuple):
    learned: int
    notes: Sequence[str]
    skipped: Sequence[tuple[object, str]]


def learn_log(
    agent: Agent, source: object, action: object, reward: object, probability: object, default_reward: object
) -> int:
    """Learn every row whose action the agent has, or else nothing, and say how many rows that was."""
    default = agent._checked_default(default_reward, None)
    of_table = agent._table_reader()
    rewards = getattr(agent, "rewards", None)
    options = log_options(action, reward, probability, None if of_table else default, rewards)
    found = read_log(source, options, of_table)
    if isinstance(found, Log) and of_table:
        raise InputError(
            f"{found.source} has one reward a decision, from which {with_article(agent.kind)} cannot learn."
        )
    with agent._lock:
        agent._catch_up()
        # An agent that starts again from its own log has those rows in it already.
        writer = None if _is_own_file(agent, source) else agent._log
        marks, rows = (
            _marks_after(agent, found),
            found if isinstance(found, History) else _to_learn(agent, found),
        )
        if isinstance(rows, History):
            outcome = _replay(agent, rows, default, writer, is_own_log=rows is found)
        else:
            assert isinstance(agent, ContextualAgent)
            outcome = _pass_over(agent, rows, writer)
        agent._marks = marks
    _report(found.source, *outcome)
    return outcome.learned


def _to_learn(agent: Agent, whole: Log) -> Log | History:
    """The compiled pass knows only a catalogue, so candidates are replayed one event at a time."""
    log = whole.to_learn()
    if agent.kind != "recommender":
        return log
    log = unsorted(log) if agent.policy.name == "auto" else log
    return history_of(log) if log.candidates or not agent._actions.slots else log


def _replay(
    agent: Agent, history: History, default: Any, writer: Writer | None, *, is_own_log: bool
) -> _Outcome:
    replay = Replay(agent, history, default, logged=writer is not None)
    learned = replay.run()
    replay.twin._catch_up()
    if writer:
        writer.write(replay.records)
    if agent.kind == "recommender":
        take_over(agent, replay.twin, history if is_own_log else None)
    vars(agent).update({name: part for name, part in vars(replay.twin).items() if name in _MODEL_PARTS})
    for name, part in vars(agent).items():
        if isinstance(part, Silence):
            part.take_over(getattr(replay.twin, name))
    return _Outcome(learned, replay.notes, replay.skipped)


def _pass_over(agent: ContextualAgent[Any, Any], log: Log, writer: Writer | None) -> _Outcome:
    along = LogPass(agent, log, learn=True)
    if len(log) and (along.taught < 0).all():
        raise lacks_actions(log, agent._actions)
    for _ in along.run(report=False):
        pass
    if writer:
        writer.write(list(_records(agent, log, along)))
    agent._adopt(along.learner, along.encoder)
    if agent.kind == "recommender":
        skip_to(agent, along.learner.rounds)
    rows = np.flatnonzero(along.taught < 0).tolist()
    skipped = [(log.names[log.actions[row]], f"row {row + 1:,}") for row in rows]
    return _Outcome(len(log) - len(rows), log.notes, skipped)


def _marks_after(agent: Agent, found: Log | History) -> Longs:
    """Rows with no reward are marked too, so that what `evaluate` leaves out does not depend on rewards."""
    if agent.kind not in ("classifier", "recommender"):
        return agent._marks
    marks = Marks.unpacked(agent._marks)
    for rows in [of_log(found)] if isinstance(found, Log) else of_history(found):
        marks = marks.including(rows)
    if isinstance(found, History):
        taught = (each.context for each in found.events if isinstance(each, Taught))
        marks = marks.including_taught(of_contexts(taught))
    return marks.packed()


def _is_own_file(agent: Agent, source: object) -> bool:
    if isinstance(agent._log, FileWriter) and isinstance(source, str | os.PathLike):
        with suppress(OSError):
            return agent._log.path.samefile(os.path.expanduser(source))  # noqa: PTH111  Path's raises on "~a".
    return False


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


def _report(source: str, learned: int, notes: Sequence[str], skipped: Sequence[tuple[object, str]]) -> None:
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
