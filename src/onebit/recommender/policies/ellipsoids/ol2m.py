import math
from typing import NamedTuple

from onebit.engine.arrays import Doubles, Generator
from onebit.engine.compiler import kernel
from onebit.engine.parameters import NOT_NEGATIVE, Number, OneOf, parameter
from onebit.engine.rounds import Offer
from onebit.engine.rows import assign, inner
from onebit.recommender.policies.ellipsoids.base import FACTOR, RIDGE, EllipsoidPolicy
from onebit.recommender.policies.ellipsoids.lazy import keep_plan, plan_fits, plan_is_fresh, settle_tie
from onebit.recommender.policies.ellipsoids.model import EllipsoidModel, forget, newton_step, played, score
from onebit.recommender.policies.ellipsoids.optimism import play_best_action, play_best_point
from onebit.recommender.policies.ellipsoids.projection import project
from onebit.recommender.rounds import Play, Recipe

_FADED = 0.4
"""A model with less feedback left than this has its first width again. The tuned one would fade to 0."""


class OL2M(EllipsoidPolicy):
    """Online Newton steps on a logistic model, played by its upper confidence bound.

    It plays the top of x.w + sqrt(gamma x' Z^-1 x). With beta = 1 / (2 (1 + e^norm)), a reward r adds
    beta xx' / 2 to Z and (r - sigmoid(x.w)) Z^-1 x to w, which is then projected, in the norm of Z, onto
    |w| <= norm. The tuned gamma is eta ln(det Z / lam^d), and either width starts at lam norm^2.

    On N fixed items a round costs O(N d + d^2), and O(N d^2) when they change. A projection adds a few
    times d^2, and O(d^3) at worst. The unit ball is solved exactly in O(d^3), which `lazy` makes rare.

    Zhang, Yang, Jin, Xiao and Zhou (2016). Regret is O(d sqrt(T)), up to logarithms and a factor e^norm,
    for the theoretical width, |x| <= 1, no half-life, and a chance of a yes of sigmoid(x.w*) with
    |w*| <= norm. It cannot learn a chance below sigmoid(-norm): for 1 in 200, norm must be 5.3 or more.

    >>> import onebit
    >>> world = onebit.envs.Logistic([[1, 0], [0, 1], [-1, 0]], [0.8, -0.6])
    >>> onebit.simulate(world, OL2M(), rounds=2000, seed=0).regret < 100
    True
    """

    name = "ol2m"

    norm: float = parameter(1.0, Number(0, 100, "(]"), "A bound on the length of the true weights.")
    lam: float = parameter(1.0, RIDGE, "The ridge.")
    width: str = parameter("tuned", OneOf(("tuned", "theoretical")), "The rule for the bonus's width.")
    eta: float = parameter(0.1, FACTOR, "The tuned squared width, for each unit of ln det Z.")
    delta: float = parameter(0.05, Number(0, 1), "The theoretical width's chance of failing.")
    lazy: float = parameter(0.0, NOT_NEGATIVE, "Repeat an action until det Z has grown by this share.")

    def constants(self) -> dict[str, "OL2MRule"]:
        beta = 0.5 / (1.0 + math.exp(self.norm))
        theoretical = self.width == "theoretical"
        return {"rule": OL2MRule(self.norm, beta, theoretical, self.eta, self.delta, self.lazy)}

    def forget_action(self, model: EllipsoidModel, action: int) -> None:
        model.plan_expiry[0] = 0.0

    def recipe(self) -> Recipe:
        return Recipe(EllipsoidModel, score, explore, update, forget, ball)


class OL2MRule(NamedTuple):
    norm: float
    beta: float
    theoretical: bool
    eta: float
    delta: float
    lazy: float


@kernel
def set_widths(model: EllipsoidModel) -> None:
    norm, beta, theoretical, eta, delta, _ = model.rule
    for number in range(len(model.gammas)):
        gamma, log_det = model.lam * norm**2, model.log_dets[number]
        informed = model.counts[number] >= _FADED
        if informed and theoretical:
            n = max(model.counts[number], 2.0)
            tau = math.log(2.0 * math.ceil(2.0 * math.log2(n)) * n * n) - math.log(delta)
            gamma += 8.0 * norm + (8.0 / beta + 16.0 * norm / 3.0) * tau + 2.0 / beta * log_det
        elif informed:
            gamma = eta * log_det
        model.gammas[number] = gamma


@kernel
def explore(model: EllipsoidModel, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    if plan_is_fresh(model) and plan_fits(model, offer):
        assign(probabilities, 1.0, model.plan)
        return
    set_widths(model)
    play_best_action(model, offer, scores, probabilities)
    if model.rule.lazy > 0.0:
        keep_plan(model, offer, probabilities, model.rule.lazy)


@kernel
def ball(model: EllipsoidModel, offer: Offer, generator: Generator) -> None:
    if plan_is_fresh(model):
        assign(offer.items[0], 1.0, model.plan)
        return
    set_widths(model)
    play_best_point(model, offer)
    if model.rule.lazy > 0.0:
        keep_plan(model, offer, model.item_vector, model.rule.lazy)


@kernel
def update(model: EllipsoidModel, offer: Offer, play: Play, reward: float, generator: Generator) -> None:
    ellipsoid = played(model, offer, play.action)
    chance = 0.5 + 0.5 * math.tanh(0.5 * inner(ellipsoid.x, ellipsoid.weights))
    newton_step(model, offer, play.action, model.rule.beta / 2.0, reward - chance)
    project(ellipsoid.inverse, ellipsoid.weights, model.rule.norm, ellipsoid.basis, ellipsoid.work)
    if len(offer.allowed) > 1:  # On the unit ball the plan is a point.
        settle_tie(model, play.action)
