"""A `Log` from decisions that are read one at a time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

import numpy as np

from onebit.encoding.contexts import check
from onebit.engine.arrays import Indices
from onebit.errors import InputError, quote
from onebit.limits import MAX_ACTIONS
from onebit.logs import checks
from onebit.logs.history import Added, Answered, Decided, History, Name, Spelled, Updated
from onebit.logs.log import DecisionSources, Log, Offers, Update
from onebit.text import counted, with_article

_EVERY_ACTION = -1


def log_of(history: History, default_reward: float | None, amounts: bool) -> Log:
    """A row for each decision that the agent made itself."""
    if history.job not in (None, "classifier", "recommender"):
        raise InputError(
            f"{history.source} is the log of {with_article(history.job)}, "
            "and this takes a classifier's or a recommender's."
        )
    everything = history.decisions()
    decisions, notes = [each for each in everything if not each.imported], list(history.notes)
    if imported := len(everything) - len(decisions):
        notes.append(f"Left out {counted(imported, 'rows')} that learn_from took from another log.")
    if handed := sum(isinstance(each, Decided) and each.action is None for each in history.events):
        notes.append(f"Left out {counted(handed, 'decisions')} that went to a person.")
    unanswered = sum(each.reward is None for each in decisions)
    notes += checks.default_notes(history.source, unanswered, len(decisions), default_reward)
    if unanswered and default_reward is None and history.settings.get("default_reward") is not None:
        notes.append(
            f"The agent's default reward was not given to {counted(unanswered, 'decisions')} "
            "that had not timed out, since feedback could still come."
        )
    # A classifier's are descriptions.
    first, updates = ({}, []) if history.job == "classifier" else _features_along(history, set(decisions))
    items = {name: features for name, features in first.items() if features is not None}
    sources = DecisionSources(
        np.array([each.agent if isinstance(each.agent, str) else None for each in decisions], object),
        np.array([_number(each.number) for each in decisions], np.int64),
    )
    log = build_log(history.source, decisions, default_reward, amounts=amounts, items=items, notes=notes)
    return replace(log, job=history.job, sources=sources, updates=updates, passing=log.passing - first.keys())


def history_of(log: Log) -> History:
    """Each row as a decision whose reward came at once."""
    history = History(log.source, job=log.job, actions=log.catalogue, notes=list(log.notes))
    rows = zip(log.each_context(), log.candidates or repeat(None), strict=False)
    for row, (context, candidates) in enumerate(rows):
        probability = None if np.isnan(chance := log.probabilities[row]) else float(chance)
        decision = Decided(f"row {row + 1:,}", context, log.names[log.actions[row]], probability)
        decision.reward, decision.candidates = float(log.rewards[row]), candidates
        history.events += decision, Answered(decision)
    if log.spellings:
        history.events.append(Spelled(dict(log.spellings)))
    return history


def _features_along(history: History, rows: set[Decided]) -> tuple[dict[Name, Any], list[Update]]:
    """Each action's first features, and their changes. One that comes back may have others."""
    first, changes, row = dict(history.actions), list[Update](), 0
    for event in history.events:
        if isinstance(event, Decided):
            row += event in rows
        elif isinstance(event, Added | Updated):
            if event.action not in first:
                first[event.action] = event.features
            elif isinstance(event, Updated) or event.features is not None:
                changes.append(Update(row, event.action, event.features))
    changed = dict.fromkeys(each.action for each in changes)
    return first, [*(Update(0, name, first[name]) for name in changed), *changes]


def _number(logged: object) -> int:
    """One that is missing counts as the earliest."""
    return logged if type(logged) is int and 0 < logged < 2**63 else 0


def build_log(
    source: str,
    decisions: Iterable[Decided],
    default_reward: float | None = None,
    *,
    amounts: bool = False,
    names: Iterable[object] = (),
    items: Mapping[Name, Any] | None = None,
    notes: Sequence[str] = (),
) -> Log:
    """Check each decision, and store each name and each allowed set once.

    Actions are numbered as they are first met, after any that are given as `names`.

    >>> build_log("clicks", [Decided("line 1", None, "b", 0.5, allowed=("a", "b"), reward=True)]).names
    ('a', 'b')
    """
    codes: dict[Name, int] = {}
    for name in names:
        _code(codes, name, source)
    listed = set(codes.values())
    rows, missing_probability = [], None
    sets: dict[frozenset[int], int] = {}
    for each in decisions:
        place, reward = f"{source}, {each.place}", default_reward if each.reward is None else each.reward
        probability = checks.check_probability(each.probability, place)
        value = np.nan if reward is None else checks.check_reward(reward, place, amounts)
        try:
            check(each.context)
            candidates = each.candidates and _checked_candidates(each.candidates, each.excluded)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        allowed = [_code(codes, name, place) for name in each.allowed or () if name not in each.excluded]
        action, offer = _code(codes, each.action, place), _EVERY_ACTION
        if each.allowed is not None:
            if action not in allowed:
                raise checks.not_allowed(each.action, place)
            offer = sets.setdefault(frozenset(allowed), len(sets))
        if candidates is None:
            listed.update(allowed or [action])
            if len(listed) > MAX_ACTIONS:
                raise checks.too_many_actions(place)
        if each.probability is None and reward is not None:
            missing_probability = missing_probability or checks.no_probability(place)
        rows.append((action, value, probability, offer, each.context, candidates))
    if not rows:
        raise checks.no_decisions(source, notes)
    actions, rewards, probabilities, offers, contexts, brought = zip(*rows, strict=True)
    return Log(
        source,
        tuple(codes),
        np.array(actions, np.int32),
        np.array(rewards),
        np.array(probabilities),
        _offers(sets, np.array(offers, np.int32), len(codes)) if sets else None,
        list(contexts) if any(context is not None for context in contexts) else None,
        {name: features for name, features in (items or {}).items() if name in codes},
        notes=tuple(notes),
        missing_probability=missing_probability,
        amounts=amounts,
        candidates=brought if any(brought) else None,
        passing=frozenset(name for name, code in codes.items() if code not in listed),
    )


def _checked_candidates(candidates: Mapping[Name, Any], excluded: Sequence[Name]) -> Mapping[Name, Any]:
    for features in candidates.values():
        check(features)
    return (
        {name: each for name, each in candidates.items() if name not in excluded} if excluded else candidates
    )


def _code(codes: dict[Name, int], name: object, place: str) -> int:
    if type(name) is not str and type(name) is not int:
        raise InputError(f"{place}: an action's name is a string or an integer, not {quote(name)}.")
    return codes.setdefault(name, len(codes))


def _offers(sets: dict[frozenset[int], int], of_rows: Indices, width: int) -> Offers:
    """Where only some decisions say what was allowed, the others had every action."""
    if (unstated := of_rows == _EVERY_ACTION).any():
        of_rows[unstated] = sets.setdefault(frozenset(range(width)), len(sets))
    starts = np.cumsum([0, *map(len, sets)], dtype=np.int64)
    return Offers(starts, np.fromiter(chain.from_iterable(map(sorted, sets)), np.int32), of_rows)
