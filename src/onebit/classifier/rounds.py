"""What a classifier's policy provides, and the round that is compiled from it."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Flags, Generator, Longs, Singles
from onebit.engine.choice import count_equal, nth_equal, sample, top_score
from onebit.engine.compiler import kernel
from onebit.engine.labelled import Job, Steps, labelled_steps
from onebit.engine.logged import LogBatch, Pass, floored_probability, logged_action, pass_over_log
from onebit.engine.policy import RowPolicy
from onebit.engine.rounds import Packed, Scaling, Storage, forbid_others, no_update
from onebit.engine.rows import Row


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


class ClassifierPolicy(RowPolicy):
    """The base of a Classifier's policies."""

    job = "classifier"

    @abstractmethod
    def recipe(self) -> Recipe: ...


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


@kernel
def _draw(model: Any, workspace: Workspace) -> Play:
    action = sample(workspace.probabilities, workspace.draws)
    return Play(action, workspace.probabilities[action], workspace.scores, False)


@kernel
def _report(play: Play) -> tuple[int, float]:
    return play.action, play.probability


@kernel
def _look_up(workspace: Workspace, labels: Packed, number: int) -> tuple[int]:
    return (labels[0][number],)


@kernel
def _judge(workspace: Workspace, play: Play, size: int, answer: int, records: Packed, t: int) -> tuple[bool]:
    played, greedy, probability = records
    played[t], greedy[t], probability[t] = play.action, _greedy(play, workspace.draws), play.probability
    return (play.action == answer,)


@cache
def steps_for(recipe: Recipe, scaling: Scaling) -> Steps:
    explore = recipe.explore

    @kernel
    def assess(model: Any, workspace: Workspace) -> int:
        explore(model, workspace.rounds[0] + 1, workspace.scores, workspace.probabilities)
        return 1

    return labelled_steps(recipe, scaling, Job(Workspace, Play, assess, _draw, _report, _look_up, _judge))


@cache
def classifier_pass(recipe: Recipe, scaling: Scaling) -> Pass:
    score, explore, update = recipe.score, recipe.explore, recipe.update or no_update

    @kernel
    def visit(model: Any, workspace: Workspace, row: Row, log: LogBatch, t: int, offered: int) -> None:
        score(model, row, log.allowed, workspace.scores)
        forbid_others(log.allowed, workspace.scores)
        if len(log.reported) > 0:
            explore(model, workspace.rounds[0] + 1, workspace.scores, workspace.probabilities)
        if log.taught[t] >= 0:
            play = Play(logged_action(log, t), floored_probability(log, t, offered), workspace.scores, False)
            update(model, row, play, log.rewards[t] > 0.0, workspace.generator)

    return pass_over_log(recipe, scaling, Workspace, visit)
