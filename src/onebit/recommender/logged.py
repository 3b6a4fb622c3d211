"""A Recommender's compiled pass over logged decisions."""

from collections.abc import Callable
from functools import cache
from typing import Any

from onebit.engine.choice import epsilon_greedy
from onebit.engine.compiler import entry, kernel
from onebit.engine.logged import (
    Pass,
    Stretch,
    allow_logged,
    floored_probability,
    logged_action,
    logged_row,
    report_chances,
)
from onebit.engine.random import mix
from onebit.engine.rounds import Offer, Packed, Scaling, forbid_others
from onebit.engine.rows import fill
from onebit.recommender.rounds import Index, OfferWorkspace, Play, Recipe, Sampler, learner_for, next_offer

DRAWS = 64
"""A sampler's probabilities are its shares of this many draws. However few, they are unbiased."""


def _chances(recipe: Recipe) -> Callable[[Any, OfferWorkspace, Offer], None]:
    """The kernel (model, workspace, offer) that fills in the probabilities, and leaves the generator."""
    score, explore = recipe.score, recipe.explore

    if isinstance(explore, Index):
        compute = explore.compute

        @kernel
        def share_the_top(model: Any, workspace: OfferWorkspace, offer: Offer) -> None:
            score(model, offer, workspace.scores)
            compute(model, offer, workspace.scores)
            forbid_others(offer.allowed, workspace.scores)
            epsilon_greedy(workspace.scores, 0.0, workspace.probabilities)

        return share_the_top

    if isinstance(explore, Sampler):
        draw = explore.draw

        @kernel
        def count_draws(model: Any, workspace: OfferWorkspace, offer: Offer) -> None:
            fill(workspace.probabilities, 0.0)
            workspace.spare_generator[0] = mix(workspace.spare_generator[0] ^ ~workspace.generator[0])
            for _ in range(DRAWS):
                score(model, offer, workspace.scores)
                forbid_others(offer.allowed, workspace.scores)
                workspace.probabilities[draw(model, offer, workspace.scores, workspace.spare_generator)] += (
                    1.0 / DRAWS
                )

        return count_draws

    @kernel
    def exact_chances(model: Any, workspace: OfferWorkspace, offer: Offer) -> None:
        score(model, offer, workspace.scores)
        forbid_others(offer.allowed, workspace.scores)
        explore(model, offer, workspace.scores, workspace.probabilities)

    return exact_chances


@cache
def recommender_pass(recipe: Recipe, scaling: Scaling) -> Pass:
    """An update needs no scores, so a pass that only learns works out none."""
    Model = recipe.model
    Scaler, prepare = scaling
    chances, learn = _chances(recipe), learner_for(recipe)

    @entry
    def recommend_along(
        packed_model: Packed,
        packed_scaler: Packed,
        packed_workspace: Packed,
        packed_log: Packed,
        first: int,
        end: int,
        full_at: tuple[int, int],
    ) -> int:
        model, scaler = Model(*packed_model), Scaler(*packed_scaler)
        workspace, log, offered = OfferWorkspace(*packed_workspace), Stretch(*packed_log), -1
        for t in range(first, end):
            action, offered = logged_action(log, t), allow_logged(log, t, offered)
            if offered == 0:
                continue
            row = prepare(scaler, logged_row(log, t), action >= 0)
            if len(log.reported) > 0:
                chances(model, workspace, next_offer(workspace, row, log.allowed, offered))
                report_chances(log, t, workspace.probabilities)
            if action >= 0:
                play = Play(action, floored_probability(log, t, offered), True)
                learn(model, workspace, next_offer(workspace, row, log.live, offered), play, log.rewards[t])
                workspace.rounds[0] += 1
        return end

    return recommend_along
