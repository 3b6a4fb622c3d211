"""The learner of a tagger."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from onebit.agents.choices import SetChoice
from onebit.agents.learner import Learner
from onebit.engine import tagging
from onebit.engine.arrays import Flags, Indices, Longs
from onebit.engine.rows import PackedRawRow, Rows
from onebit.engine.state import ACTIONS, Array


class TaggerLearner(Learner):
    _Desk = tagging.TagDesk
    _desk_layout: ClassVar[Mapping[str, Array]] = {
        **Learner._desk_layout,
        "greedy": Array((ACTIONS,), np.int32, scratch=True),
        "played": Array((ACTIONS,), np.int32, scratch=True),
        "played_probabilities": Array((ACTIONS,), np.float64, scratch=True),
        "answer": Array((ACTIONS,), np.bool_, scratch=True),
        "right": Array((ACTIONS,), np.bool_, scratch=True),
    }
    _steps_for = staticmethod(tagging.steps_for)

    def choose(self, raw: PackedRawRow, allowed: Flags) -> SetChoice:
        length, count, number = self._steps.choose(self._model, self._scaler, self._desk, raw, allowed)
        indices, values = self._row
        return SetChoice(
            indices[:length].copy(),
            values[:length].copy(),
            number,
            self.lessons,
            self.scores.copy(),
            self.state["desk.played"][:count].copy(),
            self.state["desk.played_probabilities"][:count].copy(),
        )

    def predict(self, raw: PackedRawRow, allowed: Flags) -> Indices:
        """The greedy set, valid until the next call."""
        count = self._steps.assess(self._model, self._scaler, self._desk, raw, allowed)
        return self.state["desk.greedy"][:count]

    def learn(self, choice: SetChoice, right: Flags) -> None:
        """`right` has one flag for each of the choice's tags."""
        scores = choice.scores if len(choice.scores) == self.actions else self._padded(choice.scores)
        proposal = choice.tags, choice.probabilities, scores, choice.lessons != self.lessons
        self.lessons += 1
        self._steps.learn(self._model, self.generator, (choice.indices, choice.values), proposal, right)

    def replay(
        self,
        rows: Rows,
        tag_starts: Longs,
        tag_indices: Indices,
        order: Longs,
        played: tagging.Positions,
        greedy: tagging.Positions,
        top: Indices,
    ) -> None:
        """Play the rows in `order`, each followed by its feedback, and fill in the last three arrays.

        The true sets are in CSR form. `played` and `greedy` are rounds x tags, of any integer type that can
        hold the number of tags. `top` is rounds x 2: the best-scoring tag, and the first played one or -1.
        """
        self._replay(rows, (tag_starts, tag_indices), order, (played, greedy, top))
