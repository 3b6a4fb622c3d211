"""Lazy updating: play as before until det Z has grown by a set factor, or the choice is a different one."""

import math

from onebit.engine.arrays import Doubles
from onebit.engine.compiler import kernel
from onebit.engine.rounds import Offer
from onebit.engine.rows import fill
from onebit.recommender.policies.ellipsoids.model import EllipsoidModel, has_context, has_items


@kernel
def _log_det(model: EllipsoidModel) -> float:
    total = 0.0
    for number in range(len(model.log_dets)):
        total += model.log_dets[number]
    return total


@kernel
def plan_is_fresh(model: EllipsoidModel) -> bool:
    return bool(model.plan_expiry[0] > 0.0 and _log_det(model) <= model.plan_expiry[0])


@kernel
def plan_fits(model: EllipsoidModel, offer: Offer) -> bool:
    """Whether it was made for these very actions."""
    same = not has_context(offer) and (not has_items(offer) or model.items_version[0] == offer.items_version)
    for k in range(len(offer.allowed)):
        same &= offer.allowed[k] == model.planned_for[k]
    return same


@kernel
def keep_plan(model: EllipsoidModel, offer: Offer, plan: Doubles, growth: float) -> None:
    for k in range(len(plan)):
        model.plan[k] = plan[k]
    for k in range(len(offer.allowed)):
        model.planned_for[k] = offer.allowed[k]
    model.plan_expiry[0] = 0.0 if has_context(offer) else _log_det(model) + math.log1p(growth)


@kernel
def settle_tie(model: EllipsoidModel, action: int) -> None:
    """Of actions that tied, the first to be heard of is the one to repeat."""
    if 0.0 < model.plan[action] < 1.0:
        fill(model.plan, 0.0)
        model.plan[action] = 1.0
