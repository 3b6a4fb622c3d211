"""The round that a classifier and a tagger share: as single steps, and as a loop over labelled rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

from onebit.engine.arrays import Flags, Generator, Indices, Longs, Singles
from onebit.engine.assessing import AssessStep, assess_step_for
from onebit.engine.compiler import entry, kernel, step
from onebit.engine.copies import copied
from onebit.engine.random import start_draws
from onebit.engine.rounds import Packed, Scaling, forbid_others, fullness_test, no_update
from onebit.engine.rows import RawRow, Row, Rows, prefetch_row, row_at
from onebit.engine.simd import prefetch


class Job(NamedTuple):
    """The named tuples and kernels in which the two rounds differ."""

    workspace: Callable[..., Any]
    play: Callable[..., Any]
    assess: Callable[[Any, Any], int]
    """(model, workspace) -> the size of the greedy answer. It turns the scores into probabilities."""
    draw: Callable[[Any, Any], Any]
    """(model, workspace) -> play"""
    report: Callable[[Any], Any]
    """(play) -> the numbers that Python needs of it"""
    look_up: Callable[[Any, Packed, int], tuple[Any]]
    """(workspace, labels, row number) -> the right answer, in a tuple: kernels return no bare arrays."""
    judge: Callable[[Any, Any, int, Any, Packed, int], tuple[Any]]
    """(workspace, play, greedy size, answer, records, round) -> the feedback. It also fills the records."""


Chosen = tuple[Indices, Singles, int, Singles, Any]
"""Copies of the scaled row's two arrays, the round, a copy of the scores, and the job's report."""


class Steps(NamedTuple):
    choose: Callable[[Packed, Packed, Packed, Packed, Flags, bool], Chosen]
    assess: AssessStep
    learn: Callable[[Packed, Generator, Packed, Packed, Any], None]
    scale: Callable[[Packed, Packed, bool], int]
    """-> the length of the scaled row."""
    teach: Callable[[Packed, Packed, Packed, Flags, Any], None]
    """It takes a scaled row."""
    replay: Callable[[Packed, Packed, Packed, Packed, Flags, Packed, Longs, Packed, tuple[int, int]], int]
    """-> the rounds played. It stops early when more points or entries are in use than the last argument."""


def labelled_steps(recipe: Any, scaling: Scaling, job: Job) -> Steps:
    """Each entry is compiled on its first call. The loop and the steps are made of the same parts."""
    Model, score, teach = recipe.model, recipe.score, recipe.teach
    Scaler, prepare = scaling
    Workspace, Play, assess, draw, report, look_up, judge = job
    full_label, update = recipe.update is None, recipe.update or no_update
    is_full = fullness_test(recipe.storage)

    @kernel
    def score_allowed(model: Any, workspace: Any, row: Row, allowed: Flags) -> None:
        score(model, row, allowed, workspace.scores)
        forbid_others(allowed, workspace.scores)

    @kernel
    def assess_row(model: Any, workspace: Any, row: Row, allowed: Flags) -> int:
        score_allowed(model, workspace, row, allowed)
        return assess(model, workspace)

    @kernel
    def play_row(model: Any, workspace: Any, row: Row, allowed: Flags) -> tuple[Any, int]:
        greedy = assess_row(model, workspace, row, allowed)
        workspace.rounds[0] += 1
        start_draws(workspace.generator, workspace.rounds[0], workspace.draws)
        return draw(model, workspace), greedy

    @kernel
    def teach_row(model: Any, workspace: Any, row: Row, allowed: Flags, answer: Any) -> None:
        score_allowed(model, workspace, row, allowed)
        teach(model, row, answer, workspace.scores, workspace.generator)

    @step
    def choose_step(
        model: Packed, scaler: Packed, workspace: Packed, raw: Packed, allowed: Flags, observe: bool
    ) -> Chosen:
        row, at = prepare(Scaler(*scaler), RawRow(*raw), observe), Workspace(*workspace)
        play, _ = play_row(Model(*model), at, row, allowed)
        return copied(row.indices), copied(row.values), at.rounds[0], copied(at.scores), report(play)

    @step
    def learn_step(model: Packed, generator: Generator, row: Packed, play: Packed, right: Any) -> None:
        update(Model(*model), Row(*row), Play(*play), right, generator)

    @entry
    def scale_step(scaler: Packed, raw: Packed, observe: bool) -> int:
        return len(prepare(Scaler(*scaler), RawRow(*raw), observe).indices)

    @entry
    def teach_step(model: Packed, workspace: Packed, row: Packed, allowed: Flags, answer: Any) -> None:
        teach_row(Model(*model), Workspace(*workspace), Row(*row), allowed, answer)

    @entry
    def replay(
        packed_model: Packed,
        packed_scaler: Packed,
        packed_workspace: Packed,
        packed_rows: Packed,
        allowed: Flags,
        labels: Packed,
        order: Longs,
        records: Packed,
        full_at: tuple[int, int],
    ) -> int:
        model, scaler = Model(*packed_model), Scaler(*packed_scaler)
        workspace, rows = Workspace(*packed_workspace), Rows(*packed_rows)
        for t in range(len(order)):
            if is_full(model, full_at):
                return t
            prefetch(rows.starts, order[min(t + 4, len(order) - 1)])
            prefetch_row(rows, order[min(t + 2, len(order) - 1)])
            raw, (answer,) = row_at(rows, order[t]), look_up(workspace, labels, order[t])
            row = prepare(scaler, raw, True)
            play, greedy = play_row(model, workspace, row, allowed)
            (right,) = judge(workspace, play, greedy, answer, records, t)
            if full_label:
                teach_row(model, workspace, prepare(scaler, raw, True), allowed, answer)
            else:
                update(model, row, play, right, workspace.generator)
        return len(order)

    assess_step = assess_step_for(Model, Workspace, scaling, assess_row)
    return Steps(choose_step, assess_step, learn_step, scale_step, teach_step, replay)
