"""Synthetic environments whose best action is known, so that `simulate` and `compare` can measure regret."""

from onebit.envs.adversarial import Adversarial
from onebit.envs.featured import Linear, Logistic
from onebit.envs.fixed import Bernoulli, Gaussian

__all__ = ["Adversarial", "Bernoulli", "Gaussian", "Linear", "Logistic"]
