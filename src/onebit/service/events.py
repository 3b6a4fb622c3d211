"""What can happen to an agent. Its events, in the order of `seq`, are its whole history."""

import json
from typing import Any, NamedTuple

import onebit
from onebit.logs.history import Answer

VERSION = str(onebit.__version__)

CHOOSE, RANK, RECORD = DECISIONS = "choose", "rank", "record"
"""The body has `context`, `allowed`, `decisions`, each of those an [id, action, probability], and the first
one's `number`. It may have their `estimates`, the context's `embedding`, and `spilled`, the ids of older
decisions that left memory to make room. The key is the request's id, or else the first decision's."""
FEEDBACK, TIMEOUT, LATE = "feedback", "timeout", "late"
"""The body has `reward` or `answer`. If the decision had left memory, it has that too, as `spilled`."""
SETTLED = "settled"
"""By feedback on another place of its ranking. The body has that `answer`, the `reward` that follows from
it, and `spilled` if the decision had left memory."""
REWARDS = FEEDBACK, TIMEOUT, LATE, SETTLED
CANCEL = "cancel"
"""The body has the decision's `action`, if the store had it."""
ENDINGS = FEEDBACK, TIMEOUT, SETTLED, CANCEL
"""A decision waits until one of these."""
ADD, REMOVE = CHANGES = "add", "remove"
"""The body has `action`, and may have `features`, which also holds a description, and its `embedding`."""
TEACH = "teach"
"""The body has `context` and `answer`, and may have `embedding`."""

Body = dict[str, Any]

encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


class Event(NamedTuple):
    seq: int
    kind: str
    time: float
    key: str | None
    """The id that the client knows it by."""
    body: str
    clock: float | None
    """The agent's waiting clock. Store format 1 had none, and waited by `time`."""


def feedback_in(body: Body) -> Any:
    """Of an event among REWARDS, as an agent takes it."""
    return body["reward"] if "reward" in body else Answer(body["answer"])
