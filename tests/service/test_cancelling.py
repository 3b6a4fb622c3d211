"""A request that its client gave up on is never rewarded, whether it or its cancelling comes first."""

import pytest

from onebit.service.errors import Conflict, NotFound

SETTINGS = {"kind": "classifier", "actions": ["a", "b", "c"], "policy": "bpa", "seed": 0}


def test_an_id_that_was_cancelled_ahead_is_never_decided(start):
    server = start(SETTINGS)
    before, log = server.model("x"), b"".join(server.log("x"))
    for _ in range(2):
        server.cancel("x", "slow")
    server.crash()
    server = start()
    for verb, *arguments in [("choose", "text"), ("rank", "text", 2), ("record", "text", "a", 1.0)]:
        with pytest.raises(Conflict, match="cancelled before"):
            getattr(server, verb)("x", *arguments, None, "slow")
    with pytest.raises(NotFound, match="cancelled"):
        server.feedback("x", "slow", True)
    assert (server.model("x"), b"".join(server.log("x"))) == (before, log)
    assert server.status("x").items() >= {"decisions": 0, "pending": 0}.items()


def test_either_order_within_one_commit_leaves_nothing_waiting(start):
    server = start(SETTINGS)
    service = server.service
    _, late, _, _ = server.together(
        service.cancel("x", "p"),
        service.choose("x", None, None, "p"),
        service.choose("x", None, None, "q"),
        service.cancel("x", "q"),
    )
    assert isinstance(late, Conflict)
    assert server.status("x").items() >= {"decisions": 0, "pending": 0}.items()


@pytest.mark.parametrize("max_pending", [3, 100])
def test_a_rankings_id_cancels_its_places_that_wait(start, max_pending):
    server = start(SETTINGS | {"max_pending": max_pending})
    server.rank("x", "text", 3, None, "page")
    server.choose("x")
    server.feedback("x", "page:2", False)
    for _ in range(2):
        server.cancel("x", "page")
    assert start().status("x").items() >= {"decisions": 2, "pending": 1, "feedback": 1}.items()
