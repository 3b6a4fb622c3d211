"""What an agent owes a decision that has left memory, or has timed out."""

import pytest

import onebit

TRIAL = {"kind": "experiment", "actions": ["a", "b"], "objectives": {"paid": "max"}, "max_pending": 3}
TRIAL |= {"wait_seconds": 3600, "default_reward": {"paid": 0}}


def test_a_downloaded_experiment_does_not_wait_for_decisions_that_stayed_in_the_store(start, tmp_path):
    server = start(TRIAL)
    ids = [server.choose("x")["id"] for _ in range(8)]
    (file := tmp_path / "trial.onebit").write_bytes(server.model("x"))
    server.create("copy", {}, file.read_bytes())
    local = onebit.load(file)
    for id in ids[-3:]:
        local.learn(id, {"paid": 0})
        server.feedback("copy", id, {"paid": 0})
    assert local.result().to_json()["outstanding"] == server.result("copy")["outstanding"] == 0


def test_an_erased_decision_is_not_waited_for_again_when_it_is_cancelled(start):
    erased, plain = start(TRIAL | {"seed": 0}), start()
    plain.create("plain", TRIAL | {"seed": 0})
    last = [(erased.choose("x")["id"], plain.choose("plain")["id"]) for _ in range(8)][-1]
    erased.erase("x", last[0])
    erased.cancel("x", last[0])
    plain.cancel("plain", last[1])
    assert [erased.choose("x")["action"] for _ in range(20)] == [
        plain.choose("plain")["action"] for _ in range(20)
    ]


@pytest.mark.parametrize("max_pending", [2, 100])
def test_a_reported_cost_counts_once_after_earlier_reports_corrected_its_charge(start, max_pending):
    costs = {"costs": {"a": 1, "b": 1}, "max_mean_cost": 3, "max_pending": max_pending}
    server = start({"kind": "recommender", "actions": ["a", "b"], **costs})
    first, second = (server.choose("x", None, ["a"])["id"] for _ in range(2))
    server.feedback("x", first, True, None, 4.0)
    others = [server.choose("x", None, ["b"])["id"] for _ in range(2)]
    for id, cost in zip([second, *others], [4.0, 1.0, 1.0], strict=True):
        server.feedback("x", id, True, None, cost)
    assert server.status("x")["mean_cost"] == pytest.approx(2.5)


def test_a_late_answer_may_name_an_action_that_has_since_been_removed(start):
    timed = {"wait_seconds": 100, "default_reward": True, "policy": "bpa"}
    server = start({"kind": "classifier", "actions": ["a", "b", "c"], **timed})
    server.expire("x", id := server.choose("x", "hello")["id"])
    server.remove_action("x", "c")
    with pytest.raises(onebit.InputError, match="no action 'd'"):
        server.feedback("x", id, None, "d")
    server.feedback("x", id, None, "c")
    assert server.status("x")["late"] == 1
