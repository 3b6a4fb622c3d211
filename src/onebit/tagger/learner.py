"""The learner of a tagger."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from onebit.agents.actions import Name
from onebit.agents.choices import ScoredChoice
from onebit.agents.learner import Learner
from onebit.engine.arrays import Doubles, Flags, Indices, Longs
from onebit.engine.rows import PackedRawRow, Rows
from onebit.engine.state import ACTIONS, Array, Size
from onebit.tagger import rounds


@dataclass(slots=True)
class SetChoice(ScoredChoice):
    tags: Indices
    probabilities: Doubles
    names: tuple[Name, ...] = ()
    """The tags' names, kept by the agent: their slots may change hands before the feedback comes."""

    ARRAYS: ClassVar[dict[str, type]] = ScoredChoice.ARRAYS | {
        "tags": np.int32,
        "probabilities": np.float64,
    }

    def fits(self, size: Size) -> bool:
        tags = self.tags.tolist()
        return (
            ScoredChoice.fits(self, size)
            and len(set(tags)) == len(tags) == len(self.probabilities)
            and all(0 <= tag < len(self.scores) for tag in tags)
            and all(0 < probability <= 1 for probability in self.probabilities.tolist())
        )


class TaggerLearner(Learner):
    _Workspace = rounds.TagWorkspace
    workspace_layout: ClassVar[Mapping[str, Array]] = {
        **Learner.workspace_layout,
        "greedy": Array((ACTIONS,), np.int32, scratch=True),
        "played": Array((ACTIONS,), np.int32, scratch=True),
        "played_probabilities": Array((ACTIONS,), np.float64, scratch=True),
        "answer": Array((ACTIONS,), np.bool_, scratch=True),
        "right": Array((ACTIONS,), np.bool_, scratch=True),
    }
    _steps_for = staticmethod(rounds.steps_for)

    def choose(self, raw: PackedRawRow, allowed: Flags) -> SetChoice:
        length, number, count = self._steps.choose(
            self._model, self._scaler, self._workspace, raw, allowed, True
        )
        indices, values = self._row
        return SetChoice(
            indices[:length].copy(),
            values[:length].copy(),
            number,
            self.updates,
            self.scores.copy(),
            self.state["workspace.played"][:count].copy(),
            self.state["workspace.played_probabilities"][:count].copy(),
        )

    def predict(self, raw: PackedRawRow, allowed: Flags) -> Indices:
        """The greedy set, valid until the next call."""
        count = self._steps.assess(self._model, self._scaler, self._workspace, raw, allowed)
        return self.state["workspace.greedy"][:count]

    def learn(self, choice: SetChoice, right: Flags) -> None:
        """`right` has one flag for each of the choice's tags."""
        scores = choice.scores if len(choice.scores) == self.actions else self._padded(choice.scores)
        proposal = choice.tags, choice.probabilities, scores, choice.updates != self.updates
        self.updates += 1
        self._steps.learn(self._model, self.generator, (choice.indices, choice.values), proposal, right)

    def replay(
        self,
        rows: Rows,
        tag_starts: Longs,
        tag_indices: Indices,
        order: Longs,
        played: rounds.Positions,
        greedy: rounds.Positions,
        top: Indices,
    ) -> None:
        """Play the rows in `order`, each followed by its feedback, and fill in the last three arrays.

        The true sets are in CSR form. `played` and `greedy` are rounds x tags, of any integer type that can
        hold the number of tags. `top` is rounds x 2: the best-scoring tag, and the first played one or -1.
        """
        self._replay(rows, (tag_starts, tag_indices), order, (played, greedy, top))
