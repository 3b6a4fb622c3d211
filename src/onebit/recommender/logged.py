"""A Recommender's compiled pass over logged decisions."""

from collections.abc import Callable
from functools import cache
from typing import Any

from onebit.engine.compiler import kernel
from onebit.engine.logged import LogBatch, Pass, floored_probability, logged_action, pass_over_log
from onebit.engine.random import mix
from onebit.engine.rounds import Offer, Scaling, forbid_others
from onebit.engine.rows import Row, fill
from onebit.recommender.rounds import (
    OfferWorkspace,
    Play,
    Recipe,
    Sampler,
    learner_for,
    next_offer,
    nothing_to_prepare,
    player_for,
)

DRAWS = 64
"""A sampler's probabilities are its shares of this many draws. However few, they are unbiased."""


def _chances(recipe: Recipe) -> Callable[[Any, OfferWorkspace, Offer, bool], object]:
    """A kernel like `player_for`'s that fills in every action's probability, and leaves the generator."""
    if not isinstance(recipe.explore, Sampler):
        return player_for(recipe, on_ball=False)
    score, draw = recipe.score, recipe.explore.draw

    @kernel
    def count_draws(model: Any, workspace: OfferWorkspace, offer: Offer, wanted: bool) -> None:
        fill(workspace.probabilities, 0.0)
        workspace.spare_generator[0] = mix(workspace.spare_generator[0] ^ ~workspace.generator[0])
        for _ in range(DRAWS):
            score(model, offer, workspace.scores)
            forbid_others(offer.allowed, workspace.scores)
            action = draw(model, offer, workspace.scores, workspace.spare_generator)
            workspace.probabilities[action] += 1.0 / DRAWS

    return count_draws


@cache
def recommender_pass(recipe: Recipe, scaling: Scaling) -> Pass:
    """An update needs no scores, so a pass that only learns works out none."""
    chances, learn = _chances(recipe), learner_for(recipe)
    prepare = recipe.prepare or nothing_to_prepare

    @kernel
    def visit(model: Any, workspace: OfferWorkspace, row: Row, log: LogBatch, t: int, offered: int) -> None:
        if len(log.reported) > 0:
            chances(model, workspace, next_offer(workspace, row, log.allowed, offered), True)
        else:
            prepare(model, next_offer(workspace, row, log.allowed, offered))
        if log.taught[t] >= 0:
            play = Play(logged_action(log, t), floored_probability(log, t, offered), True)
            learn(model, workspace, next_offer(workspace, row, log.live, offered), play, log.rewards[t])

    return pass_over_log(recipe, scaling, OfferWorkspace, visit)
