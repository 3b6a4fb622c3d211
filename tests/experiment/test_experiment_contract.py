"""What every experiment policy must do."""

import copy
import pickle
from collections import Counter

import numpy as np
import pytest
from inspection import saved_bytes
from offers import redrawn
from trials import NAMES, Lab

import onebit


@pytest.fixture(params=NAMES)
def lab(request):
    return Lab(request.param)


def test_a_seed_fixes_the_run(lab):
    twin, other = Lab(lab.agent.policy), Lab(lab.agent.policy, seed=1)
    decisions = lab.play(100)
    assert decisions == twin.play(100) != other.play(100)
    assert saved_bytes(lab.agent) == saved_bytes(twin.agent)


@pytest.mark.parametrize("rounds", [0, 2, 61])
def test_probabilities_are_the_frequencies(lab, rounds):
    lab.play(rounds)
    inverses, draws = {name: [] for name in "abcd"}, 1000
    for decision in redrawn(lab.agent, lab.agent.choose, draws):
        assert 0 < decision.probability <= 1
        inverses[decision.action].append(1 / decision.probability)
    for weights in map(np.array, filter(None, inverses.values())):
        assert abs(weights.sum() - draws) <= 4.5 * np.sqrt((weights * (weights - 1)).sum()) + 1e-6


def test_only_allowed_actions_are_played(lab):
    for _ in range(2):
        for allowed in ["c", "d"], ["a", "c"], ["b"]:
            decisions = lab.play(20, allowed=allowed)
            assert {decision.action for decision in decisions} <= set(allowed)
        assert {decision.probability for decision in decisions} == {1}
        lab.finish()


def test_outstanding_choices_spread_over_the_arms(lab):
    decisions = [lab.agent.choose() for _ in range(1000)]
    assert min(Counter(decision.action for decision in decisions)[name] for name in "abcd") > 150
    for decision in reversed(decisions):
        lab.answer(decision)
    assert (lab.agent.pending, lab.agent.result().samples) == (0, 1000)
    assert "a" in lab.finish().front


def test_lost_measurements_cost_no_budget_and_stall_nothing(lab):
    returned = 0
    for lost in np.random.default_rng(2).random(10_000) < 0.5:
        if lab.agent.done:
            break
        decision = lab.agent.choose()
        if not lost:
            lab.answer(decision)
            returned += 1
    result = lab.agent.result()
    assert lab.agent.done
    assert result.samples == returned <= 2000
    assert "a" in result.front


def test_the_answer_is_sound_and_never_changes(lab):
    late = [lab.agent.choose() for _ in range(400)]
    first = lab.finish()
    assert "a" in first.front
    assert not first.certain or {*first.front} == ({"a", "b"} if len(lab.objectives) == 2 else {"a"})
    for decision in late:
        lab.agent.learn(decision, dict.fromkeys(lab.objectives, decision.action not in first.front))
    after = lab.play(100)
    assert {(each.action, each.probability) for each in after} == {
        (name, 1 / len(first.front)) for name in first.front
    }
    last = lab.agent.result()
    assert (lab.agent.done, last.front, last.certain) == (True, first.front, first.certain)
    assert last.samples == first.samples + 500
    assert last.means["c"]["x"] > first.means["c"]["x"] or "c" in first.front


@pytest.mark.parametrize("rounds", [0, 1, 150, 2000])
def test_a_resumed_run_is_the_same_run(lab, rounds, tmp_path):
    lab.play(rounds)
    waiting = [lab.agent.choose() for _ in range(5)]
    lab.agent.save(tmp_path / "trial.onebit")
    twin = copy.copy(lab)
    twin.agent, twin.random = onebit.load(tmp_path / "trial.onebit"), copy.deepcopy(lab.random)
    runs = [[*each.play(20), *map(each.answer, waiting), *each.play(50)] for each in (lab, twin)]
    assert runs[0] == runs[1]
    assert saved_bytes(lab.agent) == saved_bytes(twin.agent)


@pytest.mark.filterwarnings("ignore:.*gives no guarantee")
def test_a_new_action_is_measured_and_wins(lab):
    lab.play(40)
    counts = lab.agent.result().counts
    lab.agent.add_action("new")
    assert lab.agent.result().counts == counts | {"new": 0}
    assert "new" in lab.finish().front


@pytest.mark.filterwarnings("ignore:.*gives no guarantee")
def test_a_removed_action_leaves_no_trace_on_its_successor(lab):
    lab.play(40)
    late = lab.agent.choose(allowed=["a"])
    lab.agent.remove_action("a")
    assert "a" not in {decision.action for decision in lab.play(20)} | {*lab.agent.result().front}
    lab.agent = pickle.loads(pickle.dumps(lab.agent))
    lab.agent.add_action("new")
    lab.answer(late)
    result = lab.agent.result()
    assert (result.counts["new"], result.samples, lab.agent.pending) == (0, 60, 0)
    assert "new" in lab.finish().front


def test_one_action_is_its_own_answer(lab):
    lab.play(8)
    for name in "abc":
        lab.agent.remove_action(name)
    assert lab.finish().front == ("d",)


def test_looking_changes_nothing(lab):
    for rounds in 0, 3, 100:
        lab.play(rounds)
        before = saved_bytes(lab.agent)
        assert lab.agent.result().front
        assert saved_bytes(lab.agent) == before
