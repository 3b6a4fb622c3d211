"""What the tasks that replay a `Dataset` have in common."""

from collections.abc import Sequence
from typing import Any, cast

from onebit.agents.learner import Learner
from onebit.agents.offline.bulk import require_prose
from onebit.datasets import Dataset
from onebit.encoding.batches import Contexts, all_rows
from onebit.encoding.embedder import open_embedder
from onebit.encoding.encoder import Encoder
from onebit.encoding.vocabulary import Vocabulary
from onebit.engine.policy import Policy, RowPolicy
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
        embedder: object,
    ) -> None:
        contexts = Contexts(dataset.contexts, len(dataset), dataset.name, dataset.spellings)
        opened = None
        if embedder is not None:
            require_prose(dataset.contexts, dataset.name)
            opened = open_embedder(embedder)
            self.embedder_digest = opened.digest
        encoder = Encoder(Vocabulary(), guess_codes=scale, embedder=opened)
        for slot, name in enumerate(dataset.actions):
            encoder.descriptions.add(slot, name, [])
        early = encoder.descriptions.take_priors() if encoder.descriptions.are_due else []
        self.rows = all_rows(encoder, contexts)
        self._priors = encoder.descriptions.take_priors() if encoder.descriptions.are_due else early
        self._embedding_width = len(encoder.embedding_columns)
        self.names = dataset.actions
        self.scale = scale
        self._shuffle = shuffle
        self._weights = dataset.weights
        settings = ["shuffled" if shuffle else "in row order", "scaled" if scale else "not scaled"]
        settings += [f"embedded with {opened.name}"] if opened else []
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
        self.learner.check_size(self._placed(policy), len(self.names), self.rows.width)

    def model_bytes(self, policy: Policy) -> int:
        return self.learner.bytes_needed(self._placed(policy), len(self.names), self.rows.width)

    def _placed(self, policy: Policy) -> Policy:
        """Some of a model's arrays grow with the embedding."""
        return cast(RowPolicy, policy).with_embedding(self._embedding_width)

    def new_learner(self, policy: Policy, seed: int) -> Any:
        sizes = len(self.names), self.rows.width
        learner = self.learner(policy, *sizes, seed, self.scale, self._embedding_width)
        if self._priors and learner.takes_descriptions:
            learner.describe(self._priors)
        return learner

    def order(self, seed: int) -> RowOrder:
        return RowOrder(self.problem.counts["rows"], seed, shuffle=self._shuffle, weights=self._weights)
