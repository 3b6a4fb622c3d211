"""An A/B/n test: lifts, verdicts, guardrails, noise of unknown size, and the opening sentence."""

import json
import math
import pickle

import numpy as np
import pytest
from experiment_runs import run_compiled
from inspection import learner_of

from onebit import Experiment, Objective
from onebit.envs.world import COIN, NORMAL
from onebit.experiment import loop as sources

GUARDED = {"converted": "max", "failed": Objective("min", guardrail=0.05)}
RATES = {"A": (0.3, 0.05), "B": (0.45, 0.05), "C": (0.15, 0.05), "D": (0.6, 0.3)}


def finish(experiment, measure, most=50_000):
    for _ in range(most):
        if experiment.done:
            break
        decision = experiment.choose()
        experiment.learn(decision, measure(decision.action))
    return experiment.result()


def coins(rates, names, seed=0):
    random = np.random.default_rng(seed)
    return lambda action: dict(zip(names, (random.random(len(names)) < rates[action]).tolist(), strict=True))


def test_an_unsafe_action_leaves_the_front_and_gets_no_more_traffic(tmp_path):
    experiment = Experiment(list(RATES), GUARDED, control="A", epsilon={"converted": 0.01}, seed=0)
    measure = coins(RATES, GUARDED)
    while experiment.result().verdicts["D"] != "unsafe":
        finish(experiment, measure, 20)
    experiment = pickle.loads(pickle.dumps(experiment))
    before, result = experiment.result(), finish(experiment, measure)
    assert (before.certain, result.certain, result.front) == (False, True, ("B",))
    assert result.counts["D"] == before.counts["D"]
    assert result.verdicts == {"B": "better", "C": "worse", "D": "unsafe"}
    assert {experiment.choose(allowed=["C", "D"]).action for _ in range(20)} == {"C"}
    for name, lifts in result.lifts.items():
        for (objective, (value, low, high)), truth in zip(
            lifts.items(), np.subtract(RATES[name], RATES["A"]), strict=True
        ):
            assert low < truth < high
            assert value == pytest.approx(result.means[name][objective] - result.means["A"][objective])
    share = result.lifts["B"]["converted"][0] / result.means["A"]["converted"]
    assert result.summary.startswith("Stop: 'B' wins")
    assert f"({share:+.0%}) against 'A'" in result.summary
    assert f"{share:+.0%} [" in str(result)
    assert result.to_frame()["verdict"].to_list()[::2] == [None, "better", "worse", "unsafe"]
    assert result.plot().axes[0].lines[1].get_xdata() == [result.lifts["B"]["converted"][0]]


def test_an_action_shown_unsafe_after_the_budget_leaves_the_answer():
    experiment = Experiment(["A", "D"], GUARDED, control="A", budget=40, seed=0)
    assert finish(experiment, lambda action: {"converted": action == "D", "failed": 0}).front == ("D",)
    for action in "AD" * 200:
        experiment.learn(experiment.record(None, action), {"converted": 1, "failed": action == "D"})
    assert (experiment.result().front, experiment.choose().action) == (("A",), "A")


@pytest.mark.parametrize(
    ("rates", "verdict", "opening"),
    [
        ((0.5, 0.5), "equivalent", "Stop: 'A' and 'B' are the best"),
        ((0.8, 0.2), "trade-off", "Stop: 'A' and 'B' are the best"),
        ((0.2, 0.2), "worse", "Stop: keep 'A'"),
        ((0.8, 0.8), "better", "Stop: 'B' wins"),
    ],
)
def test_each_verdict(rates, verdict, opening):
    experiment = Experiment(["A", "B"], {"x": "max", "y": "max"}, control="A", epsilon=0.1, seed=0)
    result = finish(experiment, coins({"A": (0.5, 0.5), "B": rates}, "xy"))
    assert result.verdicts == {"B": verdict}
    assert result.summary.startswith(opening)


@pytest.mark.parametrize("policy", ["auto", "uniform"])
def test_lifts_are_in_the_objectives_own_units_and_sign(policy, tmp_path):
    objectives = {"seconds": Objective("min", sigma="auto")}
    experiment = Experiment([7, "$\\x$"], objectives, control=7, budget=1000, policy=policy, seed=0)
    empty, random = experiment.result(), np.random.default_rng(0)
    assert math.isnan(empty.lifts["$\\x$"]["seconds"][0])
    json.dumps(empty.to_json(), allow_nan=False)
    empty.plot().savefig(tmp_path / "lifts.svg")
    result = finish(experiment, lambda action: random.exponential(900 if action == 7 else 400))
    _, low, high = result.lifts["$\\x$"]["seconds"]
    assert low < -500 < high < 0
    assert result.verdicts == {"$\\x$": "better"}
    assert "only for large samples" in result.note


@pytest.mark.parametrize("sigma", ["auto", 0.2])
def test_an_a_a_test_seldom_has_a_winner_even_if_sigma_is_understated(sigma):
    winners = 0
    for seed in range(100):
        objectives = {"x": Objective("max", sigma=sigma)}
        experiment = Experiment(["A", "B"], objectives, control="A", budget=4000, seed=seed)
        unit = 1 if sigma == "auto" else sigma
        run_compiled(learner_of(experiment), sources.drawn(NORMAL, [[3], [3]], unit=unit, seed=seed))
        winners += experiment.done and experiment.result().certain
    assert winners <= 5
    assert ("go by the data" in experiment.result().note) == (sigma != "auto")


def test_a_variant_with_no_sale_yet_is_not_taken_to_earn_nothing():
    baskets = {"often": iter([0, 0, 0, 4.0] * 1000), "rarely": iter(([0] * 799 + [1600.0]) * 5)}
    experiment = Experiment(list(baskets), {"paid": Objective("max", sigma="auto")}, budget=4000, seed=0)
    assert not finish(experiment, lambda action: next(baskets[action])).certain


def test_a_few_large_sales_get_a_wider_interval_than_their_variance_implies():
    widths = []
    for values in [0] * 199 + [200 / np.sqrt(199)], [2, 4]:  # Both have the variance 1.
        experiment = Experiment(["A"], {"paid": Objective("max", sigma="auto")})
        for value in np.resize(values, 4000).tolist():
            experiment.learn(experiment.choose(), value)
        widths.append(np.ptp(experiment.result().intervals["A"]["paid"]))
    assert widths[0] / widths[1] == pytest.approx(np.sqrt(5), rel=1e-3)


def test_five_against_six_percent_is_no_tie_and_the_guess_of_samples_is_fair():
    ratios = []
    for seed in range(9):
        experiment = Experiment(["A", "B"], {"x": "max"}, control="A", seed=seed)
        learner, source, guesses = (
            learner_of(experiment),
            sources.drawn(COIN, [[0.05], [0.06]], seed=seed),
            [],
        )
        while not experiment.done:
            result = experiment.result()
            assert "tie" not in result.note
            guesses.append(result.samples + result.samples_needed)
            learner.replay(source, np.empty(2000, np.int32), np.empty(2000), np.empty((2000, 1)))
        assert experiment.result().verdicts == {"B": "better"}
        ratios.append(guesses[len(guesses) // 2] / learner.samples)
    assert 0.5 < np.median(ratios) < 2
