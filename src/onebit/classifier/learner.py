"""A Classifier's model, in numbers only."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from onebit.agents.choices import Choice, ScoredChoice
from onebit.agents.first_examples import Example, RelearningLearner
from onebit.classifier import rounds
from onebit.encoding import scaling
from onebit.engine import logged
from onebit.engine.arrays import Doubles, Flags, Indices, Longs
from onebit.engine.rows import PackedRawRow, Rows
from onebit.engine.state import Size, State

HANDED_OVER = -1


@dataclass(slots=True)
class ActionChoice(ScoredChoice):
    action: int
    """A slot, or HANDED_OVER."""
    probability: float
    estimate: float = -1.0
    """The action's chance of being right. This and the next are negative where there is none."""
    risk: float = -1.0
    """What it has spent of the error budget, or for a spot check would have."""
    ranking: int = 0
    """The number of the first decision of its ranking, if that has several."""
    examined: bool = False
    """Whether its silence has been counted."""
    ranked_ids: list[str] | None = None

    SCALARS: ClassVar[dict[str, type]] = Choice.SCALARS | {
        **dict.fromkeys(("action", "ranking"), np.int64),
        **dict.fromkeys(("probability", "estimate", "risk"), np.float64),
        "examined": np.bool_,
    }

    def fits(self, size: Size) -> bool:
        return (
            ScoredChoice.fits(self, size)
            and self.action in range(HANDED_OVER, len(self.scores))
            and 0 < self.probability <= 1
            and -1 <= self.estimate <= 1
            and -1 <= self.risk <= 1
        )


class ClassifierLearner(RelearningLearner):
    _Workspace = rounds.Workspace
    _steps_for = staticmethod(rounds.steps_for)

    def follow(self, stretch: logged.LogBatch, first: int, end: int) -> None:
        """Go through some rows of a log."""
        self._follow(rounds.classifier_pass(self.policy.recipe(), scaling.SCALING), stretch, first, end)

    def choose(self, raw: PackedRawRow, allowed: Flags, observe: bool = True) -> ActionChoice:
        indices, values, number, scores, (action, probability) = self._steps.choose(
            self._model, self._scaler, self._workspace, raw, allowed, observe
        )
        estimate = -1.0 if self.estimates is None else self.estimates.item(action)
        return ActionChoice(indices, values, number, self.updates, scores, action, probability, estimate)

    def take_answer(self, choice: ActionChoice, answer: int) -> None:
        """`teach`, for the row and the offer that a choice had."""
        allowed = self._padded(choice.scores) > -np.inf
        allowed[answer] = True
        self.updates += 1
        self._steps.teach(self._model, self._workspace, (choice.indices, choice.values), allowed, answer)

    def restore(self, features: int, saved: State) -> None:
        super().restore(features, saved)
        if any(len(each.right) != 1 for each in self._examples):
            raise ValueError("an example does not have one answer")

    def _lesson(self, example: Example, allowed: Flags) -> tuple[Flags, int]:
        return allowed, example.right[0]

    def learn(self, choice: ActionChoice, right: float) -> None:
        """Under a policy that has estimates, `right` may be the support that silence gives, from 0 to 1."""
        scores, late = choice.scores, choice.updates != self.updates
        self.updates += 1
        if len(scores) < self.actions:
            scores = self._padded(scores)
        self._steps.learn(
            self._model,
            self.generator,
            (choice.indices, choice.values),
            (choice.action, choice.probability, scores, late),
            right if self.estimates is None else float(right),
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
