"""Names, embedders and chances on the command line."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from embedders import tiny_embedder

import onebit

TEAMS = {"refund_request": "refund", "card_arrival": "card arriving", "app_crash": "crashing app"}
ROWS = [
    {"text": f"{start} {words} {end}", "label": team}
    for start in ("about my", "help with the", "so that")
    for end in ("please", "again", "today", "now")
    for team, words in TEAMS.items()
]


@pytest.fixture
def tickets(command):
    pl.DataFrame(ROWS).write_csv("tickets.csv")
    tiny_embedder("tiny")
    return "tickets.csv"


def as_json(command, *arguments):
    outcome = command(*arguments, "--json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def refusal(command, *arguments):
    outcome = command(*arguments)
    assert outcome.status == 2
    return " ".join(outcome.err.split())


def write_log(**options):
    agent = onebit.Classifier(TEAMS, seed=0, log="log.jsonl", **options)
    agent.add_action("other", "anything else")
    for turn, row in enumerate(ROWS * 2):
        if turn % 3 == 0:
            first, _ = agent.rank(row["text"], 2)
            agent.learn(first, answer=row["label"])
        elif (decision := agent.choose(row["text"])).action is None or turn % 2:
            agent.learn(decision, answer=row["label"])
        else:
            agent.learn(decision, decision.action == row["label"])
    return agent


def test_top_gives_what_estimate_gives_among_the_allowed(command, tickets):
    command("train", tickets, "--out", "m")
    Path("rows.csv").write_text("text,allowed\nmy card,\nmy card,app_crash|refund_request\nhello,app_crash\n")
    agent = onebit.load("m")
    asked = ("my card", None), ("my card", ["app_crash", "refund_request"]), ("hello", ["app_crash"])
    expected = [list(agent.estimate(text, allowed=allowed).items())[:2] for text, allowed in asked]
    found = as_json(command, "predict", "m", "rows.csv", "--top", 2)
    assert [[(each["action"], each["chance"]) for each in row] for row in found["top"]] == expected
    assert found["predictions"] == [row[0][0] for row in expected]
    header, *lines = csv.reader(io.StringIO(command("predict", "m", "rows.csv", "--top", 2).out))
    assert header == ["prediction", "action_1", "chance_1", "action_2", "chance_2"]
    assert (lines[0][3], float(lines[0][4])) == (
        expected[0][1][0],
        pytest.approx(expected[0][1][1], abs=1e-6),
    )
    assert lines[2] == ["app_crash", "app_crash", "1.000000", "", ""]


def test_top_keeps_names_as_text_and_stops_at_the_last_action(command):
    onebit.Classifier(["=refund", "@crash"]).save("m")
    Path("rows.csv").write_text("text\na refund\n")
    line = command("predict", "m", "rows.csv", "--top", 10**9).out.splitlines()[1].split(",")
    assert (len(line), line[0], line[1], line[3]) == (5, "'=refund", "'=refund", "'@crash")


def test_top_is_refused_with_no_estimates_or_no_count(command, tickets):
    command("train", tickets, "--out", "m", "--policy", "bpa")
    assert "--top needs chances" in refusal(command, "predict", "m", tickets, "--top", 2)
    assert "--top must be" in refusal(command, "predict", "m", tickets, "--top", 0)


@pytest.mark.parametrize("embedder", [None, "tiny"])
def test_a_model_of_names_alone_predicts(command, tickets, embedder):
    (agent := onebit.Classifier(TEAMS, embedder=embedder)).save("m")
    expected = [agent.predict(row["text"]) for row in ROWS]
    assert embedder or expected == [row["label"] for row in ROWS]
    assert as_json(command, "predict", "m", tickets)["predictions"] == expected
    Path("short.csv").write_text("ticket\nrefunds\ncrashed\n")
    assert as_json(command, "predict", "m", "short.csv")["predictions"] == ["refund_request", "app_crash"]
    Path("numbers.csv").write_text("age,plan\n3,pro\n")
    assert "has none in 'age', 'plan'" in refusal(command, "predict", "m", "numbers.csv")


def test_a_model_finds_its_embedder_where_it_is_told(command, tickets):
    command("train", tickets, "--out", "m", "--embedder", "./tiny")
    before = as_json(command, "predict", "m", tickets, "--top", 1)
    assert onebit.load("m").embedder == str(Path("tiny").absolute())
    shutil.move("tiny", "moved")
    assert "There is no folder" in refusal(command, "predict", "m", tickets)
    assert as_json(command, "predict", "m", tickets, "--top", 1, "--embedder", "./moved") == before
    assert "other vectors" in refusal(
        command, "predict", "m", tickets, "--embedder", tiny_embedder("other", 1)
    )


@pytest.mark.parametrize(
    "verb", [["simulate"], ["train", "--out", "m"], ["sweep", "--policy", "bpa", "--grid", "C=1"]]
)
def test_data_with_no_text_is_refused_before_the_embedder_is_looked_for(command, pets, verb):
    assert "has no text to embed" in refusal(command, *verb, pets, "--embedder", "./nowhere")


def test_simulate_embeds_with_a_bar_on_a_terminal(command, tickets, monkeypatch):
    expected = onebit.simulate(tickets, "bpa", embedder="tiny").error_rate
    monkeypatch.setattr("onebit.progress._QUIET_SECONDS", -1.0)
    for name, value in ("FORCE_COLOR", "1"), ("TERM", "xterm"), ("TTY_INTERACTIVE", "1"):
        monkeypatch.setenv(name, value)
    outcome = command("simulate", tickets, "--policy", "bpa", "--seeds", 1, "--embedder", "./tiny", "--json")
    assert json.loads(outcome.out)["results"][0]["error_rate"] == expected
    assert "Embedding" in outcome.err


def test_an_agent_s_own_log_gives_its_embedder_and_serves_any_policy(command, tickets):
    agent = write_log(embedder="tiny", max_error=0.01)
    as_json(command, "train", "log.jsonl", "--out", "m")
    twin = onebit.load("m")
    assert (twin.embedder, twin.max_error) == (agent.embedder, 0.01)
    assert twin.estimate("my card") == pytest.approx(agent.estimate("my card"))
    shutil.move("tiny", "moved")
    as_json(command, "train", "log.jsonl", "--out", "m", "--policy", "bpa", "--embedder", "./moved")
    assert onebit.load("m").embedder.endswith("moved")
    as_json(command, "train", "log.jsonl", "--out", "m", "--policy", "ucb1", "--embedder", "./moved")
    assert (onebit.load("m").kind, onebit.load("m").embedder[-5:]) == ("recommender", "moved")


def test_a_table_of_decisions_with_an_embedder_makes_a_classifier(command, tickets):
    pl.DataFrame(ROWS).rename({"label": "action"}).with_columns(reward=1).write_csv("past.csv")
    assert as_json(command, "train", "past.csv", "--out", "m", "--embedder", "./tiny")["kind"] == "classifier"


def test_a_log_of_handovers_answers_and_rankings_is_evaluated(command, tickets):
    write_log(policy="auto:epsilon=0.5", max_error=0.3)
    command("train", tickets, "--out", "m.onebit", "--embedder", "./tiny")
    found = as_json(
        command, "evaluate", "log.jsonl", "--policy", "m.onebit", "--policy", "auto", "--policy", "uniform"
    )
    assert any("went to a person" in note for note in found["notes"])
    model, _, uniform = found["results"]
    assert model["low"] <= 1.0 <= model["high"] + 1e-3
    assert uniform["low"] < 0.3 < uniform["high"]


def test_a_model_of_names_alone_is_evaluated_by_them():
    rows = pl.DataFrame(ROWS * 10)
    played = np.random.default_rng(0).choice(list(TEAMS), len(rows))
    log = rows.with_columns(action=played, reward=rows["label"] == played, probability=1 / 3).drop("label")
    assert onebit.evaluate(log, onebit.Classifier(TEAMS)).value > 0.9
