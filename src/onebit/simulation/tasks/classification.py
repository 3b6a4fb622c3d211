"""Labelled rows as a bandit task: the policy names one class, and hears only whether it was right."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from onebit.classifier.learner import ClassifierLearner
from onebit.datasets import Dataset
from onebit.engine.policy import Policy
from onebit.errors import quote
from onebit.simulation.tasks.labelled import Labelled
from onebit.simulation.tasks.task import Baseline, Chunk, Metric, Player

_METRICS = (
    Metric("error_rate", "Played error", "How often the action played was wrong, exploration included."),
    Metric("greedy_error_rate", "Greedy error", "How often the policy's best guess was wrong."),
)


class Classification(Labelled):
    job = "classifier"
    data_kind = "not multilabel: it has one class a row"
    learner = ClassifierLearner
    most_kept_rounds = 200_000_000

    def __init__(
        self, dataset: Dataset, *, rounds: int | None, shuffle: bool, scale: bool, embedder: object = None
    ) -> None:
        self.labels = cast(NDArray[np.int32], dataset.labels)
        counts = np.bincount(self.labels, dataset.weights)
        error = float((counts.sum() - counts.max()) / counts.sum())
        commonest = quote(dataset.actions[counts.argmax()])
        baseline = Baseline("best constant answer", commonest, {metric.name: error for metric in _METRICS})
        super().__init__(dataset, _METRICS, baseline, rounds, shuffle, scale, embedder)

    def default_policies(self) -> Sequence[str]:
        # Each of these keeps a number or two per feature and action, and so fits wide data.
        return ("auto", "bpa", "banditron", "pa")

    def start(self, policy: Policy, seed: int) -> Player:
        order = self.order(seed)
        learner = self.new_learner(policy, seed)

        def replay(rows: NDArray[np.int64]) -> Chunk:
            played, greedy = np.empty((2, len(rows)), np.int32)
            probability = np.empty(len(rows))
            learner.replay(self.rows, self.labels, rows, played, greedy, probability)
            return _Chunk(self.names, rows, self.labels[rows], played, greedy, probability)

        replay(np.empty(0, np.int64))
        return lambda most: replay(order.take(most))


@dataclass(frozen=True)
class _Chunk(Chunk):
    names: Sequence[Any]
    order: NDArray[np.int64]
    labels: NDArray[np.int32]
    played: NDArray[np.int32]
    greedy: NDArray[np.int32]
    probability: NDArray[np.float64]

    def measures(self) -> Sequence[NDArray[np.bool_]]:
        return self.played != self.labels, self.greedy != self.labels

    def actions(self) -> list[Any]:
        return [self.names[code] for code in self.played.tolist()]

    def to_frame(self) -> pl.DataFrame:
        names = pl.Series(self.names)
        return pl.DataFrame(
            {
                "row": self.order,
                "action": names.gather(self.played),
                "probability": self.probability,
                "reward": (self.played == self.labels).astype(np.int8),
                "greedy_action": names.gather(self.greedy),
                "label": names.gather(self.labels),
            }
        )
