"""A new agent from a file, of labelled data or of logged decisions."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from onebit.agents.agent import Agent
from onebit.agents.offline.bulk import has_prose, require_prose, teach_dataset
from onebit.classifier.agent import Classifier
from onebit.datasets import Dataset, read
from onebit.engine.random import check_seed
from onebit.errors import InputError
from onebit.evaluation.targets.new_agents import agent_for, agent_like
from onebit.logs.history import Added, Decided, History, Taught, Updated
from onebit.logs.reading import log_options, looks_like_log, read_log
from onebit.tagger.agent import Tagger

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    agent: Agent
    source: str
    """"data" or "log"."""
    rows: int


def train(
    path: str,
    policy: str,
    *,
    seed: int,
    label: Sequence[str] | None,
    embedder: str | None = None,
    **options: Any,
) -> Trained:
    """`label` makes it labelled data, and any of `as_log`'s options a log. With neither, the file decides."""
    check_seed(seed)
    is_log = any(option is not None for option in options.values())
    if label and is_log:
        raise InputError(
            "--label is for labelled data; --action, --reward, --rewards, --probability and --default-reward "
            "are for a log. Give options of one kind."
        )
    agent: Agent
    if label or not (is_log or looks_like_log(path)):
        dataset = read(path, label)
        if label or not _has_decisions(dataset):
            _log.info("Took %s for labelled data.", path)
            if embedder is not None:
                require_prose(dataset.contexts, dataset.name)
            build = Tagger if dataset.multilabel else Classifier
            agent = build(dataset.actions, policy=policy, seed=seed, embedder=embedder)
            # Shuffled, since files often come sorted by label.
            teach_dataset(agent, dataset, np.random.default_rng(seed).permutation(len(dataset)))
            return Trained(agent, "data", len(dataset))
    _log.info("Took %s for a log of decisions.", path)
    log = read_log(path, log_options(**options))
    if isinstance(log, History):
        if embedder is not None:
            require_prose(_texts_in(log), log.source)
        if options.get("rewards") == "amount" and log.job == "recommender":
            log.settings["rewards"] = "amount"
        agent = agent_like(log, policy, seed=seed, embedder=embedder)
        return Trained(agent, "log", agent.learn_from(log, default_reward=options.get("default_reward")))
    items = chain(log.items.values(), *(each.values() for each in log.candidates or () if each))
    if embedder is not None and not has_prose(items):
        require_prose(log.contexts, log.source)
    agent = agent_for(log, policy, seed=seed, embedder=embedder)
    return Trained(agent, "log", agent.learn_from(log))


def _texts_in(history: History) -> Iterator[Any]:
    """Its contexts, and a recommender's items."""
    has_items = history.job == "recommender"
    yield from history.actions.values() if has_items else ()
    for event in history.events:
        if isinstance(event, Decided | Taught):
            yield event.context
        if isinstance(event, Decided) and event.candidates:
            yield from event.candidates.values()
        elif isinstance(event, Added | Updated) and has_items:
            yield event.features


def _has_decisions(dataset: Dataset) -> bool:
    """For a log that `looks_like_log` could not judge, which must not be taken for labelled data."""
    names = [*getattr(dataset.contexts, "columns", ()), dataset.label or ""]
    return {"action", "reward"} <= {name.casefold() for name in names}
