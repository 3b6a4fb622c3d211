"""What a half-life does to counts and to schedules."""

from onebit.engine.arrays import Doubles
from onebit.engine.compiler import kernel

_NEGLIGIBLE = 1e-100


@kernel
def flushed(value: float) -> float:
    """A value that shrinks for ever would end as a denormal number, and those are slow."""
    return value if abs(value) > _NEGLIGIBLE else 0.0


@kernel
def fade(values: Doubles, keep: float) -> None:
    for k in range(len(values)):
        values[k] = flushed(values[k] * keep)


@kernel
def schedule_round(round: int, keep: float) -> float:
    """A schedule stops at the most feedback that can be remembered, so that exploring goes on."""
    return min(float(round), 1.0 / (1.0 - keep)) if keep < 1.0 else float(round)
