"""Names of actions, and adding and removing them while decisions wait."""

from copy import deepcopy

import numpy as np
import pytest
from inspection import model_of, saved_bytes, scores
from problems import blobs, play
from variants import POLICIES

import onebit

BANDITS = [policy.name for policy in POLICIES if not policy.full_label]


def test_names_come_back_as_plain_strings_and_integers():
    agent = onebit.Classifier([np.str_("a"), np.int64(1), "1", "", 2**70, "\ud800é"])
    for each in (agent, deepcopy(agent)):
        assert each.actions == ("a", 1, "1", "", 2**70, "\ud800é")
        assert [type(name) for name in each.actions] == [str, int, str, str, int, str]
        assert [each.choose(allowed=[name]).action for name in each.actions] == list(each.actions)


def test_a_set_of_names_is_put_in_an_order_that_every_process_shares():
    assert onebit.Classifier(set("qwertyuiop")).actions == tuple(sorted("qwertyuiop"))


@pytest.mark.parametrize("collect", [list, set, iter, np.array, dict.fromkeys])
def test_allowed_is_any_collection_and_repeats_count_once(collect):
    decision = onebit.Classifier(["a", "b", "c"], seed=0).choose(allowed=collect(["c", "a", "c"]))
    assert decision.action in ("a", "c")
    assert decision.probability == pytest.approx(0.5)


def test_allowed_holds_for_one_call_only():
    agent = onebit.Classifier(["a", "b", "c"], seed=0)
    agent.teach("text", "a")
    assert agent.predict("text", allowed=["b", "c"]) != "a"
    assert agent.choose("text", allowed=["b"]).action == "b"
    assert agent.predict("text") == "a"


@pytest.mark.parametrize("name", BANDITS)
@pytest.mark.parametrize("replaces", [False, True], ids=["added", "in-place-of-the-favourite"])
def test_feedback_on_earlier_decisions_leaves_a_newcomer_blank(name, replaces):
    agent, (contexts, labels) = onebit.Classifier(range(3), policy=name, seed=0), blobs(200)
    play(agent, contexts, labels)
    waiting = [agent.choose(context) for context in contexts]
    if replaces:
        agent.remove_action(0)
    agent.add_action("new")
    agent = deepcopy(agent)  # Which decisions predate an action has to survive a save.
    before = scores(agent, contexts[:5])
    for decision in waiting:
        agent.learn(decision, False)
    after = scores(agent, contexts[:5])
    if name == "auto":  # Its scores are relative to the other actions', so look at what it holds.
        model, slot = model_of(agent), 0 if replaces else 3
        held = (model.weights, model.pair_weights, model.sums, model.tallies, model.coefficients)
        assert not any(array[..., slot].any() for array in held)
    else:
        assert np.array_equal(after[:, -1], before[:, -1])
    assert not np.array_equal(after[:, :-1], before[:, :-1])
    assert agent.pending == 0


def test_only_decisions_made_since_an_action_came_back_count_for_it():
    agent = onebit.Classifier(["a", "b"], policy="bpa:epsilon=0,C=inf", seed=0, scale=False)
    before = agent.choose("old", allowed=["b"])
    agent.remove_action("b")
    agent.add_action("b")
    since = agent.choose("new", allowed=["b"])
    agent.add_action("c")
    agent.learn(before, True)
    agent.learn(since, True)
    assert scores(agent, ["old", "new"]).tolist() == [[0, 0, 0], [0, 1, 0]]


def test_a_saved_agent_remembers_removals_and_fills_the_gap_alike():
    agent = onebit.Classifier([2, "b", 0, 1], seed=0)
    agent.remove_action(2)
    agent.remove_action("b")
    clone = deepcopy(agent)
    assert clone.actions == (0, 1)
    for each in (agent, clone):
        each.add_action(2)
    assert play(clone, *blobs(50)) == play(agent, *blobs(50))


def test_endless_turnover_of_actions_does_not_grow_the_model():
    agent, sizes = onebit.Classifier([1000, 1001], policy="bpa", seed=0), []
    for name in range(1002, 1200):
        agent.add_action(name)
        agent.remove_action(name - 2)
        agent.teach(np.ones(50), name)
        sizes.append(len(saved_bytes(agent)))
    assert agent.actions == (1198, 1199)
    assert sizes[-1] < 1.05 * sizes[5]


@pytest.mark.parametrize("slot_is_reused", [False, True])
def test_an_answer_that_has_been_removed_says_only_that_the_others_were_wrong(slot_is_reused):
    agent, (contexts, labels) = onebit.Classifier(range(3), policy="bpa", seed=0), blobs(40)
    play(agent, contexts[:10], labels[:10])
    waiting = [agent.choose(context) for context in contexts]
    assert {each.action for each in waiting} == {0, 1, 2}
    agent.remove_action(0)
    if slot_is_reused:
        agent.add_action("new")
    agent, twin = deepcopy(agent), deepcopy(agent)
    with pytest.raises(onebit.InputError, match="There is no action 7"):
        agent.learn(waiting[0], answer=7)
    for decision in waiting:
        agent.learn(decision, answer=0)
        twin.learn(decision, decision.action == 0)
    assert saved_bytes(agent) == saved_bytes(twin)
    with pytest.raises(onebit.InputError, match="There is no action 0"):
        agent.learn(agent.choose(contexts[0]), answer=0)
