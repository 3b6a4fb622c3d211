"""Every policy goes on from a model file exactly as if it had never stopped."""

import pickle
import subprocess
import sys
from pathlib import Path

import problems
import pytest
from inspection import saved_bytes
from problems import agent_for, give_feedback, overlapping, play
from variants import OF_EVERY_JOB

RESUME = """
import pickle, sys
import onebit
from inspection import saved_bytes
from problems import give_feedback, play

runs = []
for _policy, path, waiting, rest in pickle.load(sys.stdin.buffer):  # Unpickling imports its module.
    agent = onebit.load(path)
    for each in waiting:
        give_feedback(agent, *each)
    runs.append((play(agent, *rest), saved_bytes(agent)))
pickle.dump(runs, sys.stdout.buffer)
"""
CASES = [(policy, updates) for policy in OF_EVERY_JOB.values() for updates in (0, 1, 300)]


def mixed_contexts(rows):
    """New words keep coming, so that the model also has to grow after it is loaded."""
    contexts, labels = overlapping(rows)
    return [{"x": row, "text": f"w{t // 12}"} for t, row in enumerate(contexts.tolist())], labels


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """For each case, the uninterrupted run and the resumed one. One new process resumes them all."""
    folder, jobs, uninterrupted = tmp_path_factory.mktemp("models"), [], []
    contexts, labels = mixed_contexts(345)
    for number, (policy, updates) in enumerate(CASES):
        agent = agent_for(policy, range(4), seed=5)
        play(agent, contexts[:updates], labels[:updates])
        waiting = [(agent.choose(contexts[t]), contexts[t], labels[t]) for t in range(updates, updates + 3)]
        waiting.reverse()
        rest = contexts[updates + 3 : updates + 40], labels[updates + 3 : updates + 40]
        agent.save(folder / f"{number}.onebit")
        jobs.append((policy, folder / f"{number}.onebit", waiting, rest))
        for each in waiting:
            give_feedback(agent, *each)
        uninterrupted.append((play(agent, *rest), saved_bytes(agent)))
    resumed = subprocess.check_output(
        [sys.executable, "-c", RESUME], input=pickle.dumps(jobs), cwd=Path(problems.__file__).parent
    )
    return dict(zip(CASES, zip(uninterrupted, pickle.loads(resumed), strict=True), strict=True))


def test_a_run_resumed_in_a_new_process_is_identical(runs, any_policy):
    for updates in (0, 1, 300):
        uninterrupted, resumed = runs[any_policy, updates]
        assert resumed == uninterrupted, f"after {updates} updates"


def test_recording_a_run_leaves_the_agent_that_played_it(any_policy):
    played, recorded = (agent_for(any_policy, range(4), seed=5) for _ in range(2))
    for context, label in zip(*mixed_contexts(40), strict=True):
        decision = played.choose(context)
        give_feedback(played, decision, context, label)
        give_feedback(
            recorded, recorded.record(context, decision.action, decision.probability), context, label
        )
    assert saved_bytes(recorded) == saved_bytes(played)


def test_an_agent_that_has_seen_nothing_resumes(any_policy):
    agent = agent_for(any_policy, range(4))
    clone = pickle.loads(pickle.dumps(agent))
    assert play(clone, *overlapping(20)) == play(agent, *overlapping(20))
