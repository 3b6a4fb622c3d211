import pickle

import numpy as np
import polars as pl
import pytest

import onebit
from onebit.simulation import run

POLICY = "bpa:epsilon=0.2"


@pytest.mark.parametrize("scale", [True, False])
def test_plays_what_an_agent_plays(blobs, scale):
    contexts, labels = blobs
    agent = onebit.Classifier(["ant", "bee", "cat"], policy=POLICY, seed=3, scale=scale)
    decisions = []
    for context, label in zip(contexts, labels, strict=True):
        decisions.append(decision := agent.choose(context))
        agent.learn(decision, decision.action == label)

    result = onebit.simulate(blobs, POLICY, seed=3, shuffle=False, scale=scale)

    assert result.actions == [decision.action for decision in decisions]
    assert result.to_frame()["probability"].to_list() == [decision.probability for decision in decisions]


def test_the_rates_are_those_of_the_rounds(blobs):
    result = onebit.simulate(blobs, POLICY, rounds=1001)
    rounds = result.to_frame()
    assert rounds["round"].to_list() == list(range(1001))
    assert rounds["label"].to_list() == blobs[1][rounds["row"]].tolist()
    assert rounds["action"].to_list() == result.actions
    assert result.error_rate == pytest.approx((rounds["action"] != rounds["label"]).mean())
    assert result.error_rate == pytest.approx(1 - rounds["reward"].mean())
    assert result.greedy_error_rate == pytest.approx((rounds["greedy_action"] != rounds["label"]).mean())
    assert result.greedy_error_rate < result.error_rate < 0.5


def test_the_seed_alone_decides_the_order(blobs):
    def order(policy, seed):
        return onebit.simulate(blobs, policy, seed=seed).to_frame()["row"].to_list()

    assert order("bpa", 1) == order("pa", 1) != order("bpa", 2)


def test_more_rounds_than_rows_make_freshly_shuffled_passes(blobs):
    passes = onebit.simulate(blobs, POLICY, rounds=600 * 40).to_frame()["row"].to_numpy().reshape(40, 600)
    assert (np.sort(passes) == np.arange(600)).all()
    assert len(np.unique(passes, axis=0)) == 40


def test_unshuffled_passes_keep_the_row_order(blobs):
    rows = onebit.simulate(blobs, POLICY, rounds=1300, shuffle=False).to_frame()["row"]
    assert rows.to_list() == [number % 600 for number in range(1300)]


def test_a_shorter_run_is_the_start_of_a_longer_one(blobs):
    assert onebit.simulate(blobs, POLICY, rounds=50).actions == onebit.simulate(blobs, POLICY).actions[:50]


def test_the_size_of_the_chunks_changes_nothing(blobs, monkeypatch):
    usual = onebit.simulate(blobs, POLICY, rounds=900)
    monkeypatch.setattr(run, "_LONGEST_CHUNK", 7)
    chopped = onebit.simulate(blobs, POLICY, rounds=900)
    assert chopped.to_frame().equals(usual.to_frame())
    assert chopped.error_rate == usual.error_rate


def test_arrays_frames_files_and_datasets_play_alike(blobs, tmp_path):
    frame = pl.DataFrame(blobs[0]).with_columns(label=blobs[1])
    frame.write_parquet(path := tmp_path / "blobs.parquet")
    expected = onebit.simulate(blobs, POLICY).actions
    for data in (frame, path, str(path), onebit.read(path)):
        assert onebit.simulate(data, onebit.policies.BPA(epsilon=0.2)).actions == expected


def test_integer_labels_come_back_as_integers(blobs):
    actions = onebit.simulate((blobs[0], np.where(blobs[1] == "bee", 70, -1)), POLICY).actions
    assert set(actions) == {70, -1}
    assert type(actions[0]) is int


def test_a_result_prints_and_pickles(blobs):
    result = onebit.simulate(blobs, POLICY)
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.actions, copy.error_rate) == (result.actions, result.error_rate)
    assert repr(copy).startswith(f"Result(policy='{POLICY}', rounds=600, error_rate=0.")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rounds": 0}, "rounds must be"),
        ({"rounds": 2.5}, "rounds must be"),
        ({"rounds": True}, "rounds must be"),
        ({"rounds": 10**11}, "use compare"),
        ({"seed": -1}, "seed must be"),
        ({"shuffle": "no"}, "shuffle must be"),
        ({"scale": "no"}, "scale must be"),
        ({"policy": "bpaa"}, "Did you mean 'bpa'"),
        ({"policy": ["bpa"]}, "policy must be"),
    ],
)
def test_bad_arguments_are_named(blobs, arguments, message):
    with pytest.raises(onebit.InputError, match=message):
        onebit.simulate(blobs, **arguments)
