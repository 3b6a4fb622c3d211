"""What the literature says of each policy without features."""

import math

import numpy as np
import pytest
from scipy import stats

import onebit
from onebit.envs import Adversarial, Bernoulli
from onebit.recommender.policies.arms.posteriors import beta

FORGETFUL = ["epsilon-greedy", "softmax", "exp3", "thompson", "optimistic-thompson"]


def taught(spec, arms, rewards, **options):
    """An agent that has heard these (arm, reward) pairs."""
    agent = onebit.Recommender(range(arms), policy=spec, seed=0, **options)
    for arm, reward in rewards:
        agent.learn(agent.choose(allowed=[arm]), reward)
    return agent


def chances(agent, draws=300):
    """Of a policy without a schedule."""
    return {decision.action: decision.probability for decision in (agent.choose() for _ in range(draws))}


def play(agent, rewards, rounds):
    decisions = []
    for _ in range(rounds):
        decisions.append(agent.choose())
        agent.learn(decisions[-1], rewards[decisions[-1].action])
    return decisions


@pytest.mark.parametrize(("a", "c"), [(1, 1), (1.3, 200), (40, 7), (1e6, 2e6)])
def test_beta_draws_have_the_right_distribution(a, c):
    generator = np.array([7], np.uint64)
    with np.errstate(over="ignore"):
        draws = [beta(a, c, generator) for _ in range(3000)]
    assert stats.kstest(draws, stats.beta(a, c).cdf).pvalue > 0.01


@pytest.mark.parametrize(("spec", "chance"), [("thompson", 2 / 3), ("optimistic-thompson", 62 / 81)])
def test_one_yes_wins_with_the_derived_chance(spec, chance):
    agent = taught(spec, 2, [(0, 1)])
    wins = [
        decision.probability for decision in (agent.choose() for _ in range(5000)) if decision.action == 0
    ]
    assert len(wins) / 5000 == pytest.approx(chance, abs=0.02)
    assert np.mean(wins) == pytest.approx(chance, abs=0.005)


def test_optimistic_thompson_shares_ties_evenly():
    agent = taught("optimistic-thompson:samples=1", 2, [])
    assert np.mean([agent.choose().action for _ in range(3000)]) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("spec", ["thompson", "gittins:discount=0.5"])
def test_a_fraction_is_a_yes_with_that_chance(spec):
    agent = taught(
        spec, 3, [(0, 0.3)] * 1000 + [(1, 1), (1, 0), (1, 0), (1, 0)] * 200 + [(2, 1), (2, 0), (2, 0)] * 200
    )
    assert (agent.predict(allowed=[0, 1]), agent.predict(allowed=[0, 2])) == (0, 2)


def test_the_greedy_arm_gets_its_share_of_epsilon():
    agent = taught("epsilon-greedy:epsilon=0.3", 3, [(1, 1)])
    assert chances(agent) == pytest.approx({0: 0.1, 1: 0.8, 2: 0.1})


def test_the_exploring_rounds_add_up_to_the_schedule():
    played = onebit.simulate(Bernoulli([1, 0, 0, 0]), "epsilon-greedy:gap=0.2,c=6", rounds=50_000).actions
    exploring = np.minimum(1, 6 * 4 / (0.2**2 * np.arange(1, 50_001))).sum()
    assert np.count_nonzero(played) == pytest.approx(exploring * 3 / 4, rel=0.06)


def test_vdbe_explores_less_by_one_share_when_nothing_changes():
    agent = onebit.Recommender(range(4), policy="vdbe:sigma=1e-9", seed=0)
    first = play(agent, [1] * 4, 1)[0].action
    for quiet in range(6):
        decision = next(each for each in iter(agent.choose, None) if each.action == first)
        assert decision.probability == pytest.approx(1 - 0.75 * 0.75**quiet)
        agent.learn(decision, 1)


@pytest.mark.parametrize(
    ("tau", "expected"),
    [
        (1e-15, {1: 1}),
        (0.5, {0: 1 / (1 + math.e), 1: math.e / (1 + math.e)}),
        (1e15, {0: 0.5, 1: 0.5}),
    ],
)
def test_softmax_goes_from_greedy_to_uniform(tau, expected):
    assert chances(taught(f"softmax:tau={tau}", 2, [(0, 0.5), (1, 1)])) == pytest.approx(expected)


def test_exp3_estimates_each_total_without_bias():
    agent = onebit.Recommender(range(2), policy="exp3:epsilon=0.001", seed=0)
    play(agent, [0.9, 0.4], 4000)
    after = chances(agent)
    log_odds = math.log((after[0] - 0.0005) / (after[1] - 0.0005))
    assert log_odds == pytest.approx(0.001 / 2 * 4000 * (0.9 - 0.4), rel=0.1)


def test_exp3_keeps_its_floor_and_its_bound_against_an_adversary():
    rewards = np.zeros((4000, 4))
    rewards[:1200, 0] = rewards[1200:, 1] = rewards[::2, 2] = 1
    runs = [onebit.simulate(Adversarial(rewards), "exp3:horizon=4000", seed=seed) for seed in range(40)]
    assert np.mean([run.regret for run in runs]) <= 2.63 * math.sqrt(4000 * 4 * math.log(4))
    epsilon = math.sqrt(4 * math.log(4) / ((math.e - 1) * 4000))
    assert runs[0].to_frame()["probability"].min() >= epsilon / 4 * (1 - 1e-9)


def test_ucb1_plays_the_top_bound_throughout_a_long_run():
    frame = onebit.simulate(Bernoulli([0.5, 0.49, 0.45]), "ucb1", rounds=300_000).to_frame()
    played = np.eye(3)[frame["action"].to_numpy()]
    pulls, yeses = played.cumsum(0)[2:-1], (played * frame["reward"].to_numpy()[:, None]).cumsum(0)[2:-1]
    bounds = yeses / pulls + np.sqrt(2 * np.log(pulls.sum(1, keepdims=True)) / pulls)
    np.testing.assert_allclose((bounds * played[3:]).sum(1), bounds.max(1), rtol=1e-12)


def test_ucb1_keeps_its_bound():
    regrets = [
        onebit.simulate(Bernoulli([0.6, 0.5, 0.2]), "ucb1", rounds=20_000, seed=s).regret for s in range(5)
    ]
    assert np.mean(regrets) <= sum(
        8 * math.log(20_000) / gap + (1 + math.pi**2 / 3) * gap for gap in (0.1, 0.4)
    )


@pytest.mark.parametrize(("phase", "quota"), list(enumerate([19, 63, 207, 647, 1877, 4668])))
def test_improved_ucb_drops_an_arm_in_the_first_phase_that_resolves_its_gap(phase, quota):
    gap = 1.001 * 2 * math.sqrt(math.log(10_000 / 4**phase) / (2 * quota))
    rewards = np.tile([1, 1 - gap], (10_000, 1))
    played = onebit.simulate(Adversarial(rewards), "improved-ucb:horizon=10000").actions
    assert (len(played), np.count_nonzero(played)) == (10_000, quota)


@pytest.mark.parametrize(
    "spec",
    ["epsilon-greedy:epsilon=0", "vdbe", "softmax:decay=1", "exp3:epsilon=0.2", "improved-ucb", "gittins"],
)
def test_a_better_action_is_found_after_exploring_has_died_down(spec):
    agent = onebit.Recommender([0, 1], policy=spec, seed=0)
    play(agent, [0.5, 0], 1000)
    agent.add_action(2)
    late = play(agent, [0.5, 0, 1], 500)[-100:]
    assert sum(decision.action == 2 for decision in late) > 70


@pytest.mark.parametrize("spec", FORGETFUL)
def test_a_half_life_follows_a_change_of_the_best_arm(spec):
    agent = onebit.Recommender([0, 1], policy=spec, half_life=100, seed=0)
    play(agent, [1, 0], 2000)
    assert sum(decision.action for decision in play(agent, [0, 1], 700)[-100:]) > 80


@pytest.mark.parametrize(
    "spec",
    [
        *FORGETFUL,
        "vdbe",
        "ucb1",
        "epsilon-greedy:gap=0.5",
        "softmax:tau=100,decay=1",
        "improved-ucb",
        "gittins",
    ],
)
def test_a_million_rounds_on_a_sure_arm_stay_finite(spec):
    if spec.endswith("thompson"):
        spec += ":samples=2"  # Estimating a million probabilities well takes most of a minute.
    frame = onebit.simulate(Bernoulli([0, 1]), spec, rounds=1_000_000).to_frame()
    assert frame["probability"].is_between(0, 1, closed="right").all()
    assert frame["action"].mean() > 0.94


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("epsilon-greedy:c=5", "give gap too"),
        ("epsilon-greedy:gap=0.1,epsilon=0.3", "no epsilon or decay"),
        ("epsilon-greedy:gap=0.1,decay=1", "no epsilon or decay"),
        ("exp3:epsilon=0.2,horizon=10", "only one"),
        ("improved-ucb:horizon=2", "horizon must be"),
    ],
)
def test_parameters_that_do_not_go_together_are_refused(spec, message):
    with pytest.raises(onebit.InputError, match=message):
        onebit.Recommender([0, 1], policy=spec)
