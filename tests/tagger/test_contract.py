"""The part of the contract that is a tagger's own. The other contract files hold what all jobs share."""

import pickle
from functools import cache

import numpy as np
import pytest
from inspection import assess, saved_bytes, scores
from problems import WIDTH, give_feedback, play, tagged
from scipy.sparse import csr_array
from variants import CAPPABLE, TAGGER_DEFAULTS, TAGGER_SPECS

import onebit

UNSEEN = tagged(40, seed=1)


@pytest.fixture(params=TAGGER_SPECS)
def spec(request):
    return request.param


@pytest.fixture
def trained(spec):
    return pickle.loads(_train(spec))


@cache
def _train(spec):
    agent = onebit.Tagger(range(4), policy=spec, seed=0)
    play(agent, *tagged(500))
    return pickle.dumps(agent)


def agreement(agent, contexts, truths):
    """For each tag, how often the greedy set is right about it."""
    errors = [set(agent.predict(x)) ^ truth for x, truth in zip(contexts, truths, strict=True)]
    return np.array([np.mean([tag not in each for each in errors]) for tag in agent.actions])


def test_it_learns_from_its_feedback(trained):
    assert agreement(trained, *UNSEEN).mean() > 0.85  # The empty set gets 0.56.


def test_teach_alone_teaches(spec):
    agent = onebit.Tagger(range(4), policy=spec, seed=0)
    for context, truth in zip(*tagged(150), strict=True):
        agent.teach(context, truth)
    assert agreement(agent, *UNSEEN).mean() > 0.85


def test_it_learns_from_feedback_that_is_late_and_out_of_order(spec):
    agent, random, waiting = onebit.Tagger(range(4), policy=spec, seed=0), np.random.default_rng(0), []
    for context, truth in zip(*tagged(500), strict=True):
        waiting.append((agent.choose(context), context, truth))
        if len(waiting) > 30:
            give_feedback(agent, *waiting.pop(random.integers(len(waiting))))
    assert agreement(agent, *UNSEEN).mean() > 0.85


def test_the_seed_decides_the_run(spec):
    first, again, other = (
        [decision.action for decision in play(onebit.Tagger(range(5), policy=spec, seed=seed), *tagged(100))]
        for seed in (1, 1, 2)
    )
    assert first == again
    assert first != other or not spec.startswith("bpas")


@pytest.mark.parametrize(("rounds", "allowed"), [(0, None), (3, None), (60, [0, 3, 4])], ids=str)
def test_tags_come_as_often_as_their_probabilities_say(spec, rounds, allowed):
    agent, (contexts, truths) = onebit.Tagger(range(5), policy=spec, seed=0), tagged(61, tags=5, noise=0.4)
    play(agent, contexts[:rounds], truths[:rounds])
    agent.choose(contexts[60])
    stated, drawn = np.empty((300, 5)), np.zeros((300, 5))
    for draw in range(300):
        stated[draw] = assess(agent, contexts[60], allowed).probabilities
        decision = agent.choose(contexts[60], allowed=allowed)
        tags = list(decision.action)
        assert len(set(tags)) == len(tags)
        assert list(decision.probability) == stated[draw, tags].tolist()
        drawn[draw, tags] = 1
    assert 0 <= stated.min() <= stated.max() <= 1
    assert not np.delete(stated + drawn, allowed or range(5), axis=1).any()
    deviation = np.sqrt((stated * (1 - stated)).sum(axis=0))
    assert (abs((drawn - stated).sum(axis=0)) <= 4.5 * deviation + 2).all()


def test_a_new_agent_favours_no_tag(spec):
    agent = onebit.Tagger(range(5), policy=spec, seed=0)
    assert np.ptp(assess(agent, [1.0, 2.0]).probabilities) < 1e-12


@pytest.mark.parametrize("name", CAPPABLE)
@pytest.mark.parametrize("max_tags", [1, 3])
def test_no_set_is_larger_than_max_tags(name, max_tags):
    agent, contexts = onebit.Tagger(range(6), policy=name, seed=0, max_tags=max_tags), tagged(200)[0]
    assert max(len(each.action) for each in play(agent, contexts, [set(range(5))] * 200)) == max_tags
    assert len(agent.predict(contexts[0])) == max_tags
    assert assess(agent, contexts[0]).probabilities.sum() <= max_tags + 1e-9


@pytest.mark.parametrize("scale", [True, False], ids=["scaled", "unscaled"])
def test_simulate_plays_as_an_agent_does(spec, scale):
    contexts, truths = tagged(150, tags=5, noise=0.4)
    contexts[contexts < 0], contexts[7::20], truths[9] = 0, 0, set()
    agent = onebit.Tagger(range(5), policy=spec, seed=3, scale=scale)
    expected = [decision.action for decision in play(agent, contexts, truths)]
    for matrix in (contexts, csr_array(contexts)):
        assert (
            list(onebit.simulate((matrix, truths), spec, seed=3, shuffle=False, scale=scale).actions)
            == expected
        )


def test_predict_gives_the_best_scores_in_order_and_changes_nothing(trained):
    before = saved_bytes(trained)
    for context in UNSEEN[0][:10]:
        tags, scored = list(trained.predict(context)), assess(trained, context).scores
        assert scored[tags].tolist() == sorted(scored, reverse=True)[: len(tags)]
    assert saved_bytes(trained) == before


def test_bad_rows_and_feedback_are_refused_and_change_nothing(trained):
    decision = trained.choose(np.ones(WIDTH))
    before = saved_bytes(trained)
    for context in (np.array([np.nan, 0, 0, 0, 0]), [0, 0, 0, 0, -np.inf], np.ones(1), np.ones(6)):
        for call in (trained.choose, trained.predict, lambda context: trained.teach(context, [0])):
            with pytest.raises(onebit.InputError):
                call(context)
    for feedback in (np.nan, True, 100, [100], [True], None):
        with pytest.raises(onebit.InputError):
            trained.learn(decision, feedback)
    with pytest.raises(onebit.InputError, match="allowed is empty"):
        trained.choose(np.ones(WIDTH), allowed=[])
    assert saved_bytes(trained) == before


def test_feedback_counts_once_and_only_for_a_known_decision(trained):
    decision = trained.choose(UNSEEN[0][0])
    if not trained.policy.full_label:
        trained.learn(decision.id, [])
    before = saved_bytes(trained)
    with pytest.raises(onebit.InputError if trained.policy.full_label else onebit.UnknownDecision):
        trained.learn(decision.id, [])
    with pytest.raises(onebit.UnknownDecision):
        trained.learn("never issued", [])
    assert saved_bytes(trained) == before


@pytest.mark.parametrize("awkward", ["huge values", "a million times the others", "constant"])
def test_learning_goes_on_despite_an_awkward_column(spec, awkward):
    contexts, truths = tagged(1500)
    if awkward == "huge values":
        contexts[[0, 40, 41], [0, 1, 1]] = 1e200, 1e200, -1e200
    else:
        contexts[:, 4] = 1e6 * (1 if awkward == "constant" else contexts[:, 4])
    greedy = onebit.simulate((contexts, truths), spec, shuffle=False).to_frame()["greedy_action"].to_list()
    assert np.mean([len(truths[t] ^ set(greedy[t])) / 4 for t in range(1200, 1500)]) < 0.15


@pytest.mark.parametrize("name", TAGGER_DEFAULTS)
def test_a_long_run_on_two_tags_of_which_one_is_always_right(name):
    always = onebit.Dataset(np.ones((1000, 1)), csr_array(np.tile([False, True], (1000, 1))), (0, 1))
    rounds = 20_000 if name == "auto" else 1_000_000  # It compares each row with 2,048 kept ones.
    assert onebit.simulate(always, name, rounds=rounds, shuffle=False).hamming_loss < 0.01


def test_a_new_tag_is_tried_and_learned_and_the_others_keep_what_they_knew(trained):
    before = scores(trained, UNSEEN[0])
    trained.add_action(4)
    assert np.allclose(scores(trained, UNSEEN[0], allowed=range(4))[:, :4], before, atol=1e-5)
    play(trained, *tagged(600, tags=5, seed=2))
    assert agreement(trained, *tagged(60, tags=5, seed=3)).min() > 0.75


def test_a_tag_in_a_freed_place_starts_as_blank_as_one_in_a_new_place(trained):
    extended = pickle.loads(pickle.dumps(trained))
    trained.remove_action(1)
    trained.add_action(4)
    extended.add_action(4)
    extended.remove_action(1)
    for agent in (trained, extended):
        agent.teach(UNSEEN[0][0], [4])
    # Tags are learned in the order of their places, which shows a little in what they share.
    assert np.allclose(scores(trained, UNSEEN[0][:5]), scores(extended, UNSEEN[0][:5]), atol=1e-3)


@pytest.mark.parametrize("successor", [None, 1, 7], ids=["removed", "added-again", "replaced"])
def test_late_feedback_on_a_removed_tag_is_harmless(trained, successor):
    context = np.eye(WIDTH)[1]
    decisions = [trained.choose(context, allowed=[1]) for _ in range(2)]
    trained.remove_action(1)
    if successor:
        trained.add_action(successor)
    else:
        assert not any(1 in trained.choose(context).action + trained.predict(context) for _ in range(30))
    before = scores(trained, UNSEEN[0][:5])
    if not trained.policy.full_label:
        assert decisions[0].action == (1,)
        trained.learn(decisions[0], [1])
        trained.learn(decisions[1], [])
    assert np.array_equal(scores(trained, UNSEEN[0][:5]), before)
