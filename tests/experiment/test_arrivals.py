"""Measurements that come late, never, or out of range."""

import heapq
import pickle

import numpy as np
import pytest
from inspection import saved_bytes

from onebit import Experiment, InputError, Objective

RANGED, UNBOUNDED = Objective("min", low=0, high=10), Objective("min", sigma="auto")


def race(objective=RANGED, lost=(0, 0), rounds=6000, resume_at=None, **settings):
    """Each request reports as it ends. The quick ones of "spiky" beat "steady", but its mean is worse."""
    experiment = Experiment(["spiky", "steady"], {"seconds": objective}, seed=0, **settings)
    random, due, never = np.random.default_rng(0), [], 0
    for t in range(rounds):
        experiment = pickle.loads(pickle.dumps(experiment)) if t == resume_at else experiment
        is_steady = experiment.choose(id=str(t)).action == "steady"
        seconds = random.uniform(2, 4) if is_steady else random.choice([0.5, 10])
        if random.random() < lost[is_steady]:
            never += 1
        else:
            heapq.heappush(due, (t + 80 * seconds, str(t), seconds))
        while due and due[0][0] <= t:
            experiment.learn(*heapq.heappop(due)[1:])
        if experiment.done:
            break
    return experiment, never


@pytest.mark.parametrize("objective", [RANGED, UNBOUNDED, Objective("min", sigma=5)])
@pytest.mark.parametrize("lost", [0, 0.1])
def test_slow_measurements_cannot_overturn_a_certain_answer(objective, lost):
    experiment, never = race(objective, (lost, lost))
    result = experiment.result()
    assert (result.front, result.certain) == (("steady",), True)
    assert result.samples == sum(result.counts.values()) == experiment.counts.feedback
    assert result.lost + result.outstanding == experiment.pending
    assert result.lost <= never
    low, high = result.intervals["spiky"]["seconds"]
    assert low < 5.25 < high
    assert low < result.means["spiky"]["seconds"] < high


def test_a_run_resumes_with_its_held_measurements():
    assert race(resume_at=700)[0].result() == race()[0].result()


def test_a_budget_counts_held_measurements():
    result = race(budget=300)[0].result()
    assert (result.samples, result.certain) == (300, False)


@pytest.mark.parametrize("objective", [RANGED, UNBOUNDED])
def test_losses_that_fall_on_one_action_withhold_certainty(objective, tmp_path):
    def new(**settings):
        return Experiment(["spiky", "steady"], {"seconds": objective}, seed=0, **settings)

    experiment, random = new(log=tmp_path / "log.jsonl"), np.random.default_rng(0)
    with pytest.warns(UserWarning, match="'spiky' loses more"):  # noqa: PT031
        for _ in range(3000):
            decision = experiment.choose()
            if decision.action == "steady" or random.random() < 0.5:
                experiment.learn(decision, random.uniform(0, 1) + 3 * (decision.action == "steady"))
    result = experiment.result()
    assert not result.certain
    assert f"{result.lost:,} measurements never came" in result.note
    assert result.summary.startswith("Check the reporting")
    (rebuilt := new()).learn_from(tmp_path / "log.jsonl")
    assert not rebuilt.result().certain


def test_a_batch_is_settled_once_those_still_out_cannot_matter():
    experiment = Experiment(["a", "b"], {"paid": "max"}, control="a", seed=0)
    for decision in [experiment.choose() for _ in range(1000)][20:]:
        experiment.learn(decision, 0.3 if decision.action == "a" else 0.7)
    result = experiment.result()
    assert (result.front, result.certain, result.outstanding) == (("b",), True, 20)
    assert result.lifts["b"]["paid"][0] == pytest.approx(0.4)


def test_a_lost_measurement_that_comes_after_all_is_counted():
    experiment = Experiment(["a", "b"], {"paid": "max"}, seed=0)
    slow = experiment.choose()
    for _ in range(300):
        experiment.learn(experiment.choose(), 0.5)
    assert experiment.result().lost == 1
    experiment.learn(slow, 1)
    assert (experiment.result().lost, experiment.result().samples) == (0, 301)


@pytest.mark.parametrize("mend", [lambda agent, id: agent.learn(id, 10), Experiment.cancel])
@pytest.mark.parametrize("first", [True, False])
def test_a_value_out_of_range_withholds_certainty_until_it_is_mended(mend, first):
    experiment = Experiment(["a", "b"], {"seconds": RANGED}, control="a", seed=0)
    for t in range(500):
        decision = experiment.choose(id=str(t))
        if t != (0 if first else 499):
            experiment.learn(decision, 8 if decision.action == "a" else 2)
            continue
        before, refused = saved_bytes(experiment), decision.id
        with pytest.raises(InputError, match="finite"):
            experiment.learn(decision, np.nan)
        assert saved_bytes(experiment) == before
        with pytest.raises(InputError, match=r"'seconds' is 30\.0, outside its range of 0 to 10"):
            experiment.learn(decision, 30)
    experiment = pickle.loads(pickle.dumps(experiment))
    result = experiment.result()
    assert (result.certain, result.refused, result.verdicts) == (False, 1, {"b": "open"})
    assert "30.0" in result.note
    mend(experiment, refused)
    assert (experiment.result().certain, experiment.result().refused) == (True, 0)


def test_a_timeout_does_not_mend_a_refusal():
    experiment = Experiment(["a", "b"], {"seconds": RANGED}, default_reward=0)
    with pytest.raises(InputError):
        experiment.learn(decision := experiment.choose(), 30)
    experiment.expire(decision)
    assert (experiment.result().refused, experiment.result().lost) == (1, 1)
    experiment.cancel(decision)
    assert experiment.result().refused == 0


def test_past_max_pending_no_reward_is_made_up_and_no_answer_is_certain():
    experiment = Experiment(["a", "b"], {"x": "max"}, max_pending=5, wait_seconds=1e6, default_reward=0)

    def report_only_yeses():
        for number in range(600):
            decision = experiment.record(None, "ab"[number % 2])
            if number % 20 < (4 if decision.action == "a" else 16):
                experiment.learn(decision, 1)

    with pytest.warns(UserWarning, match="loses more measurements"):
        report_only_yeses()
    result = experiment.result()
    assert (experiment.counts.timeouts, result.lost, result.certain) == (0, 295, False)
