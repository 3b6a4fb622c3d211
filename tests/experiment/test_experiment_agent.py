import json
import math
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from inspection import file_bytes, learner_of, saved_bytes
from trials import Lab

import onebit
from onebit import Experiment, InputError, Objective
from onebit.agents.saving import model_file
from onebit.experiment.rounds import CHANGES, FIRST_ARMS

OBJECTIVES = {"quality": "max", "cost": Objective("min", low=10, high=50), "lag": Objective("min", sigma=4)}
GUARD = Objective("min", guardrail=0.1)
GOOD = {"quality": 0.5, "cost": 20, "lag": -3.0}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Objective("maximum"), "'max' or 'min'"),
        (lambda: Objective("max", low=2), "below its high"),
        (lambda: Objective("max", high=math.inf), "high must be a finite number"),
        (lambda: Objective("max", sigma=0), "above 0"),
        (lambda: Objective("max", high=2, sigma=1), "not both"),
        (lambda: Objective("max", sigma="Auto"), "a number or 'auto'"),
        (lambda: Objective("max", guardrail=-1), "guardrail must be 0 or more"),
        (lambda: Experiment(["old", "new"], OBJECTIVES, control="olde"), "Did you mean 'old'"),
        (lambda: Experiment([1, 2], OBJECTIVES, control=1).remove_action(1), "is the control"),
        (lambda: Experiment([1, 2], {"x": GUARD}, control=1), "Every objective is a guardrail"),
        (lambda: Experiment([1, 2], {"x": GUARD, "y": "max"}), "Name one with control="),
        (
            lambda: Experiment([1, 2], {"x": GUARD, "y": "max"}, control=1, policy="pareto-ucb1"),
            "cannot keep",
        ),
        (lambda: Experiment([1, 2], {"x": Objective("max", sigma="auto")}, policy="pareto-ucb1"), "a range"),
        (lambda: Experiment([1, 2], ["x"]), "objectives must map"),
        (lambda: Experiment([1, 2], {}), "at least one"),
        (lambda: Experiment([1, 2], {0: "max"}), "name is a string"),
        (lambda: Experiment([1, 2], {"x": "up"}), "objective 'x' must be"),
        (lambda: Experiment([1, 2], OBJECTIVES, epsilon=-1), "0 or more"),
        (lambda: Experiment([1, 2], OBJECTIVES, epsilon={"cost": 1}), "epsilon lacks 'quality', 'lag'"),
        (lambda: Experiment([1, 2], OBJECTIVES, delta=1), "below 1"),
        (lambda: Experiment([1, 2], OBJECTIVES, delta="0.1"), "delta must be a finite number"),
        (lambda: Experiment([1, 2], OBJECTIVES, budget=0), "budget must be"),
        (lambda: Experiment([1, 2], OBJECTIVES, budget=1.5), "budget must be"),
        (lambda: Experiment([1, 2], OBJECTIVES, policy=onebit.policies.BPA()), "not for an experiment"),
        (lambda: Experiment(range(100_000), OBJECTIVES), "the limit is 4 GiB"),
        (lambda: Experiment([1, 2], OBJECTIVES).choose({"plan": "pro"}), "takes no context"),
    ],
)
def test_bad_arguments_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("measurement", "message"),
    [
        (0.5, "maps each of"),
        (GOOD | {"lag": math.nan}, "'lag' must be a finite number"),
        (GOOD | {"lag": 10**400}, "finite number"),
        (GOOD | {"lag": None}, "finite number"),
        (GOOD | {"lag": "3"}, "finite number"),
        (GOOD | {"qualty": 1}, "Did you mean 'quality'"),
        ({"quality": 1, "lag": 0}, "lacks 'cost'"),
    ],
    ids=range(7),
)
def test_a_bad_measurement_changes_nothing(measurement, message):
    agent = Experiment(["a", "b"], OBJECTIVES)
    decision, before = agent.choose(), saved_bytes(agent)
    with pytest.raises(InputError, match=message):
        agent.learn(decision, measurement)
    assert saved_bytes(agent) == before
    agent.learn(decision, GOOD)
    with pytest.raises(onebit.UnknownDecision):
        agent.learn(decision, GOOD)


def test_one_objective_takes_a_bare_value():
    agent = Experiment(["a"], {"paid": "min"})
    for value in True, np.False_, 1, np.float32(0.5), {"paid": 0}:
        agent.learn(agent.choose(), value)
    assert agent.result().means == {"a": {"paid": pytest.approx(0.5)}}


def test_units_and_direction_change_nothing_but_the_units():
    plain = Experiment(["a", "b", "c"], {"x": "max", "y": Objective("max", sigma=1)}, epsilon=0.25, seed=0)
    objectives = {"x": Objective("min", low=16, high=48), "y": Objective("min", sigma=4)}
    scaled = Experiment(["a", "b", "c"], objectives, epsilon={"y": 1, "x": 8}, seed=0)
    random, means = np.random.default_rng(0), {"a": (0.9, 0), "b": (0.3, 2), "c": (0.1, -2)}
    while not plain.done:
        decision = plain.choose()
        assert scaled.choose(id=decision.id) == decision
        x, y = float(random.random() < means[decision.action][0]), random.normal(means[decision.action][1])
        plain.learn(decision, {"x": x, "y": y})
        scaled.learn(decision, {"y": -4 * y, "x": 48 - 32 * x})
    ours, theirs = plain.result(), scaled.result()
    assert (theirs.front, theirs.certain) == (("a", "b"), True)
    for name, truth in means.items():
        (x_low, x_high), (y_low, y_high) = ours.intervals[name].values()
        assert x_low < truth[0] < x_high
        assert y_low < truth[1] < y_high
        assert theirs.intervals[name]["x"] == pytest.approx((48 - 32 * x_high, 48 - 32 * x_low))
        assert theirs.intervals[name]["y"] == pytest.approx((-4 * y_high, -4 * y_low))
        assert theirs.means[name]["y"] == pytest.approx(-4 * ours.means[name]["y"])


def test_a_spent_budget_never_turns_certain():
    lab = Lab("auto", budget=10)
    lab.play(3000)
    result = lab.agent.result()
    assert (lab.agent.done, result.certain, result.samples) == (True, False, 3000)
    assert "budget is spent" in result.note
    lab.agent.add_action("new")
    assert lab.agent.done


def test_a_new_action_reopens_a_certain_answer():
    lab = Lab("auto", budget=None)
    assert lab.finish().certain
    lab.agent.add_action("new")
    assert (lab.agent.done, lab.agent.result().certain) == (False, False)
    assert "new" in lab.finish().front


def test_serials_count_every_arm_that_there_has_been():
    agent = Experiment(["a", "b", "x"], {"y": "max"}, seed=0)
    agent.remove_action("x")
    agent.add_action("c")
    assert saved_bytes(agent) == saved_bytes(Experiment(["a", "b", "c"], {"y": "max"}, seed=0))
    agent.choose()
    for old, new in ("c", "d"), ("d", "e"), ("a", "f"):
        agent.remove_action(old)
        agent.add_action(new)
    trial = learner_of(agent).trial
    assert (trial.serials.tolist(), trial.totals[FIRST_ARMS], trial.totals[CHANGES]) == ([6, 2, 5], 3, 6)


def test_a_change_that_the_policy_refuses_changes_nothing():
    agent = Experiment(["a", "b"], {"y": "max"}, policy="uniform", budget=2)
    agent.learn(agent.choose(), 1)
    before = saved_bytes(agent)
    for change, name in (agent.add_action, "c"), (agent.add_action, "a"), (agent.remove_action, "c"):
        with pytest.raises(InputError):
            change(name)
    assert saved_bytes(agent) == before


def test_a_tie_is_reported_once_and_by_name():
    agent = Experiment(["{0}", "twin"], {"y": "max"}, budget=60_000, seed=0)
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        while not (heard or agent.done):
            agent.learn(agent.choose(), 1.0)
        agent = pickle.loads(pickle.dumps(agent))
        for _ in range(600):
            agent.learn(agent.choose(), 1.0)
    [warning] = heard
    assert warning.filename == __file__
    assert all(word in str(warning.message) for word in ("'{0}'", "'twin'", "tie"))
    assert str(warning.message) in agent.result().note


def test_threads_lose_no_measurement():
    agent = Experiment(range(4), {"y": "max"}, epsilon=0.1, seed=0)

    def work(_):
        decisions = [agent.choose() for _ in range(100)]
        for decision in decisions:
            agent.learn(decision, decision.action / 4)
        agent.result()
        return {decision.id for decision in decisions}

    with ThreadPoolExecutor(4) as pool:
        assert len(set().union(*pool.map(work, range(12)))) == 1200
    result = agent.result()
    assert (result.samples, sum(result.counts.values()), result.front) == (1200, 1200, (3,))


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved, arrays: arrays["pending"].__setitem__((0, 1), 4),
        lambda saved, arrays: arrays.update(pending=np.zeros((1, 2), np.int64)),
        lambda saved, arrays: arrays.update(pending=np.zeros((), np.int64)),
        lambda saved, arrays: arrays["trial.means"].fill(np.nan),
        lambda saved, arrays: arrays["trial.counts"].fill(-1),
        lambda saved, arrays: arrays["trial.live"].fill(False),
        lambda saved, arrays: arrays["trial.bounded"].fill(False),
        lambda saved, arrays: arrays.update({"trial.means": np.zeros((4, 3))}),
        lambda saved, arrays: arrays.pop("answer.front"),
        lambda saved, arrays: arrays["arrivals.choices"].__setitem__((0, 1), 4),
        lambda saved, arrays: arrays["arrivals.choices"].__setitem__((0, 3), 1),
        lambda saved, arrays: saved.update(control="nobody"),
        lambda saved, arrays: saved.update(status=7),
        lambda saved, arrays: saved.update(delta=0),
        lambda saved, arrays: saved["objectives"].pop(),
    ],
    ids=range(15),
)
def test_a_file_that_does_not_hold_together_is_refused(damage, tmp_path):
    lab = Lab("auto")
    lab.play(10)
    lab.agent.choose()
    saved, arrays = model_file.decode(file_bytes(lab.agent), "")
    arrays = {name: array.copy() for name, array in arrays.items()}
    damage(saved, arrays)
    (path := tmp_path / "trial.onebit").write_bytes(model_file.encode(model_file.Snapshot(saved, arrays)))
    with pytest.raises(onebit.ModelFileError, match="holds no agent"):
        onebit.load(path)


def test_a_result_shows_unmeasured_arms_and_awkward_names_in_every_form(tmp_path):
    name = "[red]$\\x$\x1b"
    agent = Experiment([name, 7], OBJECTIVES)
    agent.result().plot().savefig(tmp_path / "empty.svg")
    agent.learn(agent.choose(allowed=[name]), GOOD)
    result = agent.result()
    assert result.means[name] == pytest.approx(GOOD)
    assert result.intervals[7] == {"quality": (0, 1), "cost": (10, 50), "lag": (-math.inf, math.inf)}
    assert str(result).splitlines()[:2] == [result.summary, "Running: 1 sample"]
    assert r"[red]$\x$\x1b" in repr(result)
    assert result.to_frame().row(4) == ("7", 7 in result.front, 0, "cost", None, 10, 50)
    unmeasured = json.loads(json.dumps(result.to_json(), allow_nan=False))["actions"][1]
    assert unmeasured["objectives"]["lag"] == {"mean": None, "low": None, "high": None}
    figure = result.plot()
    figure.savefig(tmp_path / "front.svg")
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[0.5, 20]]
