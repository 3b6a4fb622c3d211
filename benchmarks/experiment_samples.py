"""The Experiment's `auto`: samples used at equal guarantees, and how often its answer is wrong."""

import numpy as np
import polars as pl
from scipy.stats import norm
from support import data
from support.ape import ape
from support.measure import at_most

from onebit import pareto
from onebit.engine.registry import resolve
from onebit.envs.world import COIN, NORMAL
from onebit.experiment import loop as sources
from onebit.experiment.learner import ExperimentLearner

DELTA, RUNS = 0.1, 100
CROWD = [[0.5, 0.5]] * 10 + [[0.399, 0.399]] * 10
LADDER = [[0.3 + 0.101 * step] * 3 for step in range(5)]
RARE = [[0.04, 0.01], [0.01, 0.04], [0.0399, 0.0099], [0.0299, 0.0], [0.0, 0.0299]]
HARD = {
    "20 arms, ties and gaps just over epsilon": (CROWD, 0.1, 0.0),
    "the same, with identical objectives": (CROWD, 0.1, 1.0),
    "the same, with opposed objectives": (CROWD, 0.1, -1.0),
    "a ladder of gaps just over epsilon": (LADDER, 0.1, 0.5),
    "rare events": (RARE, 0.01, 0.5),
}
"""Bernoulli means, epsilon, and the correlation of the normal variables behind the objectives."""


def new_learner(
    policy: str, means: np.ndarray, bounded: bool, epsilon: float, seed: int
) -> ExperimentLearner:
    arms, objectives = means.shape
    each = np.full(objectives, bounded), np.full(objectives, epsilon)
    return ExperimentLearner(resolve(policy, "experiment"), arms, *each, delta=DELTA, seed=seed)


def run(
    policy: str, source: sources.Source, bounded: bool, epsilon: float, seed: int
) -> tuple[np.ndarray, int]:
    learner, rounds = new_learner(policy, source.means, bounded, epsilon, seed), 2**14
    records = np.empty(rounds, np.int32), np.empty(rounds), np.empty((rounds, source.means.shape[1]))
    while not learner.done and learner.samples < 10**7:
        learner.replay(source, *records)
    return learner.front(), learner.samples


def is_wrong(answer: np.ndarray, means: np.ndarray, epsilon: float) -> bool:
    return (pareto.front(means) & ~answer).any() or (answer & ~pareto.epsilon_front(means, epsilon)).any()


def quarter_disc() -> None:
    used = []
    for seed in range(10):
        radii, angles = np.random.default_rng(seed).random((2, 30, 1))
        means = np.sqrt(radii) * np.hstack([np.cos(angles * np.pi / 2), np.sin(angles * np.pi / 2)])
        for draw in range(5 * seed, 5 * seed + 5):
            runs = [
                run(each, sources.drawn(COIN, means, seed=draw), True, 0.2, draw)
                for each in ("auto", "epsilon-pareto")
            ]
            used.append([samples for _, samples in (*runs, ape(means, True, 0.2, DELTA, draw))])
    ours, thesis, peer = np.mean(used, axis=0)
    detail = f"auto {ours:,.0f}; epsilon-pareto {thesis:,.0f}; APE {peer:,.0f}"
    at_most("30 arms, samples over the thesis's", ours / thesis, 0.5, "x", detail)


def cov_boost() -> None:
    table = pl.read_csv(data.locate("pareto/covboost.csv"))
    means = table.select("^mean_.*$").to_numpy() / np.sqrt(table.select("^var_.*$").to_numpy())
    ours = [run("auto", sources.drawn(NORMAL, means, seed=seed), False, 0.0, seed) for seed in range(100)]
    peer = np.mean([ape(means, False, 0.0, DELTA, seed)[1] for seed in range(100)])
    wrong = sum(is_wrong(answer, means, 0.0) for answer, _ in ours)
    samples = np.mean([samples for _, samples in ours])
    at_most(
        "COV-BOOST, samples", samples / 1000, 25, "k", f"APE {peer:,.0f}; {wrong} of auto's 100 answers wrong"
    )


def hard_instances() -> None:
    for what, (listed, epsilon, correlation) in HARD.items():
        means, wrong, used = np.array(listed), 0, 0
        arms, objectives = means.shape
        covariance = np.full((objectives, objectives), correlation) + (1 - correlation) * np.eye(objectives)
        for seed in range(RUNS):
            shape = arms, 300_000 // arms
            latent = np.random.default_rng(seed).multivariate_normal(np.zeros(objectives), covariance, shape)
            streams = [iter(each) for each in (latent < norm.ppf(means)[:, None]).astype(float)]
            learner = new_learner("auto", means, True, epsilon, seed)
            while not learner.done:
                arm, _, detail = learner.choose(learner.trial.live)
                learner.learn(arm, detail, next(streams[arm]))
            wrong, used = wrong + is_wrong(learner.front(), means, epsilon), used + learner.samples
        at_most(what, 100 * wrong / RUNS, 100 * DELTA, "%", f"wrong, with {used / RUNS:,.0f} samples a run")


if __name__ == "__main__":
    print(__doc__)
    quarter_disc()
    cov_boost()
    hard_instances()
