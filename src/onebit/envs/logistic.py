"""One bit of feedback on a value that is linear in the arm's features."""

from numpy.typing import ArrayLike

from onebit.envs.featured import Featured
from onebit.envs.world import LOGIT, PROBIT, SIGN
from onebit.errors import InputError, quote, suggest

LINKS = {"logit": LOGIT, "probit": PROBIT, "sign": SIGN}


class Logistic(Featured):
    """The arm x pays 1 or 0, with a chance that rises with z = x . `weights` (Zhang et al. 2016).

    With `link` "logit" the chance is 1 / (1 + exp(-z)). With "probit" it is the normal distribution
    function of z. With "sign" the arm pays just when z is positive, and half the time when it is 0.

    `arms` is arms x features; or rounds x arms x features, for a set that changes each round; or None, to
    let the policy play any point of the unit ball. Regret is in z, whatever the link: the sum, over the
    rounds, of the highest z on offer less that of the arm played.

    >>> import onebit
    >>> world = onebit.envs.Logistic([[1, 0], [0, 1], [-1, 0]], weights=[2, 0], link="probit")
    >>> onebit.simulate(world, "ucb1", rounds=1000).mean_reward > 0.9
    True
    """

    _default_policies = ("auto", "ol2m", "linucb")

    def __init__(self, arms: ArrayLike | None, weights: ArrayLike, *, link: str = "logit") -> None:
        if not isinstance(link, str) or link not in LINKS:
            raise InputError(f"There is no link {quote(link)}. {suggest(link, LINKS)}")
        self.link = link
        super().__init__(arms, weights, LINKS[link], 0.0, f"{link} link")

    def __repr__(self) -> str:
        return f"Logistic({self._arguments()}, link={self.link!r})"
