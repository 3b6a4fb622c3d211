"""The round of a recommender, compiled for one policy: as single steps, and as a loop in an environment."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, cast

import numpy as np

from onebit.engine.arrays import Doubles, Flags, Generator, Indices, Longs, Singles
from onebit.engine.assessing import AssessStep, assess_step_for
from onebit.engine.choice import best, epsilon_greedy, sample
from onebit.engine.compiler import entry, kernel, step
from onebit.engine.random import mix, start_draws
from onebit.engine.rounds import Offer, Packed, Scaling, count_offered, forbid_others
from onebit.engine.rows import RawRow, Row
from onebit.envs.world import World


class Play(NamedTuple):
    action: int
    probability: float
    """NaN for an `Index` or a `Sampler`, in a loop that records no probabilities."""
    late: bool
    """Whether the model, or its scratch arrays, may have changed since the choice."""


class Index(NamedTuple):
    """How a policy plays when it takes the allowed action of highest index, with ties broken uniformly."""

    compute: Callable[[Any, Offer, Doubles], None]
    """(model, offer, scores): turn the allowed actions' scores into their indices."""


class Sampler(NamedTuple):
    """How a policy plays when it draws its own action, and can only estimate the chance of it."""

    draw: Callable[[Any, Offer, Doubles, Generator], int]
    """(model, offer, scores, generator) -> an allowed action"""
    chance: Callable[[Any, Offer, Doubles, int, Generator], float]
    """(model, offer, scores, action, spare generator) -> its probability, in (0, 1].
    A loop may skip it, so it must change nothing but scratch arrays."""


class Recipe(NamedTuple):
    """A policy's kernels. `score` changes nothing but scratch arrays.

    `explore` runs once for each decision, straight after `score`, and may bring caches up to date.
    """

    model: Callable[..., Any]
    """The named tuple of arrays and parameters that each kernel takes first."""
    score: Callable[[Any, Offer, Doubles], None]
    """(model, offer, scores): fill in the allowed actions' estimates, whose top is the greedy answer."""
    explore: Callable[[Any, Offer, Doubles, Doubles], None] | Index | Sampler
    """(model, offer, scores, probabilities): fill in each action's chance. It may overwrite the scores."""
    update: Callable[[Any, Offer, Play, float, Generator], None]
    """(model, offer, play, reward, generator). The offer's `context`, `offered` and `round` are those of
    the choice; the rest is as it stands now, and `allowed` holds every action that there is."""
    forget: Callable[[Any, float], None] | None
    """(model, keep): weigh all past feedback by `keep`. It runs before each update, given a half-life.
    None for a policy that cannot forget."""
    ball: Callable[[Any, Offer, Generator], None] | None = None
    """(model, offer, generator): write the point of the unit ball to play into `offer.items[0]`."""
    prepare: Callable[[Any, Offer], None] | None = None
    """(model, offer): runs before each decision, also one of a log. It may change the model."""
    withdraw: Callable[[Any, Offer, int], None] | None = None
    """(model, offer, action): undo an update with a reward of 0. With it, late noes are anticipated."""

    @property
    def storage(self) -> None:
        """A recommender's model does not grow as it learns."""


class OfferWorkspace(NamedTuple):
    """What a round works with besides the model and the scaler."""

    generator: Generator
    rounds: Longs
    scores: Doubles
    probabilities: Doubles
    draws: Generator
    items: Singles
    items_version: Longs
    spare_generator: Generator
    keep: float
    """What each feedback leaves of the weight of those before it."""


class Steps(NamedTuple):
    choose: Callable[[Packed, Packed, Packed, Packed, Flags, int], tuple[int, int, float, int, int]]
    """-> the scaled row's length, the action, its probability, how many were offered and the round.
    The last argument is 0, or the length of the scaled row that the scaler holds, to use that again."""
    assess: AssessStep
    learn: Callable[[Packed, Packed, Packed, Flags, int, int, Packed, float], None]
    withdraw: Callable[[Packed, Packed, Packed, Flags, int, int], None]
    chance: Callable[[Packed, Packed, Packed, Flags, int], float] | None
    """Of any action, straight after `choose`. None where that leaves all the probabilities."""


@kernel
def next_offer(workspace: OfferWorkspace, row: Row, allowed: Flags, offered: int) -> Offer:
    return Offer(
        row, workspace.items, allowed, offered, workspace.rounds[0] + 1, workspace.items_version[0] + 1
    )


@kernel
def _keep_all(model: Any, keep: float) -> None:
    pass


@kernel
def nothing_to_prepare(model: Any, offer: Offer) -> None:
    pass


@kernel
def _same_offer(world: Any, round: int, items: Singles, allowed: Flags, generator: Generator) -> bool:
    return False


def player_for(recipe: Recipe, on_ball: bool) -> Callable[[Any, OfferWorkspace, Offer, bool], Play]:
    """The kernel (model, workspace, offer, whether the probability is wanted) -> play."""
    explore, ball = recipe.explore, recipe.ball
    prepare, score_offer = recipe.prepare or nothing_to_prepare, recipe.score

    @kernel
    def score(model: Any, offer: Offer, scores: Doubles) -> None:
        prepare(model, offer)
        score_offer(model, offer, scores)

    if on_ball and ball:

        @kernel
        def play_on_ball(model: Any, workspace: OfferWorkspace, offer: Offer, wanted: bool) -> Play:
            ball(model, offer, workspace.draws)
            workspace.items_version[0] += 1
            return Play(0, 1.0, False)

        return play_on_ball

    if isinstance(explore, Index):
        compute = explore.compute

        @kernel
        def play_highest(model: Any, workspace: OfferWorkspace, offer: Offer, wanted: bool) -> Play:
            score(model, offer, workspace.scores)
            compute(model, offer, workspace.scores)
            if offer.offered < len(workspace.scores):
                forbid_others(offer.allowed, workspace.scores)
            action, probability = best(workspace.scores, workspace.draws), np.nan
            if wanted:
                epsilon_greedy(workspace.scores, 0.0, workspace.probabilities)
                probability = workspace.probabilities[action]
            return Play(action, probability, False)

        return play_highest

    if isinstance(explore, Sampler):
        draw, chance = explore

        @kernel
        def play_drawn(model: Any, workspace: OfferWorkspace, offer: Offer, wanted: bool) -> Play:
            score(model, offer, workspace.scores)
            forbid_others(offer.allowed, workspace.scores)
            action, probability = draw(model, offer, workspace.scores, workspace.draws), np.nan
            if wanted:
                workspace.spare_generator[0] = mix(~workspace.draws[0])
                probability = chance(model, offer, workspace.scores, action, workspace.spare_generator)
            return Play(int(action), probability, False)

        return play_drawn

    @kernel
    def play_exact(model: Any, workspace: OfferWorkspace, offer: Offer, wanted: bool) -> Play:
        score(model, offer, workspace.scores)
        forbid_others(offer.allowed, workspace.scores)
        explore(model, offer, workspace.scores, workspace.probabilities)
        action = sample(workspace.probabilities, workspace.draws)
        return Play(action, workspace.probabilities[action], False)

    return play_exact


def learner_for(recipe: Recipe) -> Callable[[Any, OfferWorkspace, Offer, Play, float], None]:
    update, forget = recipe.update, recipe.forget or _keep_all

    @kernel
    def learn(model: Any, workspace: OfferWorkspace, offer: Offer, play: Play, reward: float) -> None:
        if workspace.keep < 1.0:
            forget(model, workspace.keep)
        update(model, offer, play, reward, workspace.generator)

    return learn


@cache
def steps_for(recipe: Recipe, scaling: Scaling, on_ball: bool = False) -> Steps:
    """Each entry is compiled on its first call."""
    Model, score, withdraw = recipe.model, recipe.score, cast(Any, recipe.withdraw)
    Scaler, prepare = scaling
    play_offer, learn = player_for(recipe, on_ball), learner_for(recipe)

    @step
    def choose_step(
        model: Packed, scaler: Packed, workspace: Packed, raw: Packed, allowed: Flags, scaled: int
    ) -> tuple[int, int, float, int, int]:
        buffers, at = Scaler(*scaler), OfferWorkspace(*workspace)
        if scaled == 0:
            scaled = len(prepare(buffers, RawRow(*raw), True).indices)
        row = Row(buffers.row_indices[:scaled], buffers.row_values[:scaled])
        offer = next_offer(at, row, allowed, count_offered(allowed))
        start_draws(at.generator, offer.round, at.draws)
        play = play_offer(Model(*model), at, offer, True)
        at.rounds[0] += 1
        return scaled, play.action, play.probability, offer.offered, offer.round

    @kernel
    def assess_row(model: Any, at: OfferWorkspace, row: Row, allowed: Flags) -> int:
        score(model, next_offer(at, row, allowed, count_offered(allowed)), at.scores)
        forbid_others(allowed, at.scores)
        return 1

    assess_step = assess_step_for(Model, OfferWorkspace, scaling, assess_row)

    @step
    def learn_step(
        model: Packed,
        workspace: Packed,
        row: Packed,
        live: Flags,
        offered: int,
        round: int,
        play: Packed,
        reward: float,
    ) -> None:
        at = OfferWorkspace(*workspace)
        offer = Offer(Row(*row), at.items, live, offered, round, at.items_version[0] + 1)
        learn(Model(*model), at, offer, Play(*play), reward)

    @step
    def withdraw_step(
        model: Packed, workspace: Packed, row: Packed, live: Flags, round: int, action: int
    ) -> None:
        at = OfferWorkspace(*workspace)
        withdraw(Model(*model), Offer(Row(*row), at.items, live, 1, round, at.items_version[0] + 1), action)

    chance = cast(Any, recipe.explore.chance if isinstance(recipe.explore, Sampler) else None)

    @step
    def chance_step(model: Packed, workspace: Packed, row: Packed, allowed: Flags, action: int) -> float:
        at = OfferWorkspace(*workspace)
        offer = next_offer(at, Row(*row), allowed, count_offered(allowed))
        return float(chance(Model(*model), offer, at.scores, action, at.spare_generator))

    return Steps(choose_step, assess_step, learn_step, withdraw_step, chance_step if chance else None)


@cache
def loop_for(recipe: Recipe, world: World, on_ball: bool) -> Callable[..., None]:
    """Many rounds with no context, made of the same parts as the steps."""
    Model, (Environment, reward_of, gap_of, _) = recipe.model, world
    changes, present = world.present is not None, world.present or _same_offer
    play_offer, learn = player_for(recipe, on_ball), learner_for(recipe)

    @entry
    def replay(
        packed_model: Packed,
        packed_workspace: Packed,
        packed_row: Packed,
        packed_world: Packed,
        generator: Generator,
        live: Flags,
        allowed: Flags,
        played: Indices,
        rewards: Doubles,
        gaps: Doubles,
        probabilities: Doubles,
    ) -> None:
        model, workspace, row = Model(*packed_model), OfferWorkspace(*packed_workspace), Row(*packed_row)
        environment, offered = Environment(*packed_world), count_offered(allowed)
        wanted = len(probabilities) > 0
        for t in range(len(played)):
            if changes:
                workspace.items_version[0] += present(
                    environment, workspace.rounds[0] + 1, workspace.items, allowed, generator
                )
                offered = count_offered(allowed)
            offer = next_offer(workspace, row, allowed, offered)
            start_draws(workspace.generator, offer.round, workspace.draws)
            play = play_offer(model, workspace, offer, wanted)
            reward = float(reward_of(environment, offer, play.action, generator))
            played[t], rewards[t], gaps[t] = play.action, reward, gap_of(environment, offer, play.action)
            if wanted:
                probabilities[t] = play.probability
            learn(model, workspace, next_offer(workspace, row, live, offered), play, reward)
            workspace.rounds[0] += 1

    return replay
