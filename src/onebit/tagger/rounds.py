"""The round of a tagger, compiled for one policy: as single steps, and as a loop over many rows.

A set is the first `count` places of an array `tags`, best first. `sets.py` ranks and draws them.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onebit.engine.arrays import Doubles, Flags, Indices, Longs, Singles
from onebit.engine.choice import nth_equal, top_score
from onebit.engine.compiler import entry, kernel, step
from onebit.engine.policy import RowPolicy
from onebit.engine.random import Generator, start_draws
from onebit.engine.rounds import Packed, Scaling, Storage, forbid_others, no_update, nothing_used
from onebit.engine.rows import RawRow, Row, Rows, fill, prefetch_row, row_at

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


class Steps(NamedTuple):
    choose: Callable[[Packed, Packed, Packed, Packed, Flags], tuple[int, int, int]]
    """-> the length of the scaled row, the size of the played set and the round."""
    assess: Callable[[Packed, Packed, Packed, Packed, Flags], int]
    """-> the size of the greedy set."""
    learn: Callable[[Packed, Generator, Packed, Packed, Flags], None]
    teach: Callable[[Packed, Packed, Packed, Packed, Flags, Flags], None]
    replay: Callable[..., int]
    """-> the rounds played. It stops early when more points or entries are in use than the last argument."""


@kernel
def _record(tags: Indices, positions: Positions) -> None:
    fill(positions, 0)
    for place in range(len(tags)):
        positions[tags[place]] = place + 1


@cache
def steps_for(recipe: Recipe, scaling: Scaling) -> Steps:
    """Each entry is compiled on its first call. The loop and the steps are made of the same parts."""
    Model, score, greedy_set, explore, draw, _, teach, storage = recipe
    Scaler, prepare = scaling
    full_label = recipe.update is None
    update = recipe.update or no_update
    grows = storage is not None
    used = storage.used if storage else nothing_used

    @kernel
    def assess_row(model: Any, workspace: TagWorkspace, row: Row, allowed: Flags) -> int:
        score(model, row, allowed, workspace.scores)
        forbid_others(allowed, workspace.scores)
        count = greedy_set(model, workspace.scores, workspace.greedy)
        explore(
            model,
            workspace.rounds[0] + 1,
            workspace.scores,
            workspace.greedy[:count],
            workspace.probabilities,
        )
        return count

    @kernel
    def propose(model: Any, workspace: TagWorkspace) -> Proposal:
        workspace.rounds[0] += 1
        start_draws(workspace.generator, workspace.rounds[0], workspace.draws)
        count = draw(model, workspace.scores, workspace.probabilities, workspace.draws, workspace.played)
        for place in range(count):
            workspace.played_probabilities[place] = workspace.probabilities[workspace.played[place]]
        return Proposal(
            workspace.played[:count], workspace.played_probabilities[:count], workspace.scores, False
        )

    @kernel
    def teach_raw(
        model: Any, scaler: Any, workspace: TagWorkspace, raw: RawRow, allowed: Flags, answer: Flags
    ) -> None:
        row = prepare(scaler, raw, True)
        score(model, row, allowed, workspace.scores)
        forbid_others(allowed, workspace.scores)
        teach(model, row, answer, workspace.scores, workspace.generator)

    @step
    def choose_step(
        model: Packed, scaler: Packed, workspace: Packed, raw: Packed, allowed: Flags
    ) -> tuple[int, int, int]:
        row, at, fitted = (
            prepare(Scaler(*scaler), RawRow(*raw), True),
            TagWorkspace(*workspace),
            Model(*model),
        )
        assess_row(fitted, at, row, allowed)
        proposal = propose(fitted, at)
        return len(row.indices), len(proposal.tags), at.rounds[0]

    @entry
    def assess_step(model: Packed, scaler: Packed, workspace: Packed, raw: Packed, allowed: Flags) -> int:
        row = prepare(Scaler(*scaler), RawRow(*raw), False)
        return assess_row(Model(*model), TagWorkspace(*workspace), row, allowed)

    @step
    def learn_step(model: Packed, generator: Generator, row: Packed, proposal: Packed, right: Flags) -> None:
        update(Model(*model), Row(*row), Proposal(*proposal), right, generator)

    @entry
    def teach_step(
        model: Packed, scaler: Packed, workspace: Packed, raw: Packed, allowed: Flags, answer: Flags
    ) -> None:
        teach_raw(Model(*model), Scaler(*scaler), TagWorkspace(*workspace), RawRow(*raw), allowed, answer)

    @entry
    def replay(
        packed_model: Packed,
        packed_scaler: Packed,
        packed_workspace: Packed,
        packed_rows: Packed,
        allowed: Flags,
        tag_starts: Longs,
        tag_indices: Indices,
        order: Longs,
        played: Positions,
        greedy: Positions,
        top: Indices,
        full_at: tuple[int, int],
    ) -> int:
        model, scaler = Model(*packed_model), Scaler(*packed_scaler)
        workspace, rows = TagWorkspace(*packed_workspace), Rows(*packed_rows)
        for t in range(len(order)):
            points, entries = used(model)
            if grows and (points > full_at[0] or entries > full_at[1]):
                return t
            prefetch_row(rows, order[min(t + 2, len(order) - 1)])
            raw = row_at(rows, order[t])
            row = prepare(scaler, raw, True)
            _record(workspace.greedy[: assess_row(model, workspace, row, allowed)], greedy[t])
            proposal = propose(model, workspace)
            count = len(proposal.tags)
            _record(proposal.tags, played[t])
            top[t, 0] = nth_equal(workspace.scores, top_score(workspace.scores), 0)
            top[t, 1] = proposal.tags[0] if count > 0 else -1
            fill(workspace.answer, False)
            for i in range(tag_starts[order[t]], tag_starts[order[t] + 1]):
                workspace.answer[tag_indices[i]] = True
            if full_label:
                teach_raw(model, scaler, workspace, raw, allowed, workspace.answer)
            else:
                for place in range(count):
                    workspace.right[place] = workspace.answer[proposal.tags[place]]
                update(model, row, proposal, workspace.right[:count], workspace.generator)
        return len(order)

    return Steps(choose_step, assess_step, learn_step, teach_step, replay)


class TaggerPolicy(RowPolicy):
    job = "tagger"

    @abstractmethod
    def recipe(self) -> Recipe: ...
