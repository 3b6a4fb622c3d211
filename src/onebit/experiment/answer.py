"""How an experiment plays once it is done."""

from typing import Any, NamedTuple

from onebit.engine.arrays import Doubles, Flags
from onebit.engine.compiler import kernel
from onebit.experiment.rounds import FINISHED, Recipe, Trial


class Answer(NamedTuple):
    front: Flags


@kernel
def _among_answer(answer: Answer, trial: Trial, allowed: Flags) -> None:
    """Uniform over the allowed arms of the answer, or over all allowed arms if it has none."""
    inside = offered = 0
    for k in range(len(allowed)):
        inside += allowed[k] and answer.front[k]
        offered += allowed[k]
    for k in range(len(allowed)):
        drawn = allowed[k] and (answer.front[k] or inside == 0)
        trial.probabilities[k] = 1.0 / (inside or offered) if drawn else 0.0


@kernel
def _keep_answer(answer: Answer, trial: Trial, arm: int, detail: int, values: Doubles) -> int:
    return FINISHED


SETTLED: Any = Recipe(Answer, _among_answer, _keep_answer)
"""What chooses in the policy's place once it is done. Its choices have the detail 0."""
