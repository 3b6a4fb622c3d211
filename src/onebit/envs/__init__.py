"""Synthetic environments whose best action is known, so that `simulate` and `compare` can measure regret."""

from onebit.envs.adversarial import Adversarial
from onebit.envs.bernoulli import Bernoulli
from onebit.envs.gaussian import Gaussian
from onebit.envs.linear import Linear
from onebit.envs.logistic import Logistic

__all__ = ["Adversarial", "Bernoulli", "Gaussian", "Linear", "Logistic"]
