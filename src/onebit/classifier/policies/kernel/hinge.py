"""The hinge loss of one action's score, which KBPA and KSGD both lower."""

from collections.abc import Callable
from typing import Any

from onebit.classifier.policies.kernel.bandwidth import observe
from onebit.classifier.policies.kernel.model import KernelModel
from onebit.classifier.policies.kernel.points import STORAGE
from onebit.classifier.policies.kernel.sums import add_up, kernel_scores
from onebit.classifier.rounds import Play, Recipe
from onebit.engine.arrays import Generator, Singles
from onebit.engine.choice import best_other
from onebit.engine.compiler import kernel
from onebit.engine.parameters import Number, parameter
from onebit.engine.rows import Row
from onebit.engine.updates.exploration import play_epsilon_greedy


def margin_parameter() -> Any:
    return parameter(1.0, Number(0, 1, "[]"), "The score that a right answer should reach.")


def hinge_recipe(step: Callable[[KernelModel, Row, int, float, float], None]) -> Recipe:
    """`step` takes (model, row, action, +1 if right or else -1, loss). With no loss, it is 0 or less."""

    @kernel
    def push(model: KernelModel, row: Row, action: int, score: float, right: bool) -> None:
        step(model, row, action, 1.0 if right else -1.0, model.margin - score if right else 1.0 + score)

    @kernel
    def update(model: KernelModel, row: Row, play: Play, right: bool, generator: Generator) -> None:
        score = float(play.scores[play.action])
        if play.late:
            add_up(model, row)
            now = model.sums[play.action]
            score = max(score, now) if right else min(score, now)
        observe(model, row)  # First, so that even the first step is in the rows' own units.
        push(model, row, play.action, score, right)

    @kernel
    def teach(model: KernelModel, row: Row, answer: int, scores: Singles, generator: Generator) -> None:
        observe(model, row)
        # Only the best wrong action is pushed down, since each push costs a point.
        for action in (answer, best_other(scores, answer, generator)):
            if action >= 0:
                push(model, row, action, float(scores[action]), action == answer)

    return Recipe(KernelModel, kernel_scores, play_epsilon_greedy, update, teach, STORAGE)
