"""What an agent costs its host: the model's memory, and the work of its slowest call.

Work is a rough estimate, in steps of about a nanosecond. It reads no clock, so all hosts agree.
"""

from collections.abc import Callable
from typing import NamedTuple

from onebit.engine.policy import Policy

_STEPS_A_COMPARISON = 20
_STEPS_A_STATE = 500
_STEPS_A_DRAW = 2
_NUMBERS_A_STEP = 4
"""Work on matrices is vectorised."""


class Cost(NamedTuple):
    bytes: int
    steps: float
    """Apart from passes over the model, which its bytes bound."""


Veto = Callable[[Cost], None]
"""Is told what an agent is about to cost, and raises to refuse. Nothing has changed by then."""


def experiment_steps(policy: Policy, actions: int, objectives: int) -> float:
    """Actions are compared in pairs, for each weight vector."""
    return _STEPS_A_COMPARISON * actions**2 * objectives * float(getattr(policy, "weights", 1))


def contextual_steps(policy: Policy, actions: int, features: int, picks: int) -> float:
    total = float(_STEPS_A_DRAW * picks * actions * getattr(policy, "samples", 0))
    if discount := getattr(policy, "discount", 0):  # Every action's index may be due at once.
        total += actions * _STEPS_A_STATE / (1 - discount) ** 1.5
    setting = getattr(policy, "conditions", None)
    if setting is not None and "inverses" in policy.layout():
        side = (features + 1) * max(setting.item_features, 1)
        items = actions * setting.item_features**2  # Once at the start, and again for each pick.
        total += items + picks * (side**2 + items) / _NUMBERS_A_STEP
        if setting.keep < 1:  # Forgetting inverts each matrix.
            total += side**3 * (1 if setting.item_features else actions)
    return total
