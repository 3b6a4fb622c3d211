"""A Classifier's model, in numbers only."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from onebit.agents.choices import Choice, ScoredChoice
from onebit.agents.learner import Learner
from onebit.classifier import first_examples, rounds
from onebit.classifier.first_examples import MOST_ENTRIES, MOST_EXAMPLES, RELEARN_AT, Example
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
    """What it has spent of the error budget."""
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


class ClassifierLearner(Learner):
    _Workspace = rounds.Workspace
    _steps_for = staticmethod(rounds.steps_for)
    _examples: tuple[Example, ...] = ()
    """They count for as long as they are all that it has learned."""

    def follow(self, stretch: logged.LogBatch, first: int, end: int) -> None:
        """Go through some rows of a log."""
        self._follow(rounds.classifier_pass(self.policy.recipe(), scaling.SCALING), stretch, first, end)

    def choose(self, raw: PackedRawRow, allowed: Flags, observe: bool = True) -> ActionChoice:
        length, number, (action, probability) = self._steps.choose(
            self._model, self._scaler, self._workspace, raw, allowed, observe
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
            -1.0 if self.estimates is None else self.estimates.item(action),
        )

    def teach(self, raw: PackedRawRow, allowed: Flags, answer: int | Flags) -> None:
        examples = self._first_examples()
        is_first = self.policy.relearns_first_examples and len(examples) == self.updates < MOST_EXAMPLES
        super().teach(raw, allowed, answer)
        if is_first and (len(examples) + 1) * len(raw[0]) <= MOST_ENTRIES:
            self._examples = (*examples, Example((raw[0].copy(), raw[1].copy(), raw[2]), int(answer)))
            if len(self._examples) in RELEARN_AT:
                self._relearn(allowed)

    def take_answer(self, choice: ActionChoice, answer: int) -> None:
        """`teach`, for the row and the offer that a choice had."""
        allowed = self._padded(choice.scores) > -np.inf
        allowed[answer] = True
        self.updates += 1
        self._steps.teach(self._model, self._workspace, (choice.indices, choice.values), allowed, answer)

    def reset_action(self, action: int) -> None:
        super().reset_action(action)
        if any(each.answer == action for each in self._examples):
            self._examples = ()

    def saved_state(self) -> State:
        return super().saved_state() | first_examples.to_arrays(self._first_examples())

    def restore(self, features: int, saved: State) -> None:
        super().restore(features, saved)
        self._examples = first_examples.from_arrays(saved, self.size)

    def _first_examples(self) -> tuple[Example, ...]:
        if len(self._examples) != self.updates:
            self._examples = ()
        return self._examples

    def _relearn(self, allowed: Flags) -> None:
        """Start again, with all rows on one scale and in an order that means nothing."""
        for name, array in self.layout.items():
            if name.startswith("policy.") and name != "policy.described":
                array.reset(self.state[name])
        if self.takes_descriptions:
            self.describe(())
        for place in np.random.default_rng(self.updates).permutation(len(self._examples)).tolist():
            row, answer = self._examples[place]
            self.make_room()
            self._steps.teach(self._model, self._workspace, self.scaled(row), allowed, answer)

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
