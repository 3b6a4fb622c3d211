"""The round of a classifier, compiled for one policy: as single steps, and as a loop over many rows."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Flags, Indices, Longs, Singles
from onebit.engine.choice import count_equal, nth_equal, sample, top_score
from onebit.engine.compiler import entry, kernel, step
from onebit.engine.logged import (
    Pass,
    Stretch,
    allow_logged,
    floored_probability,
    logged_action,
    logged_row,
    report_chances,
)
from onebit.engine.policy import (
    RowPolicy,
)
from onebit.engine.random import Generator, start_draws
from onebit.engine.rounds import (
    Packed,
    Scaling,
    Storage,
    forbid_others,
    no_update,
    nothing_used,
)
from onebit.engine.rows import RawRow, Row, Rows, prefetch_row, row_at


class Play(NamedTuple):
    """A choice as it stood when it was made."""

    action: int
    probability: float
    scores: Singles
    late: bool
    """Whether the model may have changed since."""


class Recipe(NamedTuple):
    """A policy's kernels. Only `update` and `teach` may change the model."""

    model: Callable[..., Any]
    """The named tuple of arrays and parameters that each kernel takes first."""
    score: Callable[[Any, Row, Flags, Singles], None]
    """(model, row, allowed, scores): fill in the scores, whose top is the greedy answer."""
    explore: Callable[[Any, int, Singles, Doubles], None]
    """(model, round from 1, scores, probabilities): fill in each action's chance of being played."""
    update: Callable[[Any, Row, Play, bool, Generator], None] | None
    """(model, row, play, right, generator): learn from one bit. None for a full-label baseline."""
    teach: Callable[[Any, Row, int, Singles, Generator], None]
    """(model, row, answer, scores, generator): learn from the right answer."""
    storage: Storage | None = None
    """None for a model that does not grow as it learns."""


class Workspace(NamedTuple):
    """What a round works with besides the model and the scaler."""

    generator: Generator
    rounds: Longs
    scores: Singles
    probabilities: Doubles
    draws: Generator


class Steps(NamedTuple):
    choose: Callable[[Packed, Packed, Packed, Packed, Flags], tuple[int, int, float, int]]
    """-> the length of the scaled row, the action, its probability and the round."""
    assess: Callable[[Packed, Packed, Packed, Packed, Flags], int]
    learn: Callable[[Packed, Generator, Packed, Packed, bool], None]
    teach: Callable[[Packed, Packed, Packed, Packed, Flags, int], None]
    replay: Callable[
        [Packed, Packed, Packed, Packed, Flags, Indices, Longs, Indices, Indices, Doubles, tuple[int, int]],
        int,
    ]
    """-> the rounds played. It stops early when more points or entries are in use than the last argument."""


@kernel
def _greedy(play: Play, generator: Generator) -> int:
    """The answer that scored best, for the record. It leaves the generator as it is, as an agent does.

    A play that ties for the top is that answer, so a policy that never explores has one error rate.
    """
    top = top_score(play.scores)
    if play.scores[play.action] == top:
        return play.action
    return nth_equal(
        play.scores, top, int((generator[0] >> np.uint64(32)) % np.uint64(count_equal(play.scores, top)))
    )


@cache
def steps_for(recipe: Recipe, scaling: Scaling) -> Steps:
    """Each entry is compiled on its first call. The loop and the steps are made of the same parts."""
    Model, score, explore, _, teach, storage = recipe
    Scaler, prepare = scaling
    full_label = recipe.update is None
    update = recipe.update or no_update
    grows = storage is not None
    used = storage.used if storage else nothing_used

    @kernel
    def score_allowed(model: Any, row: Row, allowed: Flags, scores: Singles) -> None:
        score(model, row, allowed, scores)
        forbid_others(allowed, scores)

    @kernel
    def play_row(model: Any, workspace: Workspace, row: Row, allowed: Flags) -> Play:
        score_allowed(model, row, allowed, workspace.scores)
        workspace.rounds[0] += 1
        explore(model, workspace.rounds[0], workspace.scores, workspace.probabilities)
        start_draws(workspace.generator, workspace.rounds[0], workspace.draws)
        action = sample(workspace.probabilities, workspace.draws)
        return Play(action, workspace.probabilities[action], workspace.scores, False)

    @kernel
    def teach_raw(
        model: Any, scaler: Any, workspace: Workspace, raw: RawRow, allowed: Flags, answer: int
    ) -> None:
        row = prepare(scaler, raw, True)
        score_allowed(model, row, allowed, workspace.scores)
        teach(model, row, answer, workspace.scores, workspace.generator)

    @step
    def choose_step(
        model: Packed, scaler: Packed, workspace: Packed, raw: Packed, allowed: Flags
    ) -> tuple[int, int, float, int]:
        row = prepare(Scaler(*scaler), RawRow(*raw), True)
        at = Workspace(*workspace)
        play = play_row(Model(*model), at, row, allowed)
        return len(row.indices), play.action, play.probability, at.rounds[0]

    @entry
    def assess_step(model: Packed, scaler: Packed, workspace: Packed, raw: Packed, allowed: Flags) -> int:
        row, at, fitted = prepare(Scaler(*scaler), RawRow(*raw), False), Workspace(*workspace), Model(*model)
        score_allowed(fitted, row, allowed, at.scores)
        explore(fitted, at.rounds[0] + 1, at.scores, at.probabilities)
        return len(row.indices)

    @step
    def learn_step(model: Packed, generator: Generator, row: Packed, play: Packed, right: bool) -> None:
        update(Model(*model), Row(*row), Play(*play), right, generator)

    @entry
    def teach_step(
        model: Packed, scaler: Packed, workspace: Packed, raw: Packed, allowed: Flags, answer: int
    ) -> None:
        teach_raw(Model(*model), Scaler(*scaler), Workspace(*workspace), RawRow(*raw), allowed, answer)

    @entry
    def replay(
        packed_model: Packed,
        packed_scaler: Packed,
        packed_workspace: Packed,
        packed_rows: Packed,
        allowed: Flags,
        labels: Indices,
        order: Longs,
        played: Indices,
        greedy: Indices,
        probability: Doubles,
        full_at: tuple[int, int],
    ) -> int:
        model, scaler = Model(*packed_model), Scaler(*packed_scaler)
        workspace, rows = Workspace(*packed_workspace), Rows(*packed_rows)
        for t in range(len(order)):
            points, entries = used(model)
            if grows and (points > full_at[0] or entries > full_at[1]):
                return t
            prefetch_row(rows, order[min(t + 2, len(order) - 1)])
            raw, answer = row_at(rows, order[t]), labels[order[t]]
            row = prepare(scaler, raw, True)
            play = play_row(model, workspace, row, allowed)
            played[t], greedy[t], probability[t] = (
                play.action,
                _greedy(play, workspace.draws),
                play.probability,
            )
            if full_label:
                teach_raw(model, scaler, workspace, raw, allowed, answer)
            else:
                update(model, row, play, play.action == answer, workspace.generator)
        return len(order)

    return Steps(choose_step, assess_step, learn_step, teach_step, replay)


class ClassifierPolicy(RowPolicy):
    job = "classifier"

    @abstractmethod
    def recipe(self) -> Recipe: ...


@cache
def classifier_pass(recipe: Recipe, scaling: Scaling) -> Pass:
    Model, score, explore, _, _, storage = recipe
    Scaler, prepare = scaling
    update, grows = recipe.update or no_update, storage is not None
    used = storage.used if storage else nothing_used

    @entry
    def classify_along(
        packed_model: Packed,
        packed_scaler: Packed,
        packed_workspace: Packed,
        packed_log: Packed,
        first: int,
        end: int,
        full_at: tuple[int, int],
    ) -> int:
        model, scaler = Model(*packed_model), Scaler(*packed_scaler)
        workspace, log, offered = Workspace(*packed_workspace), Stretch(*packed_log), -1
        for t in range(first, end):
            action, offered = logged_action(log, t), allow_logged(log, t, offered)
            points, entries = used(model)
            if grows and action >= 0 and (points > full_at[0] or entries > full_at[1]):
                return t
            if offered == 0:
                continue
            row = prepare(scaler, logged_row(log, t), action >= 0)
            score(model, row, log.allowed, workspace.scores)
            forbid_others(log.allowed, workspace.scores)
            if len(log.reported) > 0:
                explore(model, workspace.rounds[0] + 1, workspace.scores, workspace.probabilities)
                report_chances(log, t, workspace.probabilities)
            if action >= 0:
                workspace.rounds[0] += 1
                play = Play(action, floored_probability(log, t, offered), workspace.scores, False)
                update(model, row, play, log.rewards[t] > 0.0, workspace.generator)
        return end

    return classify_along
