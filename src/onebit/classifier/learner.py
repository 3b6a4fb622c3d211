"""A Classifier's model, in numbers only."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from onebit.agents.choices import Choice, ScoredChoice
from onebit.agents.learner import Learner
from onebit.classifier import rounds
from onebit.encoding import scaling
from onebit.engine import logged
from onebit.engine.arrays import Doubles, Flags, Indices, Longs
from onebit.engine.rows import PackedRawRow, Rows
from onebit.engine.state import Size


@dataclass(slots=True)
class ActionChoice(ScoredChoice):
    action: int
    probability: float

    SCALARS: ClassVar[dict[str, type]] = Choice.SCALARS | {"action": np.int64, "probability": np.float64}

    def fits(self, size: Size) -> bool:
        return (
            ScoredChoice.fits(self, size)
            and self.action in range(len(self.scores))
            and 0 < self.probability <= 1
        )


class ClassifierLearner(Learner):
    _Workspace = rounds.Workspace
    _steps_for = staticmethod(rounds.steps_for)

    def follow(self, stretch: logged.LogBatch, first: int, end: int) -> None:
        """Go through some rows of a log."""
        self._follow(rounds.classifier_pass(self.policy.recipe(), scaling.SCALING), stretch, first, end)

    def choose(self, raw: PackedRawRow, allowed: Flags) -> ActionChoice:
        length, number, (action, probability) = self._steps.choose(
            self._model, self._scaler, self._workspace, raw, allowed
        )
        indices, values = self._row
        return ActionChoice(
            indices[:length].copy(),
            values[:length].copy(),
            number,
            self.updates,
            self.scores.copy(),
            action,
            probability,
        )

    def learn(self, choice: ActionChoice, right: bool) -> None:
        scores, late = choice.scores, choice.updates != self.updates
        self.updates += 1
        if len(scores) < self.actions:
            scores = self._padded(scores)
        self._steps.learn(
            self._model,
            self.generator,
            (choice.indices, choice.values),
            (choice.action, choice.probability, scores, late),
            right,
        )

    def replay(
        self,
        rows: Rows,
        labels: Indices,
        order: Longs,
        played: Indices,
        greedy: Indices,
        probability: Doubles,
    ) -> None:
        """Play the rows in `order`, each followed by its feedback, and fill in the last three arrays."""
        self._replay(rows, (labels,), order, (played, greedy, probability))
