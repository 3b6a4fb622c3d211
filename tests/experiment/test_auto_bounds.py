"""The steps of the proof in docs/explanations/experiment.md, and the guarantee itself."""

import numpy as np
import pytest
from experiment_runs import learner_for, run_compiled, run_on_samples
from inspection import learner_of

import onebit
from onebit import pareto
from onebit.envs.world import COIN, NORMAL
from onebit.experiment import loop as sources
from onebit.experiment.auto import bounds
from onebit.experiment.rounds import CERTAIN, FINISHED


def run(source, policy="auto", **settings):
    return run_compiled(learner_for(policy, source.means, **settings), source)


def test_the_two_inequalities_behind_the_supermartingales():
    x = np.linspace(-30, 30, 60_001)
    assert (np.exp(x - x**2 / 6) <= 1 + x + x**2 / 3 + 1e-12).all()
    square = np.linspace(0, 1, 1001)
    assert (np.exp(-bounds.TILT * square) <= 1 + np.expm1(-bounds.TILT) * square + 1e-12).all()


def test_delta_is_never_overspent():
    shares = bounds.FOR_VARIANCES, bounds.FOR_MEANS, bounds.FOR_CHANGED_ARMS, bounds.FOR_COMPARISONS
    assert sum(shares) == pytest.approx(1)
    trial = learner_for("auto", np.zeros((7, 3)), delta=0.2).trial
    ever = trial._replace(serials=np.arange(1, 20_001))
    assert 0.199 < 3 * sum(bounds.arm_delta(ever, arm) for arm in range(20_000)) <= 0.2
    to_dominate, to_clear = bounds.levels(trial, 0, 1)
    for spent in 7 * 6 * np.exp(-to_dominate), 7 * 3 * np.exp(-to_clear):
        assert spent == pytest.approx(0.2 * bounds.FOR_COMPARISONS)
    for level in bounds.levels(trial._replace(control=0), 0, 1):
        assert 7 * 6 * 3 * np.exp(-level) == pytest.approx(0.2 * bounds.FOR_COMPARISONS)


@pytest.mark.parametrize("counts", [(20, 35), (9000, 9000), (30_000, 9000)])
def test_the_radius_is_where_a_mixture_of_likelihood_ratios_first_reaches_its_bar(counts):
    trial = learner_for("auto", np.zeros((3, 1)), bounded=False).trial
    trial.counts[:2], level = counts, 6.0
    bounds.measure_all(trial, terms := np.empty((3, 3, 1)))
    width = bounds.radius(trial, terms, 0, 1, 0, level)
    precision, share = (bounds.EARLY_PRECISION, 1 - bounds.LATE[1]) if counts[0] < 100 else bounds.LATE
    # By numbers: a grid over the two arms' lambdas, along their difference and their sum.
    apart, together = np.meshgrid(np.linspace(-6, 9, 401), np.linspace(-6, 6, 301))
    prior = np.exp(-((apart - bounds.LEAN) ** 2 + together**2) / 2)
    apart, together = apart / np.sqrt(2 * precision), together / np.sqrt(2 * precision * bounds.STIFFNESS)
    first, second = together + apart, together - apart

    def mixture(error):
        sums = counts[0] * error, counts[1] * (error - width)
        exponent = first * sums[0] + second * sums[1] - (first**2 * counts[0] + second**2 * counts[1]) / 2
        return np.log((prior * np.exp(exponent)).sum() / prior.sum())

    least = min(map(mixture, np.linspace(0, width, 101)))
    assert least == pytest.approx(level - np.log(share), abs=0.02)


@pytest.mark.parametrize("chance", [0.003, 0.05, 0.5])
@pytest.mark.parametrize("height", [1.0, 0.1])
def test_the_variation_in_use_is_at_least_the_true_one(chance, height):
    values = height * (np.random.default_rng(0).random(3000) < chance)
    mean, variance = height * chance, height**2 * chance * (1 - chance)
    learner = learner_for("auto", np.zeros((2, 1)))
    for count, value in enumerate(values, 1):
        learner.learn(0, 0, np.array([value]))
        true = (((values[:count] - mean) ** 2).sum() + 2 * count * variance) / 3
        assert learner.model.doubts[bounds.VARIATION, 0, 0] >= true


@pytest.mark.parametrize(("buys", "spread", "each"), [(0.05, 1.5, 50_000), (0.05, 2, 50_000), (1, 1.5, 5000)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_tie_between_a_light_and_a_heavy_tail_seldom_has_a_winner_however_long_it_runs(
    buys, spread, each, sign
):
    trial = learner_for("auto", np.zeros((2, 1)), bounded=False, estimated=np.array([True]), control=0).trial
    random, spreads = np.random.default_rng(0), np.array([0.3, spread])[::sign]
    looks, winners = np.geomspace(300, each, 40).astype(int), 0
    for _ in range(200):
        sales = random.binomial(np.diff(looks, prepend=0), buys, (2, len(looks))).cumsum(axis=1).T
        baskets = sign * random.lognormal(-(spreads**2) / 2, spreads, (sales.max() + 1, 2))
        baskets[0] = 0
        sums, squares = (np.take_along_axis((baskets**power).cumsum(axis=0), sales, 0) for power in (1, 2))
        for look, count in enumerate(looks):
            trial.counts[:], trial.nonzero[:, 0], trial.means[:, 0] = count, sales[look], sums[look] / count
            trial.squares[:, 0] = squares[look] - sums[look] ** 2 / count
            low, high = bounds.lift_intervals(trial)[1, 0]
            if not low <= 0 <= high:
                winners += 1
                break
    assert winners <= 200 * trial.delta


@pytest.mark.parametrize("opposed", [False, True])
def test_answers_are_wrong_less_often_than_delta_with_correlated_objectives(opposed):
    means, wrong = np.array([[0.5, 0.5]] * 3 + [[0.299, 0.299]] * 3), 0
    for seed in range(100):
        draws = np.random.default_rng(seed).random((6, 4000, 1))
        samples = np.concatenate([draws, 1 - draws if opposed else draws], axis=2) < means[:, None]
        learner = run_on_samples(learner_for("auto", means, epsilon=0.2, delta=0.3, seed=seed), samples)
        assert learner.status == CERTAIN
        wrong += learner.front().tolist() != [True] * 3 + [False] * 3
    assert wrong < 30


@pytest.mark.parametrize("objectives", [1, 2, 4])
def test_the_answer_lies_between_the_front_and_the_epsilon_front(objectives):
    for seed in range(10):
        means = np.random.default_rng(seed).integers(8, size=(12, objectives)) / 2
        learner = run(sources.drawn(NORMAL, means, seed=seed), bounded=False, epsilon=0.3, seed=seed)
        assert (pareto.front(means) <= learner.front()).all()
        assert (learner.front() <= pareto.epsilon_front(means, 0.3)).all()
        low, high = bounds.intervals(learner.trial)
        assert ((low <= means) & (means <= high)).all()


def test_it_needs_under_half_the_samples_of_the_thesis():
    means = np.random.default_rng(0).random((30, 2))
    ours, theirs = (
        run(sources.drawn(COIN, means), epsilon=0.2, delta=0.1, seed=0, policy=policy).samples
        for policy in ("auto", "epsilon-pareto")
    )
    assert ours < theirs / 2


def test_steady_measurements_settle_sooner_than_noisy_ones():
    means, draws = np.array([0.5, 0.52])[:, None, None], np.random.default_rng(0).random((2, 10**5, 1))
    steady = run_on_samples(learner_for("auto", means[:, 0]), means + 0.02 * (draws - 0.5))
    noisy = run_on_samples(learner_for("auto", means[:, 0]), draws < means)
    assert steady.front().tolist() == noisy.front().tolist() == [False, True]
    assert steady.samples < noisy.samples / 5


def test_a_budget_goes_mostly_to_the_close_arms():
    learner = run(sources.drawn(COIN, [[0.6], [0.58]] + [[0.3]] * 8), budget=2000, seed=0)
    assert (learner.status, learner.samples) == (FINISHED, 2000)
    assert learner.trial.counts[:2].min() > 3 * learner.trial.counts[2:].mean()


@pytest.mark.parametrize("second", [(0.5, 0.5), (0.5, 0.2)])
def test_a_tie_at_epsilon_zero_is_reported_and_the_run_ends(second):
    values = {"a": (0.5, 0.5), "b": second, "c": (0.1, 0.1)}
    experiment = onebit.Experiment(list(values), {"x": "max", "y": "max"}, seed=0)
    source = sources.drawn(NORMAL, list(values.values()), sigma=0.0)
    run_compiled(learner_of(experiment), source)
    result = experiment.result()
    assert experiment.done
    assert not result.certain
    assert result.front == ("a", "b")
    assert "seem to tie" in result.note


def test_removing_the_winner_reopens_those_that_it_beat():
    experiment = onebit.Experiment(["a", "b", "c"], {"x": "max"}, seed=0)
    answers = []
    for _ in range(2):
        while not experiment.done:
            decision = experiment.choose()
            experiment.learn(decision, {"a": 0.9, "b": 0.3, "c": 0.2}[decision.action])
        answers.append(experiment.result().front)
        experiment.remove_action(answers[-1][0])
    assert answers == [("a",), ("b",)]
