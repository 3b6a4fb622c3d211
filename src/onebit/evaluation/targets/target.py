"""The `target` argument of `evaluate`, in any of its forms, as a `Target`."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from onebit.agents.agent import Agent, load
from onebit.agents.offline.bulk import probabilities_along
from onebit.agents.offline.item_pass import ItemPass, needs_item_pass
from onebit.classifier.agent import Classifier
from onebit.engine.arrays import Doubles
from onebit.engine.policy import Policy
from onebit.engine.registry import catalogue
from onebit.errors import InputError, quote, suggest
from onebit.evaluation.targets import probabilities
from onebit.evaluation.targets.functions import answers_of, places_of
from onebit.evaluation.targets.held_out import unlearned
from onebit.evaluation.targets.new_agents import agent_for
from onebit.logs.log import Log
from onebit.recommender.agent import Recommender
from onebit.text import with_article

_ACTION = "action:"


@dataclass(frozen=True)
class Target:
    title: str
    kind: str
    """What it was taken for, in a few words."""
    log: Log
    """The rows that it is judged on."""
    plays: Iterator[probabilities.TargetProbabilities]
    """Nothing is worked out until these are asked for."""
    knows_actions: bool = True
    """False if all that is known is its probability for the logged action."""
    notes: list[str] = field(default_factory=list)


def as_target(target: object, log: Log) -> Target:
    if isinstance(target, str | Integral) and not isinstance(target, bool):
        return _named(target if isinstance(target, str) else int(target), log)
    if isinstance(target, os.PathLike):
        return _agent(load(target), str(target), log)
    if isinstance(target, Agent):
        return _agent(target, type(target).__name__, log)
    if isinstance(target, Policy):
        return _learning(target, log)
    if isinstance(target, type) and issubclass(target, Policy):
        raise InputError(f"target is the class {target.__name__}. Give an object: {target.__name__}().")
    if callable(target):
        owner = getattr(target, "__self__", None)  # As of agent.predict.
        log, notes = unlearned(owner, log) if isinstance(owner, Agent) else (log, [])
        played = probabilities.from_rows(log, answers_of(target, log, notes))
        return Target(str(getattr(target, "__name__", "function")), "a function", log, played, notes=notes)
    note = (
        "An array says nothing of the actions that were not logged, "
        "so the doubly robust estimator's reward model ignores the action."
    )
    return Target(
        "array", "given probabilities", log, probabilities.given(_chances(target, log)), False, [note]
    )


def _named(name: str | int, log: Log) -> Target:
    places, text = places_of(log), str(name)
    specs = ["uniform", *(each.name for each in catalogue() if each.job in ("classifier", "recommender"))]
    if text.startswith(_ACTION):
        return _fixed(text, places.get(text.removeprefix(_ACTION)), log)
    if text == "uniform" or text.partition(":")[0].strip() in specs[1:]:
        target = (
            Target(text, "any action alike", log, probabilities.uniform(log))
            if text == "uniform"
            else _learning(text, log)
        )
        if text in places:
            target.notes.append(f"{quote(text)} is taken as a policy. The action is {quote(_ACTION + text)}.")
        return target
    if text in places:
        return _fixed(text, places.get(name, places[text]), log)
    if os.path.isfile(os.path.expanduser(text)) or text.endswith(".onebit"):  # noqa: PTH111, PTH113  Path's raise on odd names.
        return _agent(load(text), text, log)
    raise InputError(
        f"The target {quote(name)} is not an action of {log.source}, a policy or a model file. "
        f"{suggest(text.partition(':')[0], [*log.names, *dict.fromkeys(specs)])} "
        f"For an action that the log never has, write {quote(_ACTION + text)}."
    )


def _fixed(title: str, place: int | None, log: Log) -> Target:
    name = title.removeprefix(_ACTION)
    notes = [f"The log has no action {quote(name)}. {suggest(name, log.names)}"] if place is None else []
    return Target(title, "always this action", log, probabilities.fixed(log, place), notes=notes)


def _learning(policy: Policy | str, log: Log) -> Target:
    return Target(str(policy), "learning along the log", log, _plays(agent_for(log, policy), log, learn=True))


def _agent(agent: Agent, title: str, log: Log) -> Target:
    if not isinstance(agent, Classifier | Recommender):
        raise InputError(f"The target is {with_article(agent.kind)}. Give a Classifier or a Recommender.")
    log, notes = unlearned(agent, log)
    return Target(title, "an agent as it stands", log, _plays(agent, log, learn=False), notes=notes)


def _plays(
    agent: Classifier | Recommender, log: Log, *, learn: bool
) -> Iterator[probabilities.TargetProbabilities]:
    if needs_item_pass(agent, log):
        return probabilities.from_rows(log, ItemPass(agent, log, learn=learn).run())
    return probabilities.from_matrices(log, probabilities_along(agent, log, learn=learn))


def _chances(target: Any, log: Log) -> Doubles:
    try:
        array = np.asarray(target)
    except (TypeError, ValueError):
        array = np.empty(())
    if array.ndim != 1 or array.dtype.kind not in "biuf":
        raise InputError(
            'target must be "uniform", an action, a policy, an agent, a model file, a function, '
            f"or a 1-D array of its probability for each logged action, not {quote(target)}."
        )
    rewarded = log.rewarded
    if len(array) not in (len(log), rewarded.sum()):
        some = "" if rewarded.all() else f", {rewarded.sum():,} of them with a reward"
        raise InputError(
            f"target has {len(array):,} probabilities, but {log.source} has {len(log):,} rows{some}."
        )
    chances = array.astype(np.float64)
    if np.ma.isMaskedArray(target):
        chances[np.ma.getmaskarray(target)] = np.nan
    if (wrong := ~((chances >= 0) & (chances <= 1 + 1e-9))).any():
        row = int(wrong.argmax())
        raise InputError(
            f"The target's probability for row {row + 1:,} is {chances[row]:g}, not from 0 to 1."
        )
    every = np.full(len(log), np.nan)
    every[rewarded | (len(chances) == len(log))] = np.minimum(chances, 1.0)
    return every
