"""What the tasks that replay a `Dataset` have in common."""

from collections.abc import Sequence

from onebit.agents.learner import Learner
from onebit.datasets import Dataset
from onebit.encoding.batches import Contexts, all_rows
from onebit.encoding.encoder import Encoder
from onebit.encoding.vocabulary import Vocabulary
from onebit.engine.policy import Policy
from onebit.simulation.tasks.order import RowOrder
from onebit.simulation.tasks.task import Baseline, Metric, Problem, Task


class Labelled(Task):
    learner: type[Learner]

    def __init__(
        self,
        dataset: Dataset,
        metrics: Sequence[Metric],
        baseline: Baseline,
        rounds: int | None,
        shuffle: bool,
        scale: bool,
    ) -> None:
        contexts = Contexts(dataset.contexts, len(dataset), dataset.name, dataset.spellings)
        self.rows = all_rows(Encoder(Vocabulary(), guess_codes=scale), contexts)
        self.names = dataset.actions
        self.scale = scale
        self._shuffle = shuffle
        self._weights = dataset.weights
        settings = ["shuffled" if shuffle else "in row order", "scaled" if scale else "not scaled"]
        one_pass = len(dataset)
        if self._weights is not None:
            settings.append("rows drawn by weight")
            one_pass = max(1, round(self._weights.sum()))
        self.problem = Problem(
            name=dataset.name,
            counts={"rows": len(dataset), "features": dataset.contexts.shape[1], "actions": len(self.names)},
            rounds=rounds or one_pass,
            settings=settings,
            metrics=metrics,
            baseline=baseline,
        )

    def check(self, policy: Policy) -> None:
        self.learner.check_size(policy, len(self.names), self.rows.width)

    def model_bytes(self, policy: Policy) -> int:
        return self.learner.bytes_needed(policy, len(self.names), self.rows.width)

    def order(self, seed: int) -> RowOrder:
        return RowOrder(self.problem.counts["rows"], seed, shuffle=self._shuffle, weights=self._weights)
