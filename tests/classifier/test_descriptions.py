"""Names, descriptions and first examples: where a Classifier starts from."""

import pickle

import numpy as np
import polars as pl
import pytest
from inspection import saved_bytes, scores
from intents import NAMES, errors, messages

import onebit
from onebit.encoding.embedder import open_embedder
from onebit.training.train import train

TEAMS = {"t1": "charges, refunds and invoices", "t2": ["it crashes", "I get an error"], "sales": None}


def test_it_routes_by_name_and_description_before_any_feedback():
    router = onebit.Classifier(TEAMS, seed=0)
    before, texts = saved_bytes(router), ["I was charged twice", "crashing on start", "talk to sales"]
    assert [router.predict(text) for text in texts] == router.predict_many(texts) == list(TEAMS)
    assert router.predict_many(pl.DataFrame({"body": texts})) == list(TEAMS)
    assert saved_bytes(router) == before
    loaded = pickle.loads(pickle.dumps(router))
    assert [loaded.choose({"subject": text}).action for text in texts] == list(TEAMS)


def test_names_spare_early_mistakes_and_bad_ones_cost_next_to_nothing():
    def error(names):
        runs = [(onebit.Classifier(names, seed=seed), messages(400, seed)) for seed in range(6)]
        return np.mean([errors(*run, dict(zip(NAMES, names, strict=True))).mean() for run in runs])

    numbered = error(range(6))
    assert error(NAMES) < numbered - 0.03
    assert error([f"queue_{letter}" for letter in "abcdef"]) < numbered + 0.02
    assert error(NAMES[1:] + NAMES[:1]) < numbered + 0.03


@pytest.mark.parametrize("rounds", [0, 600])
def test_an_added_action_starts_from_its_description(rounds):
    router = onebit.Classifier(NAMES, seed=0)
    errors(router, messages(rounds))
    router.predict("a first question")
    router.add_action("q7", "stolen or lost wallet")
    router.add_action("mortgage_offer")
    assert router.predict("wallet stolen") == "q7"
    assert [router.choose(text).action for text in ("wallet stolen", "mortgage offers")] == [
        "q7",
        "mortgage_offer",
    ]


def test_a_removed_description_leaves_nothing_to_the_next_action():
    router = onebit.Classifier({"a": "refund", "b": "crash"}, seed=0)
    router.choose("some first text")
    router.remove_action("a")
    router.add_action(7)
    assert router.estimate("refund") == pytest.approx({"b": 0.5, 7: 0.5})


def test_names_change_nothing_where_there_is_no_prose():
    rows, played = np.random.default_rng(0).normal(size=(60, 3)), []
    for names in NAMES, list(range(6)):
        agent = onebit.Classifier(names, seed=0)
        for row in rows:
            decision = agent.choose({"x": row[0], "y": row[1], "plan": "refund"})
            agent.learn(decision, bool(row[2] > 0))
            played.append(names.index(decision.action))
    assert played[:60] == played[60:]


def test_a_log_keeps_the_descriptions(tmp_path):
    router = onebit.Classifier(TEAMS, seed=0, log=(log := tmp_path / "log.jsonl"))
    router.add_action("t4", "stolen wallet")
    router.learn(router.choose("talk to sales"), True)
    texts = ["charged twice", "wallet was stolen"]
    assert scores(train(str(log), "auto", seed=0, label=None).agent, texts) == pytest.approx(
        scores(router, texts)
    )


@pytest.mark.parametrize(
    ("actions", "settings", "message"),
    [
        ({"a": 3}, {}, "description of 'a' is a text or a list"),
        ({"a": {"text": "x"}}, {}, "description of 'a' is a text or a list"),
        ({"a": "x" * 100_001}, {}, "limit of 100,000"),
        ({"a": "refunds"}, {"policy": "bpa"}, "bpa takes no descriptions"),
    ],
)
def test_a_description_that_cannot_be_used_is_refused(actions, settings, message):
    with pytest.raises(onebit.InputError, match=message):
        onebit.Classifier(actions, **settings)
    router = onebit.Classifier(["b"], **settings)
    with pytest.raises(onebit.InputError, match=message):
        router.add_action("a", actions["a"])
    assert router.actions == ("b",)


@pytest.mark.parametrize("count", [3, 5, 20])
def test_each_of_the_first_examples_is_given_back(count):
    words = "billing bugs sales law press tax jobs fraud loan card spa ski sea food pet car kid golf art tea"
    agent, texts = onebit.Classifier(range(count), seed=0), words.split()[:count]
    for answer, text in enumerate(texts):
        agent.teach({"text": text}, answer)
    assert agent.predict_many(texts) == list(range(count))


@pytest.fixture(scope="module")
def banking(shared_data):
    """Twelve embedded messages of each of 77 intents."""
    table = (
        pl.read_csv(shared_data / "text/banking77_test.csv.gz")
        .group_by("label", maintain_order=True)
        .head(12)
    )
    return open_embedder("Xenova/all-MiniLM-L6-v2").embed(table["text"].to_list()).reshape(77, 12, -1)


@pytest.mark.parametrize("shots", [1, 3])
def test_few_examples_sorted_by_label_do_as_well_as_the_nearest_by_cosine(banking, shots):
    taught, unseen = (part.reshape(-1, banking.shape[2]) for part in np.split(banking, [shots], axis=1))
    answers, labels = np.arange(77).repeat(shots), np.arange(77).repeat(12 - shots)
    agent = onebit.Classifier(range(77), seed=0)
    for row, answer in zip(taught, answers, strict=True):
        agent.teach(row, answer)
    assert agent.predict_many(taught) == answers.tolist()
    nearest = answers[(unseen @ taught.T).argmax(axis=1)]
    assert np.mean(agent.predict_many(unseen) == labels) >= np.mean(nearest == labels)


def test_a_model_saved_among_its_first_examples_goes_on_as_the_same():
    whole, resumed = (onebit.Classifier(NAMES, seed=0) for _ in range(2))
    for text, label in messages(40):
        resumed = pickle.loads(pickle.dumps(resumed))
        whole.teach(text, label)
        resumed.teach(text, label)
    assert saved_bytes(whole) == saved_bytes(resumed)


@pytest.mark.parametrize("count", [5, 20])
@pytest.mark.parametrize("kind", [onebit.Classifier, onebit.Tagger])
def test_examples_of_one_action_leave_the_others_their_names(kind, count):
    texts, labels = zip(*messages(300, seed=1), strict=True)

    def accuracy(agent):
        return np.mean(np.array(NAMES)[agent.estimate_many(texts).to_numpy().argmax(1)] == labels)

    agent, answer = kind(NAMES, seed=0), "refund" if kind is onebit.Classifier else ("refund",)
    by_names, examples = accuracy(agent), [text for text, label in messages(300) if label == "refund"][:count]
    for text in examples:
        agent.teach(text, answer)
    named = [name for name in NAMES if name != "refund"]
    assert [max(found, key=found.get) for found in map(agent.estimate, named)] == named
    assert accuracy(pickle.loads(pickle.dumps(agent))) == accuracy(agent) > by_names - 0.05
    assert agent.predict_many(examples) == [answer] * count
