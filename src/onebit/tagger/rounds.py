"""What a tagger's policy provides, and the round that is compiled from it.

A set is the first `count` places of an array `tags`, best first. `sets.py` ranks and draws them.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onebit.engine.arrays import Doubles, Flags, Generator, Indices, Longs, Singles
from onebit.engine.choice import nth_equal, top_score
from onebit.engine.compiler import kernel
from onebit.engine.labelled import Job, Steps, labelled_steps
from onebit.engine.policy import RowPolicy
from onebit.engine.rounds import Packed, Scaling, Storage
from onebit.engine.rows import Row, fill

Positions = NDArray[np.integer[Any]]
"""Each tag's position in a set, from 1, or 0 if it is not in it."""


class Proposal(NamedTuple):
    """A played set as it stood when it was drawn."""

    tags: Indices
    probabilities: Doubles
    """One for each of `tags`."""
    scores: Singles
    """One for every tag, proposed or not."""
    late: bool
    """Whether the model may have changed since."""


class Recipe(NamedTuple):
    """A policy's kernels. Only `update` and `teach` may change the model.

    `greedy`, `explore` and `draw` may read scratch arrays that `score` filled, and `draw` those of `explore`.
    """

    model: Callable[..., Any]
    """The named tuple of arrays and parameters that each kernel takes first."""
    score: Callable[[Any, Row, Flags, Singles], None]
    """(model, row, allowed, scores): fill in the scores."""
    greedy: Callable[[Any, Singles, Indices], int]
    """(model, scores, tags) -> count: the set that looks best."""
    explore: Callable[[Any, int, Singles, Indices, Doubles], None]
    """(model, round from 1, scores, greedy set, probabilities): fill in each tag's chance to be played."""
    draw: Callable[[Any, Singles, Doubles, Generator, Indices], int]
    """(model, scores, probabilities, generator, tags) -> count: a set drawn with just those chances."""
    update: Callable[[Any, Row, Proposal, Flags, Generator], None] | None
    """(model, row, proposal, right, generator): learn from one bit for each of `proposal.tags`.
    A model with `estimates` may get numbers from 0 to 1 for bits, where 1/2 says nothing.
    None for a full-label baseline."""
    teach: Callable[[Any, Row, Flags, Singles, Generator], None]
    """(model, row, answer, scores, generator): learn from the true set, given as one flag for every tag."""
    storage: Storage | None = None
    """None for a model that does not grow as it learns."""


class TagWorkspace(NamedTuple):
    """What a round works with besides the model and the scaler."""

    generator: Generator
    rounds: Longs
    scores: Singles
    probabilities: Doubles
    draws: Generator
    greedy: Indices
    played: Indices
    played_probabilities: Doubles
    answer: Flags
    right: Flags


class TaggerPolicy(RowPolicy):
    """The base of a Tagger's policies."""

    job = "tagger"

    @abstractmethod
    def recipe(self) -> Recipe: ...


@kernel
def _record(tags: Indices, positions: Positions) -> None:
    fill(positions, 0)
    for place in range(len(tags)):
        positions[tags[place]] = place + 1


@kernel
def _report(proposal: Proposal) -> int:
    return len(proposal.tags)


@kernel
def _look_up(at: TagWorkspace, labels: Packed, number: int) -> tuple[Flags]:
    starts, tags = labels
    fill(at.answer, False)
    for i in range(starts[number], starts[number + 1]):
        at.answer[tags[i]] = True
    return (at.answer,)


@kernel
def _judge(
    at: TagWorkspace, proposal: Proposal, size: int, answer: Flags, records: Packed, t: int
) -> tuple[Flags]:
    (played, greedy, top), count = records, len(proposal.tags)
    _record(at.greedy[:size], greedy[t])
    _record(proposal.tags, played[t])
    top[t, 0] = nth_equal(at.scores, top_score(at.scores), 0)
    top[t, 1] = proposal.tags[0] if count > 0 else -1
    for place in range(count):
        at.right[place] = answer[proposal.tags[place]]
    return (at.right[:count],)


@cache
def steps_for(recipe: Recipe, scaling: Scaling) -> Steps:
    greedy_set, explore, draw = recipe.greedy, recipe.explore, recipe.draw

    @kernel
    def assess(model: Any, at: TagWorkspace) -> int:
        count = greedy_set(model, at.scores, at.greedy)
        explore(model, at.rounds[0] + 1, at.scores, at.greedy[:count], at.probabilities)
        return count

    @kernel
    def propose(model: Any, at: TagWorkspace) -> Proposal:
        count = draw(model, at.scores, at.probabilities, at.draws, at.played)
        for place in range(count):
            at.played_probabilities[place] = at.probabilities[at.played[place]]
        return Proposal(at.played[:count], at.played_probabilities[:count], at.scores, False)

    return labelled_steps(
        recipe, scaling, Job(TagWorkspace, Proposal, assess, propose, _report, _look_up, _judge)
    )
