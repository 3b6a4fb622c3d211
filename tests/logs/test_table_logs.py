import csv
import datetime
import gzip
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from logged import chosen, offered

from onebit import InputError
from onebit.logs.building import build_log
from onebit.logs.history import Decided
from onebit.logs.reading import as_log, looks_like_log

ROWS = {"action": ["b", "a", "b"], "reward": [1, 0, 0.5], "probability": [0.5, 0.25, 1.0], "x": [1.5, 2, 3]}
CSV = "action,reward,probability,x\nb,1,0.5,1.5\na,0,0.25,2\nb,0.5,1,3\n"
TEXTS = {
    "plain": CSV,
    "capitals": CSV.replace("action,reward", "Action, REWARD"),
    "european": CSV.replace(",", ";").replace(".", ","),
    "titled": "\ufeffExport\r\n\r\n" + CSV.replace("\n", "\r\n"),
    "percentages": "action,reward,probability,x\nb,yes,50%,1.5\na,No,25 %,2\nb,50%,100%,3\n",
    "records": pl.DataFrame(ROWS, strict=False).write_ndjson(),
}


def frame(**columns):
    return pl.DataFrame(ROWS | columns, strict=False)


def assert_is_the_sample(log):
    assert chosen(log) == ROWS["action"]
    assert log.rewards.tolist() == ROWS["reward"]
    assert log.probabilities.tolist() == ROWS["probability"]
    assert log.contexts.to_dict(as_series=False) == {"x": ROWS["x"]}


@pytest.mark.parametrize("form", TEXTS)
def test_text_files(write, form):
    path = write(gzip.compress(TEXTS[form].encode()), "log.gz")
    assert_is_the_sample(as_log(path))
    assert looks_like_log(path)


def test_frames_and_parquet(tmp_path):
    frame().write_parquet(path := tmp_path / "log.parquet")
    for source in (frame(), frame().lazy(), pd.DataFrame(ROWS), pd.DataFrame(ROWS).convert_dtypes(), path):
        assert_is_the_sample(as_log(source))
    assert looks_like_log(path)


def test_a_pandas_frame_is_left_as_it_was():
    given = pd.DataFrame(ROWS)
    as_log(given)
    pd.testing.assert_frame_equal(given, pd.DataFrame(ROWS))
    for actions in (["a", None, "b"], [["a"], ["b"], ["a"]]):
        with pytest.raises(InputError, match="column 'action'"):
            as_log(given.assign(action=actions))


def test_labelled_data_is_no_log(tmp_path):
    (path := tmp_path / "data.csv").write_text("text,label\n1:0:0.5 | my reward,action\nhello,b\n")
    assert not any(map(looks_like_log, (path, tmp_path, tmp_path / "absent", "digits")))


def test_options_name_the_columns():
    renamed = frame().rename({"action": "Arm", "reward": "won", "probability": "p"})
    log = as_log(renamed, action="arm", reward="won", probability="p")
    assert_is_the_sample(log)
    assert as_log(log) is log
    with pytest.raises(InputError, match="no columns to name"):
        as_log(log, action="arm")
    with pytest.raises(InputError, match="a column each"):
        as_log(renamed, action="arm", reward="p", probability="p")
    with pytest.raises(InputError, match=r"no column 'probability'.*--probability"):
        as_log(renamed, action="arm", reward="won").require_probabilities("This")
    with pytest.raises(InputError, match="'chance'"):
        as_log(renamed, action="arm", reward="won", probability="chance")


@pytest.mark.parametrize("gap", [None, np.nan, "", "NA"])
def test_a_missing_probability_matters_only_where_it_is_needed(gap):
    chances = ["1", "1", gap] if isinstance(gap, str) else [1.0, 1.0, gap]
    log = as_log(frame(probability=chances))
    assert chosen(log) == ROWS["action"]
    with pytest.raises(InputError, match=r"row 2, column 'probability': .* missing\. This needs"):
        log.require_probabilities("This")
    as_log(frame(probability=chances, reward=[1, 0, None])).require_probabilities("This")


@pytest.mark.parametrize("column", [[10, 2, 10], [10.0, 2.0, 10.0], ["10", " 2", "10.0"]], ids=str)
def test_whole_names_are_integers(column):
    log = as_log(frame(action=column))
    assert chosen(log) == [10, 2, 10]
    assert {type(name) for name in log.names} == {int}


@pytest.mark.parametrize(
    ("name", "value"),
    [("probability", value) for value in (0.0, 2.0, -0.5, "yes", "150%")]
    + [("reward", value) for value in (100.0, -1.0, np.inf, "maybe")]
    + [("action", None), ("action", " ")],
)
def test_a_bad_cell_is_named(name, value):
    good = "1" if isinstance(value, str) else 1.0
    with pytest.raises(InputError, match=f"row 2, column '{name}'"):
        as_log(frame(**{name: [good, good, value]}))


@pytest.mark.parametrize(
    "source", [None, 3, "", [1], frame().clear(), frame(action=[[1], [2], [3]])], ids=range(6)
)
def test_what_is_no_log_is_refused(source):
    with pytest.raises(InputError):
        as_log(source)


def test_missing_rewards():
    silent = frame(reward=[True, None, False], allowed=[["b"], ["a", "c"], ["a", "b"]])
    log = as_log(silent).to_learn()
    assert (log.rewards.tolist(), log.contexts["x"].to_list()) == ([1, 0], [1.5, 3])
    assert offered(log) == [{"b"}, {"a", "b"}]
    assert "Left out 1 decision" in log.notes[0]
    assert as_log(silent, default_reward=0.25).rewards.tolist() == [1, 0.25, 0]
    with pytest.raises(InputError, match="default_reward"):
        as_log(silent, default_reward=2)
    with pytest.raises(InputError, match="default_reward=0"):
        as_log(frame(reward=[None] * 3))


@pytest.mark.parametrize("write", [list, json.dumps, str, "|".join, ", ".join], ids=range(5))
def test_allowed_sets(write):
    log = as_log(frame(allowed=[write(["b", "é e"]), None, write(["b", "b"])]))
    assert offered(log) == [{"b", "é e"}, {"a", "b", "é e"}, {"b"}]
    with pytest.raises(InputError, match=r"row 1, column 'allowed'.*'a' is not among"):
        as_log(frame(allowed=[write(["a", "b"]), write(["b"]), write(["b"])]))


def test_an_empty_allowed_list_is_refused():
    with pytest.raises(InputError, match="row 1"):
        as_log(frame(allowed=[["b"], [], ["b"]]))


def test_columns_that_would_mislead_are_left_out():
    unfit = {"ID": [7, 8, 9], "Unnamed: 0": [0, 1, 2], "clicked": [1, 0, 1]}
    unfit["timestamp"] = [datetime.datetime(2024, 1, day) for day in (1, 2, 3)]
    log = as_log(frame(**unfit, time=["morning", "noon", "night"]))
    assert log.contexts.columns == ["x", "time"]
    assert all(repr(name) in " ".join(log.notes) for name in unfit)


def test_a_column_of_contexts_is_opened():
    assert_is_the_sample(as_log(frame(context=[{"x": x} for x in (1.5, 2.0, 3.0)]).drop("x")))


@pytest.mark.parametrize("logger", ["random", "bts"])
def test_open_bandit_dataset(shared_data, logger):
    path = shared_data / "obd" / logger / "men" / "men.csv.gz"
    with gzip.open(path, "rt") as file:
        rows = list(csv.DictReader(file))
    log = as_log(path)
    assert looks_like_log(path)
    assert chosen(log) == [int(row["item_id"]) for row in rows]
    assert log.rewards.tolist() == [int(row["click"]) for row in rows]
    assert log.probabilities.tolist() == [float(row["propensity_score"]) for row in rows]
    assert log.contexts.columns == ["position", *list(rows[0])[6:]]
    assert log.names == tuple(log.items) == tuple(range(34))
    assert list(log.items[0]) == [f"item_feature_{number}" for number in range(4)]


def test_open_bandit_items_that_were_never_shown(tmp_path):
    (path := tmp_path / "all.csv").write_text("item_id,click,propensity_score\n2,0,0.5\n0,1,0.5\n")
    assert as_log(path).names == (0, 2)
    (tmp_path / "item_context.csv").write_text("item_id,size\n2,5\n1,6\n0,7\n")
    assert as_log(path).items == {0: {"size": 7}, 1: {"size": 6}, 2: {"size": 5}}
    assert as_log(path).names == (0, 1, 2)


def test_the_builder_stores_a_set_once():
    rows = ("a", ["a", 1]), (1, (1, "a")), ("c", None)
    log = build_log(
        "log", [Decided("line 1", None, action, 0.5, allowed, reward=True) for action, allowed in rows]
    )
    assert offered(log) == [{"a", 1}, {"a", 1}, {"a", 1, "c"}]
    assert log.offers.of_rows.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    "fault",
    [
        {"action": True},
        {"probability": True},
        {"probability": 10**400},
        {"reward": np.nan},
        {"allowed": ["b"]},
        {"allowed": []},
        {"context": [np.inf]},
    ],
    ids=range(7),
)
def test_the_builder_names_the_place(fault):
    with pytest.raises(InputError, match="log, line 4: "):
        build_log("log", [replace(Decided("line 4", None, "a", 1, reward=0), **fault)])
