"""The specs that the contract tests run on. A new policy joins by being registered."""

from onebit.policies.registry import catalogue

POLICIES = [policy for policy in catalogue() if policy.job == "classifier"]
DEFAULTS = [policy.name for policy in POLICIES]
VARIANTS = [
    "banditron:epsilon=1,decay=0.3",
    "bpa:epsilon=0.2,C=inf",
    "bpa:epsilon=0.5,decay=0.5,C=0.5,variant=II",
    "confidit:alpha=0.6",
    "confidit:diagonal=true",
    "confidit:norm=2",
    "confidit:projection=true",
    "kbpa:kernel=laplace,margin=0,epsilon=0.1,C=inf,budget=20",
    "kbpa:kernel=polynomial,degree=2,variant=II",
    "pab:epsilon=0.4,rho=0",
    "policy-gradient:eta=0.2,lam=0.01,reward=3,penalty=-0.5",
    "pa:C=inf",
    "pa:C=0.5,variant=II",
    "one-vs-all:learner=perceptron",
    "all-vs-all:learner=perceptron",
]
SPECS = DEFAULTS + VARIANTS
