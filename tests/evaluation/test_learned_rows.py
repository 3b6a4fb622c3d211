import datetime as dt

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import onebit
from onebit import evaluate
from onebit.evaluation.targets.held_out import unlearned
from onebit.logs.fingerprints import of_log, of_rows
from onebit.logs.marks import Marks
from onebit.logs.reading import as_log
from onebit.training.train import train

ACTIONS = ["a", "b", "c", "d"]


def noise(rows=3000, users=500, seed=0):
    """Every action is worth 0.3. With no number of users, each row has its own."""
    random = np.random.default_rng(seed)
    ids = random.integers(users, size=rows) if users else np.arange(rows)
    columns = {"user": [f"u{each}" for each in ids], "action": random.choice(ACTIONS, rows)}
    return pl.DataFrame(columns | {"reward": 1.0 * (random.random(rows) < 0.3), "probability": 0.25})


def trained(*logs, **options):
    agent = onebit.Recommender(ACTIONS, policy="thompson", seed=0, **options)
    for log in logs:
        agent.learn_from(log)
    return agent


def left(agent, log):
    return len(unlearned(agent, as_log(log))[0])


def test_a_model_gets_no_verdict_on_its_training_log_in_any_format(tmp_path):
    log = noise()
    trained(log, log=tmp_path / "own.jsonl").save(model := tmp_path / "model.onebit")
    log.write_csv(tmp_path / "log.csv")
    lines = (f"{action}:{-reward}:0.25 |U user={user}\n" for user, action, reward, _ in log.iter_rows())
    (tmp_path / "log.vw").write_text("".join(lines))
    rebuilt = trained(tmp_path / "own.jsonl")
    for source, target in (log, rebuilt.predict), (tmp_path / "log.csv", model), (tmp_path / "log.vw", model):
        result = evaluate(source, target)
        assert (result.verdict, result.low, result.high) == ("cannot tell", 0, 1)
        assert np.isnan(result.value)
        assert "3,000 rows that the model has learned from" in result.warnings[0]
        assert "by name" in result.warnings[0]


@pytest.mark.parametrize("users", [1, 500, None])
def test_a_grown_log_is_judged_on_its_new_rows_whatever_the_rewards(users):
    log = noise(4000, users)
    agent = trained(log[500:3000].with_columns(reward=pl.when(pl.col("reward") > 0).then(1.0)))
    assert (left(agent, log), left(agent, log[1000:1200]), left(agent, log[2900:])) == (1500, 0, 1000)
    result, fresh = evaluate(log[500:], agent), evaluate(log[3000:], agent)
    assert (result.low, result.high, result.gain) == (fresh.low, fresh.high, fresh.gain)
    assert "other 1,000" in result.notes[1]


@pytest.mark.parametrize("users", [100, 500, None])
def test_shuffled_rows_are_recognised(users):
    log = noise(users=users)
    assert left(trained(log), log.sample(fraction=1, shuffle=True, seed=0)) == 0


def test_a_random_split_leaves_the_other_rows():
    log = noise(users=None)
    assert left(trained(log.sample(2000, seed=0).drop("probability")), log) == 1000


@pytest.mark.parametrize("users", [1, 20, 500, None])
@pytest.mark.parametrize("probability", [0.25, 0.2])
def test_rows_that_are_equal_by_chance_stay(users, probability):
    agent = trained(noise(users=users))
    for seed in range(1, 6):
        assert left(agent, noise(users=users, seed=seed).with_columns(probability=probability)) == 3000


def test_a_logger_that_seldom_explores_does_not_make_later_rows_look_learned():
    def log(seed):
        explored = pl.Series(np.random.default_rng(seed).random(3000) < 0.002)
        return noise(users=1, seed=seed).with_columns(
            action=pl.when(explored).then(pl.lit("b")).otherwise(pl.lit("a")),
            probability=pl.when(explored).then(0.002).otherwise(0.998),
        )

    agent = trained(log(0))
    assert [left(agent, log(seed)) for seed in (0, 1, 2)] == [0, 3000, 3000]


def test_an_agent_has_learned_its_own_log_up_to_when_it_was_saved(tmp_path):
    agent = trained(log=(log := tmp_path / "log.jsonl"))
    for turn in range(300):
        if turn == 200:
            agent.save(tmp_path / "model.onebit")
        agent.learn(agent.choose(), turn % 3 == 0)
    assert [left(each, log) for each in (agent, onebit.load(tmp_path / "model.onebit"))] == [0, 100]
    assert (left(trained(), log), left(trained(log), log)) == (300, 0)


def test_the_marks_stay_small_and_still_know_every_log():
    logs, marks = [of_log(as_log(noise(5000, None, seed))) for seed in range(8)], Marks.unpacked(np.empty(0))
    for rows in logs:
        marks = Marks.unpacked(marks.including(rows).packed())
    assert marks.packed().nbytes < 90_000
    assert all(marks.in_order(rows).all() for rows in logs)


def test_typed_and_spelled_contexts_have_the_same_fingerprints(tmp_path):
    rows = [
        {"price": 12.5, "day": dt.date(2024, 1, 31), "pro": True, "text": "it crashes", "n": 0},
        {"price": None, "day": dt.date(2024, 2, 1), "pro": False, "text": None, "n": 7},
    ]
    agent = trained(log=tmp_path / "own.jsonl")
    for row in rows:
        agent.learn(agent.record(row, "a", 0.5), 1)
    frame = pl.DataFrame(rows).with_columns(action=pl.lit("a"), reward=1, probability=0.5)
    frame.write_csv(tmp_path / "log.csv")
    found = [of_log(as_log(each)).contexts for each in (frame, tmp_path / "log.csv", tmp_path / "own.jsonl")]
    assert found[0].tolist() == found[1].tolist() == found[2].tolist()
    assert found[0][0] != found[0][1]


def labelled(rows, users=None, seed=0):
    """Labels that nothing predicts, and a log of random play on the same rows."""
    log = noise(rows, users, seed).with_columns(label=np.random.default_rng(seed + 9).choice(ACTIONS, rows))
    log = log.with_columns(reward=(pl.col("action") == pl.col("label")).cast(pl.Float64))
    return log.select("user", "label"), log.drop("label")


def taught(examples, **options):
    agent = onebit.Classifier(ACTIONS, policy="bpa", seed=0, **options)
    for user, label in examples.iter_rows():
        agent.teach({"user": user}, label)
    return agent


def test_a_model_is_not_judged_on_the_rows_that_it_was_taught(tmp_path):
    examples, log = labelled(3000)
    examples[:2000].write_csv(tmp_path / "labels.csv")
    live = taught(examples[:2000], log=tmp_path / "own.jsonl")
    rebuilt = onebit.Classifier(ACTIONS, policy="bpa")
    rebuilt.learn_from(tmp_path / "own.jsonl")
    from_file = train(str(tmp_path / "labels.csv"), "bpa", seed=0, label=["label"]).agent
    for agent in live, rebuilt, from_file:
        agent.save(tmp_path / "model.onebit")
        result = evaluate(log, tmp_path / "model.onebit")
        assert result.low < 0.25 < result.high
        assert "not judged on 2,000 rows" in " ".join(result.notes)


@pytest.mark.parametrize("users", [1, 30, 1000, 10_000])
def test_fresh_rows_that_repeat_taught_contexts_by_chance_are_kept(users):
    assert left(taught(labelled(1500, users)[0]), labelled(4000, users, seed=1)[1]) == 4000


def test_more_taught_rows_than_the_sketch_holds_are_all_left_out():
    examples, log = labelled(9000)
    kept = unlearned(taught(examples[:6000]), as_log(log))[0].contexts["user"]
    assert len(kept) > 1500
    assert not set(kept) & set(examples[:6000]["user"])


def test_a_sparse_row_has_the_hash_of_the_dense_one():
    dense = np.random.default_rng(0).integers(3, size=(20, 4)).astype(float)
    assert of_rows(sparse.csr_array(dense), 20).tolist() == of_rows(dense, 20).tolist()
