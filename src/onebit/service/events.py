"""What can happen to an agent. Its events, in the order of `seq`, are its whole history."""

import hashlib
import json
from typing import Any, NamedTuple

import onebit
from onebit.logs.history import Answer
from onebit.service.lift import Arm

VERSION = str(onebit.__version__)

CHOOSE, RANK, RECORD = DECISIONS = "choose", "rank", "record"
"""The body has `context`, `allowed`, `decisions`, each of those an [id, action, probability], and the first
one's `number`. It may have their `estimates`, the context's `embedding`, and `spilled`, the ids of older
decisions that left memory to make room. The key is the request's id, or else the first decision's.
A recommender's may have `candidates`, each a [name, features], their `candidate_embeddings`, and the
`names_cap` on its words that the room for them has left, and what each decision was `charged`.
`version` is the model's, and 1 if absent. A request with a baseline has `split`: its `baseline`, the
`share`, whether it was decided `by_agent`, and the action's true `probability`. The one among `decisions`,
which the model learns with, is then that of whoever decided. With `confirm`, its decisions learn no default
until their client says that it has them. With `places_kept`, an experiment still awaits those `spilled`."""
CONFIRM = "confirm"
"""The body has the `ids` of such decisions. One that has timed out meanwhile is the key of its own event."""
FEEDBACK, TIMEOUT, LATE = "feedback", "timeout", "late"
"""The body has `reward` or `answer`, and may have `cost`. If the decision had left memory, it has that too,
as `spilled`, and perhaps the `item` that its action has since had `replaced`. If it counts toward the lift,
it has its `arm` and its `action`. A tagger's has the number of `tags` that were proposed. A timeout that is
`unconfirmed` has a cancellation's fields too, and is one to the model."""
SETTLED = "settled"
"""By feedback on another place of its ranking. The body has that `answer`, the `reward` that follows from
it, and `spilled` if the decision had left memory."""
REWARDS = FEEDBACK, TIMEOUT, LATE, SETTLED
EARLY = "early"
"""Feedback that came before its decision was recorded, and is given to it then."""
REFUSED = "refused"
"""An experiment's value was out of range. The body has the `reason`, or null once that is mended."""
CANCEL = "cancel"
"""The body has the decision's `action`, if the store had it, and perhaps its `arm`, a `refund` and its
`number`. If it had `timed_out`, only the log changes."""
BAR = "bar"
"""Its key was cancelled before any decision had it, and none may now take it."""
ENDINGS = FEEDBACK, TIMEOUT, SETTLED, CANCEL
"""A decision waits until one of these."""
ADD, UPDATE, REMOVE = CHANGES = "add", "update", "remove"
"""The body has `action`, and may have `cost`, `features`, which also holds a description, and `embedding`.
An update has the row of numbers that it `replaced`, and its action's `update_key` as its key."""
SETTINGS = "settings"
"""The body has those that have changed."""
SWAP = "swap"
"""Another model went live. The body has its `version`, and for the log its `about`, its `actions` and the
texts of those `described`. It cannot be replayed, so a snapshot is stored with it."""
ERASE = "erase"
"""Some events have lost their context and are marked `erased`. They cannot be replayed either, so a snapshot
covers them. The body has the ids of the decisions that were `spilled` to be rid of their rows."""
TEACH = "teach"
"""The body has `context` and `answer`, and may have `embedding`."""

FROM_A_FILE = 0
"""The `version` of a decision that an uploaded model had made. The store knows only its id."""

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


class Spilled(NamedTuple):
    """A decision as the store holds it."""

    context: Any
    allowed: list[str | int] | None
    excluded: list[str | int]
    """The actions before it in its ranking."""
    action: Any
    probability: Any
    embedding: str | None = None
    candidates: list[list[Any]] | None = None
    candidate_embeddings: list[str] | None = None
    charged: float | None = None
    version: int = 1
    arm: Arm | None = None
    erased: bool = False
    number: int | None = None


def present(**fields: Any) -> Body:
    return {name: value for name, value in fields.items() if value is not None}


def arm_in(seq: int, body: Body) -> Arm | None:
    """Of a decision that either the agent or a baseline could have made."""
    if (split := body.get("split")) and 0 < split["share"] < 1:
        return Arm(seq, body["version"], split["share"], split["by_agent"])
    return None


def shown_decisions(body: Body) -> list[Body]:
    """Of an event among DECISIONS, as its reply and the log have them."""
    shared = {"version": body.get("version", 1)}
    if split := body.get("split"):
        shared |= {"probability": split["probability"], "by": "agent" if split["by_agent"] else "baseline"}
    return [
        {"id": id, "action": action, "probability": probability, **shared}
        for id, action, probability in body["decisions"]
    ]


def update_key(action: str | int) -> str:
    """A name may be too long for a key."""
    return hashlib.blake2b(encode(action).encode(), digest_size=16).hexdigest()


def feedback_in(body: Body) -> Any:
    """Of an event among REWARDS, as an agent takes it."""
    return body["reward"] if "reward" in body else Answer(body["answer"])
