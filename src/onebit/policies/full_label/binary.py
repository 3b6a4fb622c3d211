"""The yes/no learner inside the reductions."""

from typing import Any, Protocol

from onebit.engine.arrays import Singles
from onebit.engine.compiler import kernel
from onebit.engine.rows import Row, add_row, dot, squared_norm
from onebit.policies.base import Policy
from onebit.policies.parameters import OneOf, parameter
from onebit.policies.steps import (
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

    def _constants(self) -> dict[str, Any]:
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
