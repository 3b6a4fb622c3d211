"""The passive-aggressive step (Crammer et al. 2006) in its three forms."""

import math
from typing import Any, Protocol

from onebit.engine.compiler import kernel
from onebit.engine.parameters import Number, OneOf, parameter


def aggressiveness_parameter(default: float) -> Any:
    return parameter(default, Number(0, math.inf, "(]"), "Aggressiveness; inf gives the hard step.")


def variant_parameter() -> Any:
    return parameter("I", OneOf(("I", "II")), "I caps the step at C; II damps it by 1/(2C).")


def step_constants(C: float, variant: str) -> dict[str, float]:
    return {"cap": C, "damping": 0.0} if variant == "I" else {"cap": math.inf, "damping": 0.5 / C}


class Stepped(Protocol):
    @property
    def cap(self) -> float: ...
    @property
    def damping(self) -> float: ...


@kernel
def step_size(model: Stepped, loss: float, squared_length: float) -> float:
    """The step that cancels a hinge loss, softened by C. It is 0 with no loss or an empty row."""
    if loss <= 0.0 or squared_length <= 0.0:
        return 0.0
    return min(model.cap, loss / (squared_length + model.damping))
