"""Small experiments that any policy can run."""

import numpy as np
from problems import without_id

import onebit
from onebit.engine.registry import catalogue

NAMES = [policy.name for policy in catalogue() if policy.job == "experiment"]
MEANS = {"a": (0.9, 0.3), "b": (0.3, 0.9), "c": (0.1, 0.1), "d": (0.2, 0.05), "new": (0.99, 0.99)}


class Lab:
    """An experiment on four arms, with two objectives if its policy takes them, and its measurements."""

    def __init__(self, policy, **settings):
        settings = {"policy": policy, "epsilon": 0.2, "budget": 2000, "seed": 0} | settings
        self.random, self.objectives = np.random.default_rng(1), ["x", "y"]
        try:
            self.agent = onebit.Experiment(list("abcd"), {"x": "max", "y": "max"}, **settings)
        except onebit.InputError:
            self.agent, self.objectives = onebit.Experiment(list("abcd"), {"x": "max"}, **settings), ["x"]

    def answer(self, decision):
        chances = zip(self.objectives, MEANS[decision.action], strict=False)
        self.agent.learn(decision.id, {name: self.random.random() < chance for name, chance in chances})
        return without_id(decision)

    def play(self, rounds, **options):
        return [self.answer(self.agent.choose(**options)) for _ in range(rounds)]

    def finish(self):
        for _ in range(10_000):
            if self.agent.done:
                return self.agent.result()
            self.play(1)
        raise AssertionError("It ran past its budget.")
