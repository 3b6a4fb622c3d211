"""The yes/no learner inside the reductions."""

from typing import Annotated, Any, NamedTuple, Protocol

from onebit.engine.arrays import Doubles, Flags, Singles
from onebit.engine.compiler import kernel
from onebit.engine.parameters import OneOf, parameter
from onebit.engine.policy import Policy
from onebit.engine.rows import Row, add_row, dot, dot_all_singles, fill, squared_norm
from onebit.engine.state import ACTIONS, FEATURES, Array
from onebit.engine.updates.linear import Weights
from onebit.engine.updates.steps import (
    Stepped,
    aggressiveness_parameter,
    step_constants,
    step_size,
    variant_parameter,
)


class Reduction(Policy):
    learner: str = parameter(
        "pa", OneOf(("pa", "perceptron")), "The binary learner; C and variant are for pa."
    )
    C: float = aggressiveness_parameter(1.0)
    variant: str = variant_parameter()

    def constants(self) -> dict[str, Any]:
        return step_constants(self.C, self.variant) | {"perceptron": self.learner == "perceptron"}


class Binary(Stepped, Protocol):
    @property
    def perceptron(self) -> bool: ...


@kernel
def train_binary(model: Binary, vector: Singles, row: Row, yes: bool) -> None:
    sign = 1.0 if yes else -1.0
    margin = sign * dot(vector, row)
    if model.perceptron:
        add_row(vector, sign if margin <= 0.0 else 0.0, row)
    else:
        add_row(vector, sign * step_size(model, 1.0 - margin, squared_norm(row)), row)


class OneVsAllModel(NamedTuple):
    weights: Weights
    cap: float
    damping: float
    perceptron: bool


class PairsModel(NamedTuple):
    weights: Annotated[Singles, Array((ACTIONS, FEATURES, ACTIONS))]
    """weights[i, :, j] for j < i says yes to i and no to j."""
    margins: Annotated[Singles, Array((ACTIONS,), scratch=True)]
    totals: Annotated[Doubles, Array((ACTIONS,), scratch=True)]
    cap: float
    damping: float
    perceptron: bool


@kernel
def count_votes(model: PairsModel, row: Row, allowed: Flags, scores: Singles) -> None:
    fill(scores, 0.0)
    fill(model.totals, 0.0)
    size = 0.0
    for i in range(len(scores)):
        dot_all_singles(model.weights[i], row, model.margins[:i])
        for j in range(i):
            margin = model.margins[j]
            if allowed[i] and allowed[j] and margin != 0.0:
                scores[i if margin > 0.0 else j] += 1.0
                model.totals[i] += margin
                model.totals[j] -= margin
                size += abs(margin)
    if size > 0.0:
        for k in range(len(scores)):
            scores[k] += 0.4 * model.totals[k] / size  # Never worth half a vote.
