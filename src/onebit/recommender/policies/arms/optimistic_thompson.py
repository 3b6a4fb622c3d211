from typing import ClassVar

from onebit.recommender.policies.arms.thompson import Thompson


class OptimisticThompson(Thompson):
    """Thompson sampling in which a draw below an action's posterior mean is raised to that mean.

    So doubt about an action can only count in its favour. The cost, the estimated probability and the
    half-life are as in `Thompson`.

    May, Korda, Lee and Leslie (2012). For independent rewards, its mean reward tends to the best action's.

    >>> import onebit
    >>> world = onebit.envs.Bernoulli([0.2, 0.8])
    >>> onebit.simulate(world, OptimisticThompson(), rounds=1000).regret < 20
    True
    """

    name = "optimistic-thompson"
    _optimistic: ClassVar[bool] = True
