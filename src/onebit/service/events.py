"""What can happen to an agent. Its events, in the order of `seq`, are its whole history."""

import json
from typing import Any, NamedTuple

import onebit

VERSION = str(onebit.__version__)

CHOOSE, RANK, RECORD = DECISIONS = "choose", "rank", "record"
"""The body has `context`, `allowed`, `decisions`, each of those an [id, action, probability], and the first
one's `number`. It may have `spilled`, the ids of older decisions that left memory to make room."""
FEEDBACK, TIMEOUT, LATE = REWARDS = "feedback", "timeout", "late"
"""The body has `reward`. If the decision had left memory, it has that too, as `spilled`."""
CANCEL = "cancel"
"""The body has the decision's `action`, if the store had it."""
ENDINGS = FEEDBACK, TIMEOUT, CANCEL
"""A decision waits until one of these."""
ADD, REMOVE = CHANGES = "add", "remove"
"""The body has `action`, and may have `features`."""
TEACH = "teach"
"""The body has `context` and `answer`."""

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
