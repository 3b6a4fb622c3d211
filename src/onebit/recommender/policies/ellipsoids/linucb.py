from onebit.engine.parameters import parameter
from onebit.recommender.policies.ellipsoids.base import FACTOR, RIDGE, EllipsoidPolicy
from onebit.recommender.policies.ellipsoids.oful import RECIPE, OFULRule
from onebit.recommender.rounds import Recipe


class LinUCB(EllipsoidPolicy):
    """Ridge regression of the reward, played with a confidence bonus of constant width.

    With Z = lam I + sum xx' and w = Z^-1 sum r x, it plays the top of x.w + alpha sqrt(x' Z^-1 x).
    A round costs O(N d + d^2) on N fixed items, O(N d^2) when they change or each action has its own
    model, and O(d^3) on the unit ball.

    Li, Chu, Langford and Schapire (2010). A constant width has no regret bound; `OFUL`'s has one.

    >>> import onebit
    >>> world = onebit.envs.Linear([[1, 0], [0, 1], [-1, 0]], [0.8, -0.6])
    >>> onebit.simulate(world, LinUCB(), rounds=2000, seed=0).regret < 100
    True
    """

    name = "linucb"
    unit_rewards = False

    alpha: float = parameter(1.0, FACTOR, "The bonus's width.")
    lam: float = parameter(1.0, RIDGE, "The ridge.")

    def constants(self) -> dict[str, OFULRule]:
        """With no noise, OFUL's width is its constant term."""
        return {"rule": OFULRule(sigma=0.0, confidence=0.0, bias=self.alpha)}

    def recipe(self) -> Recipe:
        return RECIPE
