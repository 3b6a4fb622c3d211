"""A row means the same from a file, a frame, a dict, JSON or the log."""

import datetime
import json
import logging
import pickle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
import pytest
from http_server import serving
from hypothesis import given, settings
from hypothesis import strategies as st
from inspection import scores
from problems import accuracy, play

import onebit
from onebit.training.predict import predictions
from onebit.training.train import train

ROWS, CLASSES = 40, ["a", "b", "c"]
START = datetime.datetime(2023, 1, 1)


def days(random):
    return [START.date() + datetime.timedelta(int(day)) for day in random.integers(700, size=ROWS)]


def moments(random):
    return [START + datetime.timedelta(minutes=int(each)) for each in random.integers(10**6, size=ROWS)]


def amounts(random):
    return random.lognormal(6, 2, ROWS).round(2).tolist()


def among(*values):
    return lambda random: [values[each] for each in random.integers(len(values), size=ROWS)]


# How a column's values are drawn, and how a text file writes one.
COLUMNS = {
    "number": (lambda random: random.normal(size=ROWS).round(4).tolist(), str),
    "price": (amounts, "${:,.2f}".format),
    "weight": (amounts, lambda kilos: f"{kilos:.2f} kg"),
    "iso": (days, str),
    "british": (days, "{:%d/%m/%Y}".format),
    "american": (days, "{:%m/%d/%Y}".format),
    "spelt": (days, "{:%d %b %Y}".format),
    "moment": (moments, "{:%Y-%m-%d %H:%M}".format),
    "paid": (among(True, False), lambda flag: str(flag).upper()),
    "member": (among(True, False), lambda flag: "yes" if flag else "no"),
    "user_id": (among(*range(101, 109)), str),
    "postcode": (among(1067, 4109, 10115, 80331), "{:05}".format),
    "wait": (among(*(datetime.timedelta(seconds=each) for each in (5, 90, 4000, 7201))), str),
    "plan": (among("pro", "Pro+", "free", "Zürich"), str),
    "text": (among("charged twice, again", 'it says "error:500"', "请退款", "404"), str),
}


@st.composite
def tables(draw):
    """The same rows as typed values and as written text, each with gaps, and their labels."""
    names = draw(st.lists(st.sampled_from(sorted(COLUMNS)), min_size=2, max_size=5, unique=True))
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    typed = {name: COLUMNS[name][0](random) for name in names}
    for name in names[1:]:
        typed[name] = [None if random.random() < 0.1 else value for value in typed[name]]
    written = {
        name: [None if value is None else COLUMNS[name][1](value) for value in values]
        for name, values in typed.items()
    }
    return pl.DataFrame(typed), pl.DataFrame(written), among(*CLASSES)(random)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("doors")) as client:
        yield client


def served(client, model, contexts):
    client.delete(path := "/v1/agents/doors")
    assert client.put(f"{path}/model", content=model.read_bytes()).status_code == 201
    return [client.post(f"{path}/predict", json={"context": each}).json()["action"] for each in contexts]


def write_files(folder, typed, written):
    written.write_csv(folder / "rows.csv")
    written.write_ndjson(folder / "rows.jsonl")
    typed.write_parquet(folder / "rows.parquet")
    typed.with_columns(pl.selectors.duration().dt.total_seconds()).write_excel(folder / "rows.xlsx")
    return sorted(folder.glob("rows.*"))


@pytest.mark.xdist_group("http")
@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(tables())
def test_every_door_gives_the_same_predictions(client, table):
    typed, written, labels = table
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        written.with_columns(label=pl.Series(labels)).write_csv(folder / "train.csv")
        agent = train(str(folder / "train.csv"), "bpa", seed=0, label=None).agent
        agent.save(model := folder / "model.onebit")
        expected, frame = scores(agent, typed.to_dicts()), pd.DataFrame(typed.to_dicts())
        best = [CLASSES[each] for each in expected.argmax(axis=1)]

        for file in write_files(folder, typed, written):
            assert predictions(str(model), str(file)).answers == best, file.name
        assert served(client, model, written.to_dicts()) == best
        for rows in (written.to_dicts(), frame.itertuples(), (row for _, row in frame.iterrows())):
            np.testing.assert_allclose(scores(agent, rows), expected, atol=1e-5)
        np.testing.assert_allclose(scores(agent, typed.iter_slices(1)), expected, atol=1e-5)

        logging_agent = onebit.load(model, log=folder / "log.jsonl")
        for row in typed.to_dicts():
            logging_agent.choose(row)
        lines = map(json.loads, (folder / "log.jsonl").read_text().splitlines()[1:])
        np.testing.assert_allclose(scores(agent, [line["context"] for line in lines]), expected, atol=1e-5)


@settings(max_examples=10, deadline=None, derandomize=True, database=None)
@given(tables())
def test_every_file_trains_the_same_model(table):
    typed, written, labels = table
    with TemporaryDirectory() as scratch:
        labelled = (each.with_columns(label=pl.Series(labels)) for each in (typed, written))
        agents = [
            train(str(file), "bpa", seed=0, label=None).agent
            for file in write_files(Path(scratch), *labelled)
        ]
    for agent in agents[1:]:
        np.testing.assert_allclose(
            scores(agent, typed.to_dicts()), scores(agents[0], typed.to_dicts()), atol=1e-5
        )


def trained(folder, column):
    """On one column whose first half is class a."""
    labels = ["ab"[2 * row >= len(column)] for row in range(len(column))]
    pl.DataFrame({"x": column, "label": labels}).write_csv(folder / "train.csv")
    (agent := train(str(folder / "train.csv"), "auto", seed=0, label=None).agent).save(folder / "model")
    return agent


def predicted(folder, text, name="new.csv"):
    (folder / name).write_text(text)
    return predictions(str(folder / "model"), str(folder / name)).answers


def test_dates_are_read_in_the_order_of_the_training_file(tmp_path):
    agent = trained(
        tmp_path, [f"{datetime.date(2024, 1, 1) + datetime.timedelta(day):%d/%m/%Y}" for day in range(366)]
    )
    assert predicted(tmp_path, "x\n11/01/2024\n02/12/2024\n") == ["a", "b"]
    assert predicted(tmp_path, "x\n45302\n45628\n") == ["a", "b"]
    assert predicted(tmp_path, "x\n11/01/2024\n01/31/2024\n") == ["b", "a"]  # This file shows its own.
    assert [agent.predict({"x": each}) for each in ("11/01/2024", datetime.date(2024, 12, 2))] == ["a", "b"]


def test_a_value_that_cannot_be_read_is_reported_once_a_field(tmp_path, caplog):
    agent = trained(tmp_path, [f"{kilos / 2} kg" for kilos in range(60)])
    with caplog.at_level(logging.WARNING, "onebit"):
        caplog.clear()
        for value in "12 lb", "heavy", "12 lb":
            assert np.array_equal(scores(agent, [{"x": value}]), scores(agent, [None]))
    (message,) = caplog.messages
    assert "'x'" in message
    assert "'12 lb' is not in the earlier values' unit (kg)" in message


def test_libsvm_indices_count_as_in_the_training_file(tmp_path):
    (tmp_path / "train.svm").write_text("0 0:1\n1 1:1\n2 2:1\n" * 20)
    train(str(tmp_path / "train.svm"), "auto", seed=0, label=None).agent.save(tmp_path / "model")
    assert predicted(tmp_path, "0 1:1\n0 2:1\n", "new.svm") == [1, 2]


def test_predictions_keep_to_a_column_of_allowed_actions(tmp_path):
    trained(tmp_path, ["north"] * 20 + ["south"] * 20)
    assert predicted(tmp_path, "x,allowed\nnorth,b\nnorth,\nsouth,a|z\nsouth,a|b\n") == ["b", "a", "a", "b"]
    with pytest.raises(onebit.InputError, match=r"line 2, column 'allowed': the model has none of \['z'\]"):
        predicted(tmp_path, "x,allowed\nnorth,z\n")


def test_a_frames_dates_are_learned_from_a_log():
    random, when = np.random.default_rng(0), pd.date_range("2024-01-01", periods=600, freq="13h")
    frame = pd.DataFrame({"date": when, "action": random.choice(["a", "b"], 600), "probability": 0.5})
    labels = np.where(np.arange(600) < 300, "a", "b")
    agent = onebit.Classifier(["a", "b"], seed=0)
    agent.learn_from(frame.assign(reward=frame.action == labels).sample(frac=1, random_state=0))
    assert accuracy(agent, frame[["date"]].to_dict("records"), labels) > 0.98


def test_a_bare_string_is_the_field_text(caplog):
    agent = onebit.Classifier(["billing", "bugs"], seed=0)
    play(agent, [{"text": "charged twice"}, {"text": "it crashes"}] * 10, ["billing", "bugs"] * 10)
    assert np.array_equal(scores(agent, ["it crashes"]), scores(agent, [{"text": "it crashes"}]))
    assert np.array_equal(scores(agent, ["it crashes"]), scores(agent, [{" Text": "it crashes"}]))
    agent.predict({"txet": "it crashes"})
    assert "nearest to 'txet' is 'text'" in caplog.text


@pytest.mark.parametrize(
    ("field", "codes", "classes"), [("user_id", range(101, 121), 4), ("area", range(10_007, 99_999, 450), 2)]
)
def test_whole_numbers_that_name_things_are_learned_as_names(field, codes, classes):
    random, agent = np.random.default_rng(0), onebit.Classifier(range(classes), seed=0)
    contexts, tastes = [{field: code} for code in codes], random.integers(classes, size=len(codes)).tolist()
    order = random.integers(len(codes), size=15 * len(codes))
    play(agent, [contexts[each] for each in order], [tastes[each] for each in order])
    assert accuracy(agent, contexts, tastes) == 1


def test_a_decision_with_no_feedback_leaves_the_scores_of_its_text_alone():
    agent = onebit.Classifier(["billing", "bugs"], seed=0)
    play(agent, ["charged twice", "app crashes"] * 50, ["billing", "bugs"] * 50)
    before, decision = scores(agent, ["zebra crashes"]), agent.choose("zebra crashes")
    agent = pickle.loads(pickle.dumps(agent))
    np.testing.assert_allclose(scores(agent, ["zebra crashes"]), before, rtol=0.05)
    agent.learn(decision, False)
    assert "zebra" in [reason.word for reason in agent.explain("zebra crashes").reasons["bugs"]]


@pytest.mark.parametrize("place", [0, 200, 383])
def test_every_number_of_an_items_embedding_counts_beside_its_price(place):
    def features(sign):
        return {"embedding": sign * np.eye(384)[place], "price": 3}

    shop = onebit.Recommender({name: features(1 if name % 2 else -1) for name in range(10)}, seed=0)
    for _ in range(100):
        decision = shop.choose()
        shop.learn(decision, decision.action % 2)
    shop.add_action("unlike", features(-1))
    shop.add_action("alike", features(1))
    assert shop.predict(allowed=["unlike", "alike"]) == "alike"


def test_a_model_file_holds_no_values_as_text():
    agent = onebit.Classifier(["a", "b"], seed=0)
    agent.choose(
        {"text": "card 4111111111111111 of jane@example.org", "city": "Trondheim", "user_id": 987654}
    )
    agent.teach({"city": "Trondheim", "tags": ["diabetic"]}, "a")
    for secret in "4111111111111111", "jane", "example", "rondheim", "987654", "diabetic":
        assert secret.encode() not in pickle.dumps(agent)


def test_an_uploaded_model_answers_json_strings_as_the_command_answers_its_file(
    client, shared_data, tmp_path
):
    table, random = (
        pl.read_csv(shared_data / "mixed/hypothyroid.csv.gz", infer_schema=False),
        np.random.default_rng(0),
    )
    late = (table["label"] != "negative").to_numpy() * 200 + random.integers(400, size=len(table))
    table = table.with_columns(
        seen=pl.Series([f"{START + datetime.timedelta(int(day)):%d/%m/%Y}" for day in late]),
        price=pl.Series([f"${each:,.2f}" for each in late * random.lognormal(1, 0.5, len(table))]),
    )
    table.write_csv(file := tmp_path / "patients.csv")
    train(str(file), "auto", seed=0, label=None).agent.save(model := tmp_path / "model")
    rows = table.drop("label").fill_null("").to_dicts()
    assert served(client, model, rows[::8]) == predictions(str(model), str(file)).answers[::8]


@pytest.mark.parametrize(("decides", "most"), [("numbers", 0.12), ("weekday", 0.03)])
def test_a_dates_parts_are_learned_and_do_not_drown_other_fields(decides, most):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2, 4000))
    seen = [START + datetime.timedelta(days) for days in (700 * random.random(4000)).tolist()]
    labels = x * y > 0 if decides == "numbers" else [moment.weekday() == 2 for moment in seen]
    assert (
        onebit.simulate(pl.DataFrame({"x": x, "y": y, "seen": seen, "label": labels}), seed=0).error_rate
        < most
    )
