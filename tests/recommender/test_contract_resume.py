"""Every recommending policy goes on from a model file exactly as if it had never stopped."""

import pickle
import subprocess
import sys
from pathlib import Path

import offers
import pytest
from inspection import saved_bytes
from offers import FORGETFUL, NAMES, play, recommender, visitors

GO_ON = """
import pickle
from inspection import saved_bytes
from offers import play, visitors

def go_on(agent, waiting, items):
    for decision in waiting:
        agent.learn(decision.id, 0.75)
    agent.add_action(4, [0.3, 0.3, 0.3] if items else None)
    return play(agent, visitors(40, first=500), [0.3, 0.5, 0.7, 0.4, 0.6]), saved_bytes(agent)
"""
RESUME = """
import sys, onebit
jobs = pickle.load(sys.stdin.buffer)
pickle.dump([go_on(onebit.load(path), *rest) for path, *rest in jobs], sys.stdout.buffer)
"""
UPDATES = (0, 1, 100)
CASES = [(name, items, updates) for name in NAMES for items in (False, True) for updates in UPDATES]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """For each case, the uninterrupted run and the resumed one. One new process resumes them all."""
    folder, jobs, uninterrupted, here = tmp_path_factory.mktemp("models"), [], [], {}
    exec(GO_ON, here)
    for number, (name, items, updates) in enumerate(CASES):
        agent = recommender(name, items, half_life=40 if updates > 1 and name in FORGETFUL else None)
        play(agent, visitors(updates))
        waiting = agent.rank({"age": 33}, 3)[::-1]
        agent.save(folder / f"{number}.onebit")
        jobs.append((folder / f"{number}.onebit", waiting, items))
        uninterrupted.append(here["go_on"](agent, waiting, items))
    resumed = subprocess.check_output(
        [sys.executable, "-c", GO_ON + RESUME], input=pickle.dumps(jobs), cwd=Path(offers.__file__).parent
    )
    return dict(zip(CASES, zip(uninterrupted, pickle.loads(resumed), strict=True), strict=True))


def test_a_run_resumed_in_a_new_process_is_identical(runs, name, items):
    for updates in UPDATES:
        uninterrupted, resumed = runs[name, items, updates]
        assert resumed == uninterrupted, f"after {updates} updates"


def test_recording_a_run_leaves_the_agent_that_played_it(name, items):
    played, recorded = recommender(name, items), recommender(name, items)
    for turn, context in enumerate(visitors(60)):
        decision = played.choose(context)
        played.learn(decision, turn % 3 == 0)
        recorded.learn(recorded.record(context, decision.action, decision.probability), turn % 3 == 0)
    assert saved_bytes(recorded) == saved_bytes(played)


def test_an_agent_that_has_seen_nothing_resumes(name, items):
    agent = recommender(name, items, seed=None)
    assert play(pickle.loads(pickle.dumps(agent)), 20) == play(agent, 20)
