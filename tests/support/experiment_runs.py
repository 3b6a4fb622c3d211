"""Running an experiment's policy on arms with known means, in standard units."""

import numpy as np

from onebit.engine.registry import resolve
from onebit.experiment.learner import ExperimentLearner


def learner_for(spec, means, epsilon=0.0, bounded=True, seed=0, **settings):
    arms, objectives = np.shape(means)
    bounded, epsilon = np.full(objectives, bounded), np.full(objectives, epsilon, float)
    return ExperimentLearner(resolve(spec, "experiment"), arms, bounded, epsilon, seed=seed, **settings)


def play(learner, means, rounds=10**6, rng=None):
    """Immediate feedback until it is done: coin flips with `rng`, and the means themselves without."""
    means, played = np.asarray(means, float), []
    while not learner.done and len(played) < rounds:
        arm, _, detail = learner.choose(learner.trial.live)
        learner.learn(arm, detail, (rng.random(means.shape[1]) < means[arm]) * 1.0 if rng else means[arm])
        played.append(arm)
    return played


def run_compiled(learner, source):
    """Until it is done, in the loop that simulations use."""
    rounds, objectives = 2**14, source.means.shape[1]
    records = np.empty(rounds, np.int32), np.empty(rounds), np.empty((rounds, objectives))
    while not learner.done and learner.samples < 10**6:
        learner.replay(source, *records)
    return learner


def run_on_samples(learner, samples):
    """Each arm gets its own samples in turn, from arms x draws x objectives."""
    streams = [iter(each) for each in np.asarray(samples, float)]
    while not learner.done:
        arm, _, detail = learner.choose(learner.trial.live)
        learner.learn(arm, detail, next(streams[arm]))
    return learner


def answer(learner):
    return np.flatnonzero(learner.front()).tolist()
