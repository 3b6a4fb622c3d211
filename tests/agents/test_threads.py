"""One agent, called from several threads at once."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from inspection import scores

import onebit


@pytest.fixture(autouse=True)
def _switch_threads_often():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def together(*jobs):
    start = threading.Barrier(len(jobs))

    def run(job):
        start.wait()
        return job()

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


def test_no_update_is_lost_or_misplaced_while_the_model_grows_and_is_saved(tmp_path):
    # Each word is seen once, so whatever the order its score must end at exactly 1.
    agent = onebit.Classifier(["a", "b"], policy="bpa:epsilon=0,C=inf", seed=0, scale=False)
    words = {action: [f"{action}{number}" for number in range(300)] for action in "ab"}

    def learner(action):
        return lambda: [agent.learn(agent.choose(word, allowed=[action]), True) for word in words[action]]

    def change_actions():
        for name in range(40):
            agent.add_action(name)
            assert agent.predict("a0") in ("a", "b")
        for name in range(40):
            agent.remove_action(name)

    def save_and_load():
        for _ in range(5):
            agent.save(tmp_path / "model")
            assert onebit.load(tmp_path / "model").pending <= 2

    together(learner("a"), learner("b"), change_actions, save_and_load, save_and_load)
    assert scores(agent, words["a"] + words["b"]).tolist() == [[1, 0]] * 300 + [[0, 1]] * 300
    assert agent.pending == 0


def test_the_same_feedback_from_several_threads_is_learned_once():
    agent = onebit.Classifier(["a", "b"], seed=0)
    batches = together(*[lambda: [agent.choose("text").id for _ in range(100)]] * 3)
    ids = [id for batch in batches for id in batch]

    def learn_all():
        learned = []
        for id in ids:
            try:
                agent.learn(id, True)
            except onebit.UnknownDecision:
                continue
            learned.append(id)
        return learned

    assert sorted(id for batch in together(*[learn_all] * 3) for id in batch) == sorted(set(ids))
    assert len(set(ids)) == 300


def test_a_lazy_allowed_may_consult_the_agent():
    agent, decisions = onebit.Classifier(["a", "b"], seed=0), []
    agent.choose()
    allowed = (name for name in ["b", "retired"] if name in agent.actions)
    # In a thread, so that a deadlock fails the test rather than hang it.
    thread = threading.Thread(target=lambda: decisions.append(agent.choose(allowed=allowed)), daemon=True)
    thread.start()
    thread.join(timeout=10)
    assert [decision.action for decision in decisions] == ["b"]
