"""What an agent costs its host: the model's memory, and the work of its slowest call.

Work is a rough estimate, in steps of about a nanosecond. It reads no clock, so all hosts agree.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from onebit.encoding.contexts import Numbers, parse
from onebit.encoding.names import is_gram

_STEPS_A_SCORING, _STEPS_A_REASON = 20_000, 2000


class Cost(NamedTuple):
    bytes: int
    steps: float
    """Apart from passes over the model, which its bytes bound."""


Veto = Callable[[Cost], None]
"""Is told what an agent is about to cost, and raises to refuse. Nothing has changed by then."""


def cost_to_explain(agent: Any, context: Any, top: int, candidates: int) -> Cost:
    """At worst the context is scored once without each of its parts."""
    learner, encoder = agent._learner, agent._encoder
    encoder.check_form(parsed := parse(context))
    if isinstance(parsed, Numbers):
        parts = entries = len(parsed.indices)
    else:
        row = encoder.read(parsed, learn=False)
        entries = len(row.named) + sum(len(each.indices) for each in row.vectors.values())
        parts = entries - sum(map(is_gram, row.named))
    # A kernel policy goes through all that it has stored, where auto searches a small projection.
    stored = learner._used()[1] if learner.estimates is None else 0
    actions = learner.actions + candidates
    scoring = _STEPS_A_SCORING + entries * actions + stored
    return Cost(0, parts * scoring + _STEPS_A_REASON * actions * min(top, parts))
