"""What the papers prove of each experiment policy."""

import math

import experiment_twins as twins
import numpy as np
import pytest
from experiment_runs import answer, learner_for, play

from onebit.experiment.policies.weights import spread_weights
from onebit.experiment.rounds import CERTAIN, FINISHED
from onebit.pareto.kernels import gaps

SINGLE = np.array([[0.8], [0.5], [0.4], [0.2]])
GAPS = np.array([0.3, 0.3, 0.4, 0.6])
CONCAVE = [[1, 0], [0.4, 0.4], [0, 1]]


def share_wrong(spec, means, budget, runs):
    rng, wrong = np.random.default_rng(0), 0
    for seed in range(runs):
        learner = learner_for(spec, means, budget=budget, seed=seed)
        play(learner, means, rng=rng)
        assert learner.status == FINISHED
        wrong += answer(learner) != [0]
    return wrong / runs


def test_uniform_errs_within_its_bound():
    assert 0 < share_wrong("uniform", SINGLE, 83, 150) <= np.exp(-20 * GAPS[1:] ** 2).sum() < 0.21


def test_uniform_leaves_the_remainder_of_the_budget():
    assert np.bincount(play(learner_for("uniform", SINGLE, budget=83), SINGLE)).tolist() == [20] * 4


def test_ucb_e_errs_within_its_bound():
    budget = 600
    a = 25 / 36 * (budget - 2) / (2 / 0.9**2)
    bound = 2 * budget * 2 * math.exp(-2 * a / 25)
    assert share_wrong(f"ucb-e:a={a}", [[0.95], [0.05]], budget, 10) <= bound < 0.01


def test_successive_rejects_errs_within_its_bound():
    harmonic, hardness = 0.5 + 1 / 2 + 1 / 3 + 1 / 4, (np.arange(1, 5) / GAPS**2).max()
    bound = 6 * math.exp(-(200 - 4) / (harmonic * hardness))
    assert share_wrong("successive-rejects", SINGLE, 200, 60) <= bound < 0.05


@pytest.mark.parametrize(("arms", "budget"), [(2, 3), (2, 50), (5, 6), (7, 100), (20, 333)])
@pytest.mark.parametrize("tied", [False, True])
def test_successive_rejects_drops_one_arm_a_phase_within_the_budget(arms, budget, tied):
    means = np.linspace(0.5, 0.5 if tied else 1, arms)[:, None]
    learner, sizes = learner_for("successive-rejects", means, budget=budget), twins.phase_sizes(arms, budget)
    assert sorted(np.bincount(play(learner, means))) == [*sizes, sizes[-1]]
    assert learner.samples <= budget
    assert len(answer(learner)) == 1


@pytest.mark.parametrize(
    ("arms", "delta", "stage", "sizes"),
    [
        (10, 0.05, "sound", [819, 1337]),
        (10, 0.05, "thesis", [669, 1337]),
        (30, 0.1, "sound", [977, 1419]),
        (30, 0.1, "thesis", [710, 1419]),
    ],
)
def test_the_sizes_of_the_stages_are_per_arm(arms, delta, stage, sizes):
    spec, means = f"epsilon-pareto:first_stage={stage}", np.zeros((arms, 2))
    assert learner_for(spec, means, 0.2, delta=delta).model.sizes.tolist() == sizes
    assert learner_for(f"{spec},epsilon=0.1,delta={delta}", means).model.sizes.tolist() == sizes


@pytest.mark.parametrize("spec", ["epsilon-pareto", "spac"])
def test_the_hardest_objective_sets_the_sizes(spec):
    def sizes(epsilon, bounded):
        return learner_for(spec, CONCAVE, epsilon, bounded).model.sizes.tolist()

    assert (
        sizes([0.1, 0.4], True) == sizes(0.2, False) == sizes([0.4, 0.2], [True, False]) == sizes(0.1, True)
    )
    assert sizes([0.1, 0.4], [True, False]) == sizes(0.1, True) != sizes(0.2, True)


def test_each_objective_has_its_own_margin():
    means = [[0.9, 0.9], [0.6, 0.6], [0.6, 0.4]]
    play(learner := learner_for("epsilon-pareto", means, [0.4, 0.8]), means)
    assert answer(learner) == [0, 1]


def test_epsilon_pareto_keeps_every_optimal_arm_and_none_far_behind():
    means = np.array([[0.9, 0.5], [0.5, 0.9], [0.7, 0.7], [0.7, 0.7], [0.6, 0.6], [0.29, 0.29], [0.49, 0.09]])
    rng = np.random.default_rng(0)
    for seed in range(15):
        play(learner := learner_for("epsilon-pareto", means, 0.4, seed=seed), means, rng=rng)
        assert learner.status == CERTAIN
        assert learner.front()[:4].all()
        assert gaps(means)[learner.front()].max() <= 0.4


def test_spac_is_nearly_best_for_every_weight():
    rng, weights = np.random.default_rng(0), spread_weights(11, 3)
    for seed in range(8):
        means = rng.random((6, 3))
        play(learner := learner_for("spac", means, 0.3, seed=seed), means, rng=rng)
        sums = means @ weights.T
        assert learner.status == CERTAIN
        assert (sums[learner.front()].max(axis=0) >= sums.max(axis=0) - 0.3).all()


def test_spac_misses_the_inside_of_the_hull_and_drops_a_dominated_tie():
    means = [[1, 0], [0.4, 0.4], [0, 1], [1, 0.1]]
    play(learner := learner_for("spac", means, 0.9), means)
    assert answer(learner) == [2, 3]


@pytest.mark.parametrize(("count", "objectives"), [(2, 2), (11, 2), (3, 3), (11, 3), (11, 6), (128, 20)])
def test_weights_are_distinct_sum_to_one_and_include_each_objective_alone(count, objectives):
    weights = spread_weights(count, objectives)
    assert len(np.unique(weights, axis=0)) == count
    assert np.allclose(weights.sum(axis=1), 1)
    assert (weights.max(axis=0) == 1).all()


def test_pareto_ucb1_plays_a_dominated_arm_logarithmically_often():
    means, rounds = [[0.9, 0.5], [0.5, 0.9], [0.1, 0.4]], 6000
    pulls = np.bincount(play(learner_for("pareto-ucb1", means), means, rounds, np.random.default_rng(0)))
    assert pulls[2] <= 8 * math.log(rounds * 6**0.25) / 0.4**2
    assert pulls[:2].min() > 0.45 * rounds


def test_one_linear_scalarization_of_one_objective_is_ucb1():
    learner, rng = learner_for("scalarized-ucb1", SINGLE), np.random.default_rng(0)
    play(learner, SINGLE, 4, rng)
    for t in range(4, 200):
        index = learner.trial.means[:, 0] + np.sqrt(2 * math.log(t) / learner.trial.counts)
        assert index[play(learner, SINGLE, 1, rng)[0]] > index.max() - 1e-12


def test_only_chebyshev_favours_the_inside_of_the_hull():
    def share(form):
        learner = learner_for(f"scalarized-ucb1:weights=1,scalarization={form}", CONCAVE)
        return np.mean(np.array(play(learner, CONCAVE, 3000)) == 1)

    assert share("linear") < 0.2 < 0.7 < share("chebyshev")


def test_an_annealing_set_always_holds_the_best_arm_of_its_weight():
    rng = np.random.default_rng(0)
    means = rng.random((5, 2))
    learner = learner_for("annealing-scalarized:weights=3,first_pulls=2", means)
    play(learner, means, 30, rng)
    for _ in range(200):
        arm, _, w = learner.choose(learner.trial.live)
        sums = learner.model.means[w] @ learner.model.vectors[w]
        assert sums[learner.model.active[w]].max() > sums.max() - 1e-12
        assert learner.model.active[w, arm]
        learner.learn(arm, w, rng.random(2) * means[arm])


def test_annealing_plays_everything_while_the_tolerance_covers_it():
    means = [[0.55, 0.55], [0.5, 0.5], [0.45, 0.45]]
    for decay, front in [(0.999, [0, 1, 2]), (0.5, [0])]:
        learner = learner_for(f"annealing-scalarized:weights=2,first_pulls=1,decay={decay}", means)
        play(learner, means, 60)
        assert answer(learner) == front
