"""A value out of an experiment's range is refused, and yet the refusal is stored."""

import pytest

from onebit import InputError

TRIAL = {"kind": "experiment", "actions": ["a", "b"], "objectives": {"x": "max"}, "default_reward": 0}


@pytest.mark.parametrize("timed_out", [False, True])
@pytest.mark.parametrize("cancelled", [False, True])
def test_the_mark_outlives_a_crash_until_it_is_mended(start, timed_out, cancelled):
    server = start(TRIAL)
    id = server.choose("x", None)["id"]
    for _ in range(2):
        with pytest.raises(InputError, match="outside its range"):
            server.feedback("x", id, 30)
    if timed_out:
        server.expire("x", id)
    server.crash()
    server = start()
    assert server.result("x")["refused"] == 1
    server.cancel("x", id) if cancelled else server.feedback("x", id, 1)
    server.crash()
    assert start().result("x")["refused"] == 0
