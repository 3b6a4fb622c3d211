"""What agents of all four jobs do alike: ids, timeouts, recorded decisions and logs."""

import copy
import json
import logging
import os
import pickle
import stat
import warnings
from dataclasses import astuple

import numpy as np
import polars as pl
import pytest
from inspection import saved_bytes, scores
from problems import without_id

import onebit
from onebit.agents.waiting import pending
from onebit.training.train import train

NAMES = ["a", "b", "c"]
POLICIES = {"classifier": "bpa", "tagger": "bpas", "recommender": "thompson", "experiment": "auto"}
NOTHING = {"classifier": False, "tagger": [], "recommender": 0, "experiment": 0}


class Job:
    """One small problem, in the terms of each kind of agent."""

    def __init__(self, kind):
        self.kind, self.nothing = kind, NOTHING[kind]

    def agent(self, **settings):
        settings = {"policy": POLICIES[self.kind], "seed": 0} | settings
        if self.kind == "experiment":
            return onebit.Experiment(NAMES, {"paid": "max"}, **settings)
        return getattr(onebit, self.kind.title())(NAMES, **settings)

    def context(self, turn):
        return None if self.kind == "experiment" else {"text": f"word{turn % 3}", "size": turn / 7}

    def reward(self, decision, turn):
        if self.kind == "tagger":
            return [name for name in decision.action if name == NAMES[turn % 3]]
        return decision.action == NAMES[turn % 3]

    def play(self, agent, turns):
        """Feedback comes three decisions late."""
        made = []
        for turn in turns:
            made.append((agent.choose(self.context(turn)), turn))
            if len(made) > 3:
                agent.learn(made[-4][0], self.reward(*made[-4]))
        return [decision for decision, _ in made]

    def knowledge(self, agent):
        if self.kind == "experiment":
            return repr((agent.result().counts, agent.result().means))
        return agent.actions, scores(agent, [self.context(turn) for turn in range(3)]).round(5).tolist()


@pytest.fixture(params=POLICIES)
def job(request):
    return Job(request.param)


@pytest.fixture
def clock(monkeypatch):
    """A list of one number, which is the time."""
    now = [0.0]
    monkeypatch.setattr(pending, "monotonic", lambda: now[0])
    return now


def test_ids_differ_across_loads_copies_and_restarts_while_the_actions_do_not(job, tmp_path):
    (agent := job.agent()).save(tmp_path / "model")
    twins = [onebit.load(tmp_path / "model"), copy.deepcopy(agent), job.agent()]
    runs = [job.play(each, range(20)) for each in (agent, *twins)]
    assert len({decision.id for run in runs for decision in run}) == 80
    assert all(list(map(without_id, run)) == list(map(without_id, runs[0])) for run in runs)
    with pytest.raises(onebit.UnknownDecision):
        twins[0].learn(runs[0][-1], job.nothing)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("seed", [None, 0])
def test_forked_recommenders_share_no_id_and_without_a_seed_no_draws(seed):
    agent = Job("recommender").agent(seed=seed)
    agent.choose()
    reading, writing = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    own = [agent.choose() for _ in range(60)]
    if child == 0:
        os.write(writing, pickle.dumps(own))
        os._exit(0)
    os.waitpid(child, 0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        theirs = pickle.load(pipe)
    assert {each.id for each in own}.isdisjoint(each.id for each in theirs)
    assert ([each.action for each in own] == [each.action for each in theirs]) == (seed is not None)


def test_recording_a_run_leaves_the_agent_that_played_it(job):
    played, recorded, made = job.agent(), job.agent(), []
    for turn in range(30):
        made.append(decision := played.choose(job.context(turn)))
        assert (
            recorded.record(job.context(turn), decision.action, decision.probability, id=decision.id)
            == decision
        )
        for agent in (played, recorded) if turn % 4 else ():
            agent.learn(made[turn - (turn % 4 == 1)], job.nothing)
    assert saved_bytes(recorded) == saved_bytes(played)
    assert without_id(recorded.choose(job.context(0))) == without_id(played.choose(job.context(0)))


def test_a_recorded_decision_teaches_about_its_own_action(job):
    agent, action = job.agent(), ["c"] if job.kind == "tagger" else "c"
    for _ in range(20):
        decision = agent.record(job.context(0), action)
        agent.learn(decision, action if job.kind == "tagger" else True)
    assert decision.probability is None
    if job.kind == "experiment":
        assert agent.result().counts == {"a": 0, "b": 0, "c": 20}
    else:
        assert scores(agent, [job.context(0)]).argmax() == 2


@pytest.mark.parametrize(
    ("action", "options", "message"),
    [
        ("z", {}, "no action 'z'"),
        ("a", {"allowed": ["b"]}, "not among those allowed"),
        ("a", {"probability": 0}, "probability must be"),
        ("a", {"id": "taken"}, "already waiting"),
        ("a", {"id": 7}, "id must be"),
    ],
)
def test_a_bad_record_changes_nothing(job, action, options, message):
    (agent := job.agent()).choose(job.context(0), id="taken")
    before = saved_bytes(agent)
    if job.kind == "tagger":
        action, options = [action], options | ({"probability": [0]} if "probability" in options else {})
    with pytest.raises(onebit.InputError, match=message):
        agent.record(job.context(1), action, **options)
    assert saved_bytes(agent) == before


def test_a_timeout_learns_the_default_and_late_feedback_is_only_counted(job, clock):
    agent, twin = job.agent(wait_seconds=5, default_reward=job.nothing), job.agent()
    first, second = agent.choose(job.context(0)), twin.choose(job.context(0))
    clock[0] = 4.9
    assert agent.pending == 1
    clock[0] = 5.0
    assert agent.pending == 0
    twin.learn(second, job.nothing)
    agent.learn(first, list(first.action) if job.kind == "tagger" else True)
    assert job.knowledge(agent) == job.knowledge(twin)
    assert astuple(agent.counts) == (1, 0, 1, 0, 1)
    with pytest.raises(onebit.UnknownDecision):
        agent.learn(first, job.nothing)


def test_the_clock_stops_in_a_file_and_a_backlog_is_taken_whole(job, clock, tmp_path):
    agent = job.agent(wait_seconds=5, default_reward=job.nothing)
    decisions = [agent.choose(job.context(turn)) for turn in range(50)]
    clock[0] = 3
    agent.save(tmp_path / "model")
    clock[0] = 1000
    agent = onebit.load(tmp_path / "model")
    clock[0] = 1001.9
    assert agent.pending == 50
    clock[0] = 1010
    for decision in decisions[1:]:
        agent.learn(decision, job.nothing)
    assert (agent.counts.feedback, agent.counts.timeouts) == (49, 1)


def test_expire_needs_a_default_and_so_does_waiting(job):
    with pytest.raises(onebit.InputError, match="default_reward"):
        (agent := job.agent()).expire(agent.choose())
    with pytest.raises(onebit.InputError, match="default_reward"):
        job.agent(wait_seconds=5)
    with pytest.raises(onebit.InputError, match="default_reward"):
        job.agent(default_reward=7)
    (agent := job.agent(default_reward=job.nothing)).expire(agent.choose())
    assert (agent.pending, agent.counts.timeouts) == (0, 1)


def test_a_cancelled_decision_teaches_nothing_and_counts_nowhere(job):
    agent = job.agent()
    before = job.knowledge(agent)
    agent.cancel(decision := agent.choose())
    assert (job.knowledge(agent), astuple(agent.counts), agent.pending) == (before, (0, 0, 0, 0, 0), 0)
    with pytest.raises(onebit.UnknownDecision):
        agent.learn(decision, job.nothing)


def test_dropped_decisions_get_no_reward_and_are_counted_and_reported_once(job, caplog):
    agent = job.agent(max_pending=5, wait_seconds=100, default_reward=job.nothing)
    with caplog.at_level(logging.WARNING, "onebit"):
        for _ in range(20):
            agent.choose()
    assert (astuple(agent.counts), agent.pending, len(caplog.records)) == ((20, 0, 0, 15, 0), 5, 1)


def test_waiting_decisions_are_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(pending, "MAX_PENDING_BYTES", 100_000)
    agent = Job("classifier").agent()
    for row in np.random.default_rng(0).normal(size=(20, 3000)):
        agent.choose(row)
    assert agent.pending == 4


def test_a_decision_is_not_taught_as_if_it_were_a_message():
    agent = Job("classifier").agent()
    waiting, named = agent.choose("it crashes"), agent.choose("it hangs", id="ticket 7")
    agent.learn(answered := agent.choose("a quote"), False)
    for decision in waiting, waiting.id, named.id, answered.id:
        with pytest.raises(onebit.InputError, match="is a decision"):
            agent.teach(decision, "b")


def busy_life(job, agent):
    """Every kind of event."""
    waiting = job.play(agent, range(30))[-3:]
    agent.expire(waiting[0])
    agent.cancel(waiting[1])
    agent.add_action("d")
    agent.remove_action("b")
    if job.kind == "recommender":
        for decision in agent.rank(job.context(1), 3):
            agent.learn(decision, 0.5)
    elif job.kind != "experiment":
        agent.teach(job.context(2), ["d"] if job.kind == "tagger" else "d")
    job.play(agent, range(30, 50))


def test_an_agent_is_rebuilt_from_its_log(job, tmp_path):
    busy_life(job, agent := job.agent(default_reward=job.nothing, log=(log := tmp_path / "log.jsonl")))
    (rebuilt := job.agent(log=tmp_path / "second.jsonl")).learn_from(log)
    (third := job.agent()).learn_from(tmp_path / "second.jsonl")
    trained = train(str(log), POLICIES[job.kind], seed=0, label=None).agent
    assert job.knowledge(agent) == job.knowledge(rebuilt) == job.knowledge(third) == job.knowledge(trained)
    assert (rebuilt.pending, type(trained)) == (0, type(agent))


def test_a_log_marks_a_timeout_and_new_training_takes_the_late_reward(tmp_path):
    job, log = Job("recommender"), tmp_path / "log.jsonl"
    agent, twin = job.agent(default_reward=0, log=log), job.agent()
    agent.expire(decision := agent.choose())
    agent.learn(decision, 1)
    lines = [json.loads(line) for line in log.read_text().splitlines()[2:]]
    assert [(line["reward"], line.get("timeout"), line.get("late")) for line in lines] == [
        (0, True, None),
        (1, None, True),
    ]
    twin.learn(twin.record(None, decision.action), 1)
    (rebuilt := job.agent()).learn_from(log)
    assert job.knowledge(rebuilt) == job.knowledge(twin) != job.knowledge(agent)


def test_rows_from_a_table_go_into_the_log(job, tmp_path):
    turns = range(40)
    rows = pl.DataFrame({"action": [NAMES[turn // 3 % 3] for turn in turns]})
    right = [action == NAMES[turn % 3] for turn, action in zip(turns, rows["action"], strict=True)]
    if job.kind == "tagger":
        right = [action * hit for action, hit in zip(rows["action"], right, strict=True)]
    rows = rows.with_columns(pl.Series("paid" if job.kind == "experiment" else "reward", right))
    if job.kind != "experiment":
        rows = rows.with_columns(
            text=pl.Series([f"word{turn % 3}" for turn in turns]),
            size=pl.Series([f"{turn},5 kg" for turn in turns]),
        )
    rows.write_csv(tmp_path / "rows.csv")
    agent, rebuilt = job.agent(log=tmp_path / "log.jsonl"), job.agent()
    assert agent.learn_from(tmp_path / "rows.csv") == rebuilt.learn_from(tmp_path / "log.jsonl") == 40
    assert job.knowledge(rebuilt) == job.knowledge(agent) != job.knowledge(job.agent())
    if job.kind != "experiment":
        assert np.allclose(scores(rebuilt, [{"size": "3,500 kg"}]), scores(agent, [{"size": 3.5}]))


def test_starting_again_from_ones_own_log_does_not_repeat_it(job, tmp_path):
    job.play(job.agent(log=(log := tmp_path / "log.jsonl")), range(20))
    assert job.agent(log=log).learn_from(log) == job.agent().learn_from(log) == 17


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes")
def test_a_log_is_its_owners_alone_unless_it_was_made_otherwise(tmp_path):
    agent = Job("classifier").agent(log=(log := tmp_path / "log.jsonl"))
    log.rename(tmp_path / "rotated.jsonl")
    agent.choose()
    assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()} == {0o600}
    log.chmod(0o640)
    agent.choose()
    assert stat.S_IMODE(log.stat().st_mode) == 0o640
