"""The published policies with late feedback, changing arms and settings that they cannot serve."""

import numpy as np
import pytest
from experiment_runs import answer, learner_for, play

import onebit
from onebit.experiment.rounds import CERTAIN, FINISHED

MEANS = np.array([[0.9, 0.5], [0.5, 0.9], [0.1, 0.1], [0.5, 0.2]])
FIXED_SIZES = ["epsilon-pareto", "spac"]
FIXED_BUDGET = ["uniform", "ucb-e", "successive-rejects"]
EARNING = ["pareto-ucb1", "scalarized-ucb1", "annealing-scalarized"]
each_policy = pytest.mark.parametrize("spec", FIXED_SIZES + FIXED_BUDGET + EARNING)


def means_for(spec):
    return MEANS[:, :1].copy() if spec == "ucb-e" else MEANS


@each_policy
def test_choices_without_answers_are_spread_evenly(spec):
    learner = learner_for(spec, means_for(spec), 0.5, budget=500)
    pulls = np.bincount([learner.choose(learner.trial.live)[0] for _ in range(1000)])
    assert 220 < pulls.min() <= pulls.max() < 280


@each_policy
def test_an_arm_that_never_answers_is_not_flooded(spec):
    learner = learner_for(spec, means := means_for(spec), 0.5, budget=5000)
    for _ in range(1000):
        arm, _, detail = learner.choose(learner.trial.live)
        if arm != 2:
            learner.learn(arm, detail, means[arm])
    assert 100 < learner.trial.issued[2] < 550
    assert not learner.done


@each_policy
def test_only_allowed_arms_get_a_chance_even_if_all_were_dropped(spec):
    learner = learner_for(spec, means := means_for(spec), 0.5, budget=600)
    while not learner.done:
        play(learner, means, 25)
        learner.choose(np.array([False, False, True, True]))
        assert learner.trial.probabilities[2:].sum() == pytest.approx(1)
        assert not learner.trial.probabilities[:2].any()


def test_the_scalarization_is_drawn_uniformly_though_after_the_arm():
    learner = learner_for("scalarized-ucb1:weights=3", MEANS)
    play(learner, MEANS, 3000)
    assert np.abs(learner.model.counts.sum(axis=1) - 1000).max() < 90


@pytest.mark.parametrize("spec", FIXED_SIZES)
def test_stages_wait_for_lost_measurements(spec):
    learner, rng = learner_for(spec, MEANS, 0.5), np.random.default_rng(0)
    while not learner.done:
        arm, _, detail = learner.choose(learner.trial.live)
        if rng.random() < (0.3, 0.9, 0.9, 0.9)[arm]:
            learner.learn(arm, detail, MEANS[arm])
    assert learner.status == CERTAIN
    assert learner.trial.counts[0] == learner.model.sizes[1]


@pytest.mark.parametrize("spec", FIXED_SIZES)
def test_surplus_measurements_are_left_out(spec):
    learner = learner_for(spec, MEANS, 0.5)
    for pull in range(2000):
        arm, _, detail = learner.choose(np.arange(4) == 2)
        learner.learn(arm, detail, MEANS[2] if pull < learner.model.sizes[1] else np.ones(2))
    play(learner, MEANS)
    assert answer(learner)[:2] == [0, 1]
    assert 2 not in answer(learner)


@pytest.mark.parametrize(
    ("spec", "budget", "status"),
    [
        ("epsilon-pareto:epsilon=0.25,delta=0.05", None, CERTAIN),
        ("epsilon-pareto:epsilon=0.26", None, FINISHED),
        ("epsilon-pareto:delta=0.06", None, FINISHED),
        ("epsilon-pareto:first_stage=thesis", None, FINISHED),
        ("epsilon-pareto", 100, FINISHED),
        ("spac:epsilon=0.5,delta=0.01", None, CERTAIN),
        ("spac:epsilon=0.51", None, FINISHED),
        *[(spec, 100, FINISHED) for spec in ["spac", *FIXED_BUDGET, *EARNING]],
    ],
)
def test_certain_needs_a_guarantee_as_strict_as_the_experiments(spec, budget, status):
    play(learner := learner_for(spec, means_for(spec), 0.5, budget=budget), means_for(spec))
    assert learner.status == status


@pytest.mark.parametrize("spec", FIXED_SIZES)
def test_a_removal_brings_back_what_the_arm_beat_and_keeps_the_guarantee(spec):
    means = [[0.9, 0.9], [0.5, 0.5], [0.1, 0.1]]
    play(learner := learner_for(spec, means, 0.5), means)
    assert answer(learner) == [0]
    for _ in range(200):  # The policy does not hear these, so they must not fill its stages.
        learner.learn(1, 0, np.array(means[1]))
    learner.set_live(0, False)
    play(learner, means)
    assert (answer(learner), learner.status) == ([1], CERTAIN)
    assert learner.model.seen[1] >= learner.model.sizes[1]


@each_policy
def test_an_arm_added_late_is_measured_and_withdraws_any_guarantee(spec):
    means = np.vstack([means_for(spec), np.ones_like(means_for(spec)[0])])
    learner = learner_for(spec, means[:4], 0.5, budget=1500)
    play(learner, means, 60)
    learner.set_live(4, True)
    play(learner, means)
    assert 4 in answer(learner)
    assert learner.status == FINISHED


@pytest.mark.parametrize("spec", FIXED_SIZES)
def test_a_lone_arm_needs_no_measurement(spec):
    learner = learner_for(spec, MEANS[:1], 0.1)
    assert (answer(learner), learner.status) == ([0], CERTAIN)


@pytest.mark.parametrize(
    ("spec", "settings", "message"),
    [
        *[(spec, {"epsilon": [0.1, 0]}, "epsilon above 0") for spec in FIXED_SIZES],
        ("uniform", {}, "give the experiment a budget"),
        ("uniform", {"budget": 3}, "at least 4"),
        ("successive-rejects", {"budget": 4}, "at least 5"),
        ("ucb-e", {"budget": 100}, "one objective, not 2.*successive-rejects"),
    ],
    ids=str,
)
def test_an_experiment_that_it_cannot_run_is_refused(spec, settings, message):
    with pytest.raises(onebit.InputError, match=message):
        learner_for(spec, MEANS, **settings)
