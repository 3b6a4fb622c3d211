"""Ways to make a set that several tagging policies share."""

import sys
from typing import Any, Protocol

from onebit.engine.arrays import Doubles, Generator, Indices, Singles
from onebit.engine.compiler import kernel
from onebit.engine.parameters import Number, parameter
from onebit.limits import MAX_ACTIONS
from onebit.tagger.sets import draw_at_most, draw_independently, ranked, share_places

_LEAST_POSITIVE = sys.float_info.min


def max_tags_parameter() -> Any:
    return parameter(None, Number(1, MAX_ACTIONS, "[]", whole=True), "The most tags in a set.")


class Capped(Protocol):
    @property
    def max_tags(self) -> int: ...


@kernel
def not_negative(model: object, scores: Singles, tags: Indices) -> int:
    """A score of 0 counts, so that a blank tag is proposed."""
    return ranked(scores, 0.0, tags)


@kernel
def positive(model: object, scores: Singles, tags: Indices) -> int:
    return ranked(scores, _LEAST_POSITIVE, tags)


@kernel
def play_greedy_set(
    model: object, round: int, scores: Singles, greedy: Indices, probabilities: Doubles
) -> None:
    share_places(scores, greedy, len(greedy), probabilities)


@kernel
def draw_freely(
    model: object, scores: Singles, probabilities: Doubles, generator: Generator, tags: Indices
) -> int:
    return draw_independently(scores, probabilities, generator, tags)


@kernel
def draw_within_cap(
    model: Capped, scores: Singles, probabilities: Doubles, generator: Generator, tags: Indices
) -> int:
    """The probabilities must sum to `max_tags` or less."""
    if model.max_tags == MAX_ACTIONS:
        return draw_independently(scores, probabilities, generator, tags)
    return draw_at_most(model.max_tags, scores, probabilities, generator, tags)
