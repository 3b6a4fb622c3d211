"""What an agent costs its host: the model's memory, and the work of its slowest call.

Work is a rough estimate, in steps of about a nanosecond. It reads no clock, so all hosts agree.
"""

from collections.abc import Callable
from typing import NamedTuple


class Cost(NamedTuple):
    bytes: int
    steps: float
    """Apart from passes over the model, which its bytes bound."""


Veto = Callable[[Cost], None]
"""Is told what an agent is about to cost, and raises to refuse. Nothing has changed by then."""
