"""Tagged rows as a bandit task: the policy proposes some tags, and hears only which of those were right."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, cast

import numpy as np
import polars as pl

from onebit.datasets import Dataset
from onebit.engine.arrays import Indices, Longs
from onebit.engine.policy import Policy
from onebit.errors import quote
from onebit.simulation.tasks.labelled import Labelled
from onebit.simulation.tasks.set_metrics import METRICS, Matches, match
from onebit.simulation.tasks.task import Baseline, Chunk, Player
from onebit.tagger.learner import TaggerLearner

# A chunk is played into tables of rounds by tags, which should stay in the processor's cache.
_CHUNK_CELLS = 2**18
_MOST_NAMED = 5


class Tagging(Labelled):
    job = "tagger"
    data_kind = "multilabel, with a set of tags a row"
    learner = TaggerLearner
    most_kept_rounds = 50_000_000

    def __init__(
        self, dataset: Dataset, *, rounds: int | None, shuffle: bool, scale: bool, embedder: object = None
    ) -> None:
        super().__init__(dataset, METRICS, _best_constant_set(dataset), rounds, shuffle, scale, embedder)
        self.labels = cast(Any, dataset.labels)
        self.starts: Longs = self.labels.indptr.astype(np.int64)
        self.tags: Indices = self.labels.indices.astype(np.int32)

    def default_policies(self) -> Sequence[str]:
        # Each of these keeps a number or two per feature and tag, and so fits wide data.
        return ("auto", "bpas", "binary-relevance")

    def start(self, policy: Policy, seed: int) -> Player:
        order, tags = self.order(seed), len(self.names)
        learner = self.new_learner(policy, seed)
        positions = np.zeros((2, max(1, _CHUNK_CELLS // tags), tags), np.int32)

        def replay(rows: Longs) -> Chunk:
            (played, greedy), top = positions[:, : len(rows)], np.empty((len(rows), 2), np.int32)
            learner.replay(self.rows, self.starts, self.tags, rows, played, greedy, top)
            of_greedy = match(self.starts, self.tags, rows, greedy, top[:, 0])
            of_played = match(self.starts, self.tags, rows, played, top[:, 1])
            return _Chunk(self.names, self.labels, rows, *of_greedy, *of_played)

        replay(np.empty(0, np.int64))
        return lambda most: replay(order.take(min(most, positions.shape[1])))


def _best_constant_set(dataset: Dataset) -> Baseline:
    """The tags that most rows have, commonest first. No constant has less Hamming loss or one-error."""
    labels: Any = dataset.labels
    counts = labels.sum(axis=0)
    ranking = np.argsort(-counts, kind="stable")
    chosen = ranking[2 * counts[ranking] > len(dataset)]
    matches = Matches(
        sizes=np.full(len(dataset), len(chosen), np.int32),
        hits=labels[:, chosen].sum(axis=1),
        hit_positions=labels[:, chosen] @ np.arange(1.0, len(chosen) + 1),
        first_right=labels[:, ranking[:1]].toarray()[:, 0],
    )
    means = [float(each.mean()) for each in matches.measures(np.diff(labels.indptr), len(counts))]
    names = [quote(dataset.actions[tag]) for tag in ranking[: max(1, min(len(chosen), _MOST_NAMED))]]
    more = f" and {len(chosen) - _MOST_NAMED:,} more" if len(chosen) > _MOST_NAMED else ""
    detail = ", ".join(names) + more if len(chosen) else f"empty, with {names[0]} ranked first"
    values = {metric.name: mean for metric, mean in zip(METRICS, 2 * means, strict=True)}
    return Baseline("best constant set", detail, values)


@dataclass(frozen=True)
class _Chunk(Chunk):
    names: Sequence[Any]
    labels: Any
    order: Longs
    greedy: Matches
    greedy_tags: Indices
    played: Matches
    played_tags: Indices

    def measures(self) -> Sequence[Any]:
        true_sizes = self.labels.indptr[self.order + 1] - self.labels.indptr[self.order]
        tags = len(self.names)
        return self.greedy.measures(true_sizes, tags) + self.played.measures(true_sizes, tags)

    def actions(self) -> list[Any]:
        names = map(self.names.__getitem__, self.played_tags.tolist())
        return [tuple(islice(names, size)) for size in self.played.sizes.tolist()]

    def to_frame(self) -> pl.DataFrame:
        names, truth = pl.Series(self.names), self.labels[self.order]
        return pl.DataFrame(
            {
                "row": self.order,
                "action": _lists(names.gather(self.played_tags), self.played.sizes),
                "reward": self.played.hits,
                "greedy_action": _lists(names.gather(self.greedy_tags), self.greedy.sizes),
                "label": _lists(names.gather(truth.indices), np.diff(truth.indptr)),
            }
        )


def _lists(items: pl.Series, sizes: Indices) -> pl.Series:
    """The items cut into consecutive lists of these sizes."""
    owners = pl.DataFrame({"list": np.repeat(np.arange(len(sizes)), sizes), "items": items})
    lists = pl.DataFrame({"list": np.arange(len(sizes))}).join(
        owners.group_by("list").agg("items"), on="list", how="left", maintain_order="left"
    )
    return lists.select(pl.col("items").fill_null([])).to_series()
