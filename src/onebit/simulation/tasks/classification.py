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
from onebit.simulation.tasks.task import Floor, Metric

_METRICS = (
    Metric("error_rate", "Played error", "How often the action played was wrong, exploration included."),
    Metric("greedy_error_rate", "Greedy error", "How often the policy's best guess was wrong."),
)


class Classification(Labelled):
    job = "classifier"
    data_kind = "not multilabel: it has one class a row"
    # Each of these keeps a number or two per feature and action, and so fits wide data.
    default_policies: Sequence[str] = ("auto", "bpa", "banditron", "pa")
    most_kept_rounds = 200_000_000

    def __init__(self, dataset: Dataset, *, rounds: int | None, shuffle: bool, scale: bool) -> None:
        self.labels = cast(NDArray[np.int32], dataset.labels)
        super().__init__(
            dataset, _METRICS, _best_constant_answer(dataset, self.labels), rounds, shuffle, scale
        )

    def check(self, policy: Policy) -> None:
        ClassifierLearner.check_size(policy, len(self.names), self.rows.width)

    def model_bytes(self, policy: Policy) -> int:
        return ClassifierLearner.bytes_needed(policy, len(self.names), self.rows.width)

    def start(self, policy: Policy, seed: int) -> "_Player":
        return _Player(self, policy, seed)


def _best_constant_answer(dataset: Dataset, labels: NDArray[np.int32]) -> Floor:
    counts = np.bincount(labels, dataset.weights)
    error = float((counts.sum() - counts.max()) / counts.sum())
    detail = quote(dataset.actions[counts.argmax()])
    return Floor("best constant answer", detail, {metric.name: error for metric in _METRICS})


class _Player:
    def __init__(self, task: Classification, policy: Policy, seed: int) -> None:
        self._task = task
        self._order = task.order(seed)
        self._learner = ClassifierLearner(
            policy, actions=len(task.names), features=task.rows.width, seed=seed, scale=task.scale
        )
        self._replay(np.empty(0, np.int64))  # Compiles, so that no round is charged with that time.

    def play(self, most: int) -> "_Stretch":
        return self._replay(self._order.take(most))

    def _replay(self, order: NDArray[np.int64]) -> "_Stretch":
        task, count = self._task, len(order)
        played, greedy, probability = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count)
        self._learner.replay(task.rows, task.labels, order, played, greedy, probability)
        return _Stretch(task.names, order, task.labels[order], played, greedy, probability)


@dataclass(frozen=True)
class _Stretch:
    names: Sequence[Any]
    order: NDArray[np.int64]
    labels: NDArray[np.int32]
    played: NDArray[np.int32]
    greedy: NDArray[np.int32]
    probability: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.order)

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
