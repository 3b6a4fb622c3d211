"""The passive-aggressive push of one action's score towards +1 or -1."""

from typing import Protocol

from onebit.engine.compiler import kernel
from onebit.engine.rows import Row, dot, squared_norm
from onebit.engine.updates.linear import Linear, move
from onebit.engine.updates.steps import Stepped, step_size


class SteppedLinear(Linear, Stepped, Protocol): ...


@kernel
def push(model: SteppedLinear, row: Row, action: int, score: float, right: bool) -> None:
    sign = 1.0 if right else -1.0
    move(model, action, sign * step_size(model, 1.0 - sign * score, squared_norm(row)), row)


@kernel
def score_to_correct(model: Linear, row: Row, action: int, played: float, late: bool, right: bool) -> float:
    """The score at play, or the present one if its loss is smaller: an error is corrected only once."""
    score = float(played)
    if late:
        now = dot(model.weights[:, action], row)
        score = max(score, now) if right else min(score, now)
    return score
