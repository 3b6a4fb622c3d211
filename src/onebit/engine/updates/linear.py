"""Parts shared by the policies that keep one weight vector an action."""

from typing import Annotated, NamedTuple, Protocol

from onebit.engine.arrays import Flags, Singles
from onebit.engine.compiler import kernel
from onebit.engine.rows import Row, add_row, dot_all_singles
from onebit.engine.state import ACTIONS, FEATURES, Array

Weights = Annotated[Singles, Array((FEATURES, ACTIONS))]


class LinearModel(NamedTuple):
    """For a policy with no arrays but the weights. It sets those of the numbers that its kernels read."""

    weights: Weights
    epsilon: float = 0.0
    decay: float = 0.0
    cap: float = 0.0
    damping: float = 0.0


class Linear(Protocol):
    @property
    def weights(self) -> Singles: ...


@kernel
def linear_scores(model: Linear, row: Row, allowed: Flags, scores: Singles) -> None:
    dot_all_singles(model.weights, row, scores)


@kernel
def move(model: Linear, action: int, step: float, row: Row) -> None:
    """W[action] += step * x"""
    add_row(model.weights[:, action], step, row)


@kernel
def move_apart(model: Linear, up: int, down: int, step: float, row: Row) -> None:
    move(model, up, step, row)
    move(model, down, -step, row)
