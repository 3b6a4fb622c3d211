"""The specs that the contract tests run on. A new policy joins by being registered.

If any comes from outside the package, as with `pytest -p its_module`, only those run in OF_EVERY_JOB.
"""

from onebit.engine.registry import catalogue, resolve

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

TAGGER_POLICIES = [policy for policy in catalogue() if policy.job == "tagger"]
TAGGER_DEFAULTS = [policy.name for policy in TAGGER_POLICIES]
CAPPABLE = [policy.name for policy in TAGGER_POLICIES if "max_tags" in policy.parameters()]
TAGGER_SPECS = [
    *TAGGER_DEFAULTS,
    *(f"{name}:max_tags=2" for name in CAPPABLE),
    "bpas:epsilon=0.3,C=0.5,variant=II",
    "bpas:step=shared",
    "second-order-multilabel:diagonal=true",
    "second-order-multilabel:link=logistic,R=2,costs=falling",
]

OF_EVERY_JOB = {
    f"{job}-{spec}": resolve(spec, job)
    for job, specs in [("classifier", SPECS), ("tagger", TAGGER_SPECS)]
    for spec in specs
}
OF_EVERY_JOB = {
    name: policy for name, policy in OF_EVERY_JOB.items() if not policy.__module__.startswith("onebit.")
} or OF_EVERY_JOB
