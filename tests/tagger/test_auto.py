"""A Tagger's `auto`: names, first examples, estimates, the size of its sets, and silence."""

import pickle

import numpy as np
import polars as pl
import pytest
from embedders import tiny_embedder
from inspection import model_of, saved_bytes
from intents import NAMES, messages
from problems import play, tagged
from scipy.sparse import csr_array

import onebit
from onebit.tagger.auto.model import RIVALS

WORDS = (
    *("red", "green", "blue", "cat", "dog", "sales", "bugs", "billing", "legal", "hr"),
    *("press", "spam", "ops", "tax", "it", "docs", "api", "web", "ios", "pay"),
)


def misses(agent, stream, rename=None):
    """Whether the best-rated tag was wrong, with prompt feedback on each."""
    wrong = []
    for text, label in stream:
        tag = rename[label] if rename else label
        wrong.append(next(iter(agent.estimate(text))) != tag)
        play(agent, [text], [tag])
    return np.array(wrong)


def logistic(rows, seed=0):
    """Six independent tags, and their true chances."""
    random = np.random.default_rng(seed)
    contexts = random.normal(size=(rows, 5))
    chances = 1 / (1 + np.exp(1 - contexts @ np.random.default_rng(9).normal(size=(5, 6))))
    return (
        contexts,
        [set(np.flatnonzero(row).tolist()) for row in random.random((rows, 6)) < chances],
        chances,
    )


def classes(rows, count, width, noise, seed=0):
    random = np.random.default_rng(seed)
    labels = np.concatenate([random.permutation(count), random.integers(count, size=rows - count)])
    return random.normal(size=(count, width))[labels] + random.normal(1, noise, (rows, width)), labels


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("a billing question about my invoice", {"billing"}),
        ("urgent: billing is wrong", {"billing", "urgent"}),
        ("it crashes", {"bugs"}),
        ("hello there my friend", set()),
    ],
)
def test_a_new_tagger_goes_by_names_and_descriptions(text, tags):
    tagger = onebit.Tagger({"billing": None, "bugs": "crashes", "urgent": None}, seed=0)
    assert set(tagger.predict(text)) == tags
    assert set(tagger.choose(text).action[: len(tags)]) == tags


def test_a_tag_added_mid_run_starts_from_its_description():
    tagger = onebit.Tagger(NAMES, seed=0)
    misses(tagger, messages(200))
    tagger.add_action("x9", "mortgage interest")
    assert tagger.choose("what is my mortgage interest").action[0] == "x9"


def test_names_help_and_misleading_ones_cost_little():
    numbers, shifted = (
        {name: k for k, name in enumerate(NAMES)},
        dict(zip(NAMES, np.roll(NAMES, 1).tolist(), strict=True)),
    )
    named, opaque, misleading = (
        np.mean(
            [misses(onebit.Tagger(names, seed=seed), messages(300, seed), rename) for seed in range(4)], 0
        )
        for names, rename in ((NAMES, None), (range(6), numbers), (NAMES, shifted))
    )
    assert named[:50].mean() < opaque[:50].mean() - 0.05
    assert misleading.mean() < opaque.mean() + 0.05


def test_feedback_overrules_one_misleading_name():
    tagger = onebit.Tagger(NAMES, seed=0)
    misses(tagger, messages(100))
    play(tagger, ["refund"] * 15, ["top_up"] * 15)
    assert tagger.predict("refund") == ("top_up",)


def test_simulate_starts_from_the_names():
    texts, labels = zip(*messages(40), strict=True)
    flags = csr_array(np.array(labels)[:, None] == np.array(NAMES))
    named, opaque = (
        np.mean([onebit.simulate(data, seed=seed).one_error for seed in range(5)])
        for data in (
            onebit.Dataset(pl.DataFrame({"text": texts}), flags, tuple(names)) for names in (NAMES, range(6))
        )
    )
    assert named < opaque - 0.05


@pytest.mark.parametrize(("count", "embedded"), [(3, False), (8, False), (20, False), (8, True)])
def test_each_taught_name_is_given_back(count, embedded, tmp_path):
    tagger = onebit.Tagger(WORDS[:count], seed=0, embedder=tiny_embedder(tmp_path) if embedded else None)
    for name in tagger.actions:
        tagger.teach({"text": name}, [name])
    assert [tagger.predict({"text": name}) for name in tagger.actions] == [(name,) for name in tagger.actions]


def test_one_example_a_tag_does_as_well_as_the_nearest_by_cosine():
    (rows, labels), tagger = classes(800, 77, 96, 1.3), onebit.Tagger(range(77), seed=0)
    for row, label in zip(rows[:77], labels[:77].tolist(), strict=True):
        tagger.teach(row, [label])
    assert tagger.predict_many(rows[:77]) == [(label,) for label in labels[:77]]
    nearest = labels[(rows[77:] @ rows[:77].T / np.linalg.norm(rows[:77], axis=1)).argmax(axis=1)]
    best = tagger.estimate_many(rows[77:]).to_numpy().argmax(axis=1)
    assert np.mean(best == labels[77:]) > np.mean(nearest == labels[77:]) - 0.02


def test_first_examples_survive_saving_and_say_nothing_of_a_later_tag():
    (contexts, truths), tagger = tagged(30), onebit.Tagger(range(4), seed=0)
    for context, truth in zip(contexts[:13], truths, strict=False):
        tagger.teach(context, truth)
    tagger.add_action(4)
    twin = pickle.loads(pickle.dumps(tagger))
    for agent in tagger, twin:
        for context, truth in zip(contexts[13:], truths[13:], strict=True):
            agent.teach(context, truth)
    assert saved_bytes(twin) == saved_bytes(tagger)
    assert model_of(tagger).tallies[:2].sum(axis=0).tolist() == [30, 30, 30, 30, 17]


def test_estimates_are_calibrated_and_near_the_true_chances():
    (contexts, truths, chances), tagger = logistic(3000), onebit.Tagger(range(6), seed=0)
    decisions = play(tagger, contexts, truths)
    pairs = sorted(
        (estimate, tag in truth)
        for decision, truth in zip(decisions, truths, strict=True)
        for tag, estimate in zip(decision.action, decision.estimate, strict=True)
    )
    assert (
        np.mean([abs(np.subtract(*group.mean(axis=0))) for group in np.array_split(np.array(pairs), 10)])
        < 0.03
    )
    contexts, _, chances = logistic(300, seed=1)
    assert abs(tagger.estimate_many(contexts).to_numpy() - chances).mean() < 0.07


def test_a_decision_has_an_estimate_for_each_tag_whoever_chose_it():
    tagger, (contexts, truths) = onebit.Tagger(range(4), seed=0, scale=False), tagged(50)
    play(tagger, contexts, truths)
    estimates = tagger.estimate(contexts[0])
    assert tagger.predict(contexts[0]) == tuple(tag for tag, chance in estimates.items() if chance > 0.5)
    for decision in (
        tagger.choose(contexts[0]),
        tagger.record(contexts[0], [3, 1]),
        tagger.record(contexts[0], []),
    ):
        assert decision.estimate == tuple(map(estimates.get, decision.action))
    assert onebit.Tagger(range(4), policy="bpas").choose("x").estimate is None


def test_fully_exclusive_tags_are_a_softmax_with_no_tag():
    tagger, (contexts, truths) = onebit.Tagger(range(4), seed=0), tagged(50)
    play(tagger, contexts, truths)
    model_of(tagger).mixture[RIVALS] = 0
    alone = tagger.estimate_many(contexts[:5]).to_numpy()
    model_of(tagger).mixture[RIVALS], odds = 1, alone / (1 - alone)
    expected = odds / (1 + odds.sum(axis=1, keepdims=True))
    assert tagger.estimate_many(contexts[:5]).to_numpy() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("batch", [1, 250])
def test_rows_with_one_tag_get_few_more_proposed(batch):
    (rows, labels), tagger, proposed = classes(3000, 20, 8, 0.8), onebit.Tagger(range(20), seed=0), []
    for start in range(0, len(rows), batch):
        decisions = [tagger.choose(row) for row in rows[start : start + batch]]
        for decision, label in zip(decisions, labels[start:].tolist(), strict=False):
            tagger.learn(decision, {label}.intersection(decision.action))
            proposed.append(len(decision.action))
    assert np.mean(proposed[500:]) < 1.25


@pytest.mark.parametrize(
    ("if_right", "if_wrong", "default_reward"),
    [(0.5, 0.5, []), (1, 0, []), (0.5, 0, []), (1, 0, None)],
    ids=str,
)
def test_it_learns_when_many_decisions_get_no_answer(if_right, if_wrong, default_reward):
    tagger, random = onebit.Tagger(range(4), seed=0, default_reward=default_reward), np.random.default_rng(0)
    for context, truth in zip(*tagged(1200, noise=0.3), strict=True):
        decision = tagger.choose(context)
        right = truth.intersection(decision.action)
        if random.random() < (if_right if right else if_wrong):
            tagger.learn(decision, right)
        elif default_reward is not None:
            tagger.expire(decision)
    assert saved_bytes(pickle.loads(pickle.dumps(tagger))) == saved_bytes(tagger)
    contexts, truths = tagged(300, seed=1, noise=0.3)
    predicted = tagger.predict_many(contexts)
    assert np.mean([len(truth ^ set(tags)) / 4 for truth, tags in zip(truths, predicted, strict=True)]) < 0.1
    assert sum(map(len, predicted)) / sum(map(len, truths)) == pytest.approx(1, abs=0.15)


def test_a_published_policy_learns_a_timeout_as_it_is():
    timed_out, told = (onebit.Tagger(range(4), policy="bpas", seed=0, default_reward=[]) for _ in range(2))
    for context in tagged(20)[0]:
        timed_out.expire(timed_out.choose(context))
        told.learn(told.choose(context), [])
    assert np.array_equal(model_of(timed_out).weights, model_of(told).weights)


@pytest.mark.parametrize("seed", range(4))
def test_its_sets_stay_small_when_only_those_with_no_right_tag_get_feedback(seed):
    tagger, luck = onebit.Tagger(NAMES, seed=seed), np.random.default_rng(seed)
    for text, label in messages(1500, noise=0.1):
        decision = tagger.choose(text)
        if label not in decision.action and luck.random() < 0.5:
            tagger.learn(decision, [])
    texts, labels = zip(*messages(200, 1, 0.1), strict=True)
    predicted = tagger.predict_many(texts)
    assert np.mean(list(map(len, predicted))) < 1.25
    assert np.mean([label in tags for label, tags in zip(labels, predicted, strict=True)]) > 0.85


def test_it_learns_when_only_sets_with_a_wrong_tag_get_feedback():
    tagger = onebit.Tagger(NAMES, seed=0)
    for text, label in messages(1500, noise=0.0):
        decision = tagger.choose(text)
        if decision.action != (label,):
            tagger.learn(decision, {label}.intersection(decision.action))
    assert np.mean([tagger.predict(text) == (label,) for text, label in messages(200, 1, 0.0)]) > 0.9
