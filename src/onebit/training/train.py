"""A new agent from a file, of labelled data or of logged decisions."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from onebit.agents.agent import Agent
from onebit.classifier.agent import Classifier
from onebit.datasets import Dataset, read
from onebit.encoding.batches import Contexts, batches
from onebit.engine.arrays import Flags
from onebit.engine.random import check_seed
from onebit.errors import InputError
from onebit.evaluation.logged_agents import agent_for, agent_like
from onebit.logs.history import History
from onebit.logs.reading import log_options, looks_like_log, read_log
from onebit.tagger.agent import Tagger

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    agent: Agent
    source: str
    """"data" or "log"."""
    rows: int


def train(path: str, policy: str, *, seed: int, label: Sequence[str] | None, **options: Any) -> Trained:
    """`label` makes it labelled data, and any of `as_log`'s options a log. With neither, the file decides."""
    check_seed(seed)
    is_log = any(option is not None for option in options.values())
    if label and is_log:
        raise InputError(
            "--label is for labelled data; --action, --reward, --probability and --default-reward are for "
            "a log. Give options of one kind."
        )
    # A pipe cannot be read twice.
    if not (is_log or (not label and os.path.isfile(os.path.expanduser(path)) and looks_like_log(path))):  # noqa: PTH111, PTH113  Path's raise on odd names.
        dataset = read(path, label)
        if label or not _has_decisions(dataset):
            _log.info("Took %s for labelled data.", path)
            return Trained(taught(dataset, policy, seed), "data", len(dataset))
    _log.info("Took %s for a log of decisions.", path)
    columns = [options.get(name) for name in ("action", "reward", "probability")]
    default_reward = options.get("default_reward")
    log = read_log(path, log_options(columns[0], columns[1], columns[2], default_reward))
    if isinstance(log, History):
        agent = agent_like(log, policy, seed=seed)
        return Trained(agent, "log", agent.learn_from(log, default_reward=default_reward))
    agent = agent_for(log, policy, seed=seed)
    return Trained(agent, "log", agent.learn_from(log))


def taught(dataset: Dataset, policy: str, seed: int) -> Classifier | Tagger:
    """An agent that was given each row's answer once. The rows are shuffled: files often come sorted."""
    agent = (Tagger if dataset.multilabel else Classifier)(dataset.actions, policy=policy, seed=seed)
    learner, encoder, live = agent._learner, agent._encoder, agent._actions.live
    order = np.random.default_rng(seed).permutation(len(dataset))
    contexts: Any = dataset.contexts
    labels: Any = dataset.labels
    encoder.first_index = dataset.first_index
    shuffled = Contexts(contexts[order], len(order), dataset.name, dataset.spellings)
    for rows, batch in batches(encoder, shuffled, agent._widen):
        for row, answer in zip(batch.rows(), _answers(labels[order[rows]]), strict=True):
            learner.teach(row, live, answer)
    return agent


def _has_decisions(dataset: Dataset) -> bool:
    """For a log that `looks_like_log` could not judge, which must not be taken for labelled data."""
    names = [*getattr(dataset.contexts, "columns", ()), dataset.label or ""]
    return {"action", "reward"} <= {name.casefold() for name in names}


def _answers(labels: Any) -> Iterator[int | Flags]:
    if labels.ndim == 1:
        yield from labels.tolist()
        return
    for tags in np.split(labels.indices, labels.indptr[1:-1]):
        right = np.zeros(labels.shape[1], np.bool_)
        right[tags] = True
        yield right
