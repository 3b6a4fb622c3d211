"""Stored points: their arrays grow unnoticed, keep to a budget, and stop at the memory limit."""

import pickle

import numpy as np
import pytest
from inspection import saved_bytes, scores
from problems import overlapping, play
from scipy.sparse import csr_array, random_array

import onebit
from onebit.agents.saving import model_file

SPECS = ["kernel-banditron", "kbpa", "kbpa:budget=6", "ksgd:budget=6"]


def documents(rows, width=50_000):
    """Sparse rows of about 20 words, and one more that gives the label away."""
    labels = np.arange(rows) % 3
    words = random_array((rows, width), density=20 / width, rng=np.random.default_rng(0))
    return csr_array(words + csr_array((np.ones(rows), (np.arange(rows), 999 * labels)), words.shape)), labels


def one_by_one(matrix, labels):
    return [matrix[[t]] for t in range(len(labels))], labels.tolist()


def saved(agent, folder):
    agent.save(folder / "model.onebit")
    return model_file.decode((folder / "model.onebit").read_bytes(), "the model")


@pytest.mark.parametrize("spec", SPECS)
def test_on_wide_rows_simulate_and_a_resumed_agent_play_as_one_run(spec):
    matrix, labels = documents(90, width=2000)
    contexts, answers = one_by_one(matrix, labels)
    whole, parted = (onebit.Classifier(range(3), policy=spec, seed=0) for _ in range(2))
    decisions = play(whole, contexts, answers)
    for start in range(0, 90, 30):
        parted = pickle.loads(pickle.dumps(parted))
        assert play(parted, contexts[start:][:30], answers[start:][:30]) == decisions[start:][:30]
    assert saved_bytes(parted) == saved_bytes(whole)
    simulated = onebit.simulate((matrix, labels), spec, shuffle=False)
    assert list(simulated.actions) == [decision.action for decision in decisions]


def test_a_file_grows_with_what_is_stored_and_not_with_the_width():
    agent, (contexts, labels) = onebit.Classifier(range(3), policy="kbpa", seed=0), one_by_one(*documents(21))
    play(agent, contexts[:1], labels[:1])
    before = len(saved_bytes(agent))
    play(agent, contexts[1:], labels[1:])
    assert len(saved_bytes(agent)) - before < 20 * 1000


def test_a_small_model_makes_a_small_file():
    agent = onebit.Classifier(range(4), policy="kbpa", seed=0)
    play(agent, *overlapping(100))
    assert len(saved_bytes(agent)) < 10_000


@pytest.mark.parametrize("name", ["kernel-banditron", "kbpa", "ksgd"])
def test_an_action_keeps_no_more_points_than_the_budget(name, tmp_path):
    agent = onebit.Classifier(range(4), policy=f"{name}:budget=10", seed=0)
    play(agent, *overlapping(300))
    actions = saved(agent, tmp_path).arrays["policy.actions"]
    assert np.bincount(actions[actions >= 0]).tolist() == [10] * 4
    assert len(actions) < 44


def test_a_row_that_recurs_is_stored_once_for_each_action(tmp_path):
    agent = onebit.Classifier(range(2), policy="kernel-banditron", seed=0, scale=False)
    play(agent, [[1.0, 0.0], [0.0, 1.0]] * 100, [0, 1] * 100)
    assert len(saved(agent, tmp_path).arrays["policy.actions"]) <= 4


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr("onebit.agents.learner.MAX_MODEL_BYTES", 8000)


@pytest.mark.usefixtures("little_memory")
def test_a_full_model_refuses_to_learn_and_goes_on_choosing():
    agent, (contexts, labels) = onebit.Classifier(range(4), policy="kbpa", seed=0), overlapping(300)
    with pytest.raises(onebit.InputError, match=r"stored 1\d\d points.*kbpa:budget="):
        play(agent, contexts, labels)
    agent = pickle.loads(pickle.dumps(agent))
    decision = agent.choose(contexts[0])
    before = scores(agent, contexts[:5])
    for update in (lambda: agent.learn(decision, False), lambda: agent.teach(contexts[0], 1)):
        with pytest.raises(onebit.InputError, match="budget"):
            update()
    assert np.array_equal(scores(agent, contexts[:5]), before)


@pytest.mark.usefixtures("little_memory")
def test_a_simulation_stops_at_the_limit_unless_it_has_a_budget():
    with pytest.raises(onebit.InputError, match="budget"):
        onebit.simulate(overlapping(1000), "kbpa")
    onebit.simulate(overlapping(1000), "kbpa:budget=20")


@pytest.mark.parametrize(
    ("name", "position", "value"),
    [
        ("counts", 0, 10**6),
        ("counts", 1, -1),
        ("counts", 2, 3),
        ("actions", 0, 3),
        ("actions", 0, -2),
        ("tail_ends", 0, -1),
        ("tail_ends", -1, 10**6),
        ("tail_indices", 0, 10**6),
        ("tail_indices", 0, -1),
    ],
)
def test_a_file_with_points_out_of_bounds_is_refused(name, position, value, tmp_path):
    agent = onebit.Classifier(range(3), policy="kbpa", seed=0)
    play(agent, *one_by_one(*documents(5, width=2000)))
    description, arrays = saved(agent, tmp_path)
    arrays[f"policy.{name}"] = arrays[f"policy.{name}"].copy()
    arrays[f"policy.{name}"][position] = value
    (tmp_path / "model.onebit").write_bytes(model_file.encode(model_file.Snapshot(description, arrays)))
    with pytest.raises(onebit.ModelFileError, match="points"):
        onebit.load(tmp_path / "model.onebit")
