"""`connect`, and the verbs of the agent that it gives."""

import math
import os
import weakref
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

from onebit.agents.actions import Name, check_name, listed
from onebit.agents.decisions import Counts, Decision, id_of
from onebit.client import wire
from onebit.client.decider import Decider, is_new_id, new_id
from onebit.client.transport import Address, Call, address_of
from onebit.client.wire import Body, Offer, action_of, context_of, post
from onebit.errors import InputError, quote, whole_number

if TYPE_CHECKING:
    import polars as pl

    from onebit.agents.explanations import Explanation
    from onebit.engine.policy import Policy
    from onebit.experiment.result import ExperimentResult

Candidates = Mapping[Any, Any]

_DOWNLOAD_SECONDS = 120.0
_NONE_GIVEN: Any = ...
"""None itself is a classifier's action: a person decides."""
_SETTINGS = "kind", "wait_seconds", "default_reward", "embedder", "rewards"
_IN_STATUS = frozenset({*_SETTINGS, "max_error", "max_mean_cost", "pending", "done"})

_connected: weakref.WeakSet["RemoteAgent"] = weakref.WeakSet()


def connect(
    url: str, name: str, *, token: str | None = None, timeout: float = 1.0, max_held: int = 100_000
) -> "RemoteAgent":
    """The agent `name` of the service at `url`. It sends nothing yet, so it also works in an outage.

    Args:
        token: The service's `ONEBIT_TOKEN` or `ONEBIT_APP_TOKEN`.
        timeout: The most seconds that a call takes, retries included.
        max_held: The most decisions to keep, with their feedback, while the service cannot take them.
    """
    if isinstance(timeout, bool) or not isinstance(timeout, Real) or not 0 < float(timeout) <= 86_400:
        raise InputError(f"timeout must be seconds, above 0 and at most a day, not {quote(timeout)}.")
    return RemoteAgent(address_of(url, name, token), float(timeout), whole_number(max_held, "max_held"))


class RemoteAgent:
    """A served agent of any kind, with a local one's verbs and errors. Threads and forks may share it."""

    def __init__(self, address: Address, timeout: float, max_held: int) -> None:
        self._address, self._timeout, self._max_held, self._is_closed = address, timeout, max_held, False
        self._start()
        _connected.add(self)

    def __repr__(self) -> str:
        return f"<RemoteAgent at {self._address}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Decisions.

    def choose(
        self,
        context: Any = None,
        *,
        allowed: Iterable[Name] | None = None,
        candidates: Candidates | None = None,
        id: str | None = None,
        baseline: Any = None,
        fallback: Any = _NONE_GIVEN,
    ) -> Decision[Any, Any]:
        """Pick an action. If the service does not answer in time, it is `fallback`, or else `baseline`.

        With neither, that raises `Unavailable`.
        """
        offer, baseline = Offer(allowed, candidates), action_of(baseline)
        offer.check(baseline, "baseline")
        fallbacks = None if baseline is None else [baseline]
        if fallback is not _NONE_GIVEN:
            offer.check(action := action_of(fallback), "fallback")
            fallbacks = [action]
        body = {"context": context_of(context), "baseline": baseline}
        return self._open.decide(body, offer, id, None, fallbacks)[0]

    def rank(
        self,
        context: Any,
        k: int,
        *,
        allowed: Iterable[Name] | None = None,
        candidates: Candidates | None = None,
        id: str | None = None,
        fallback: Iterable[Name] | None = None,
    ) -> list[Decision[Any, Any]]:
        """`k` decisions on distinct actions. With no answer in time, they are `fallback`'s first `k`."""
        offer, k, names = Offer(allowed, candidates), whole_number(k, "k"), None
        if fallback is not None:
            names = [check_name(name) for name in listed(fallback, "fallback")[:k]]
            if len(set(names)) < k:
                raise InputError(f"fallback must start with k={k:,} distinct actions, not {quote(names)}.")
            offer.check(names, "fallback")
        return self._open.decide({"context": context_of(context)}, offer, id, k, names)

    def record(
        self,
        context: Any,
        action: Any,
        probability: Any = None,
        *,
        id: str | None = None,
        allowed: Iterable[Name] | None = None,
        candidates: Candidates | None = None,
    ) -> Decision[Any, Any]:
        """A pending decision for a choice that was made elsewhere. It is held in an outage."""
        offer = Offer(allowed, candidates)
        offer.check(action := action_of(action), "action")
        body = {"context": context_of(context), "action": action, "probability": probability}
        return self._open.record(body, offer, id)

    def learn(
        self,
        decision_or_id: Decision[Any, Any] | str,
        feedback: Any = None,
        *,
        answer: Name | None = None,
        cost: float | None = None,
    ) -> None:
        """Give a decision its feedback, or a classifier's its `answer`. It is held in an outage."""
        if (feedback is None) == (answer is None):
            raise InputError("Give feedback, or for a Classifier answer, but not both.")
        self._open.end(
            "/feedback", id_of(decision_or_id), {"reward": feedback, "answer": answer, "cost": cost}
        )

    def cancel(self, decision_or_id: Decision[Any, Any] | str) -> None:
        """Withdraw a decision that was never acted on. It is held in an outage."""
        self._open.end("/cancel", id_of(decision_or_id), {})

    def expire(self, decision_or_id: Decision[Any, Any] | str) -> None:
        """Time a decision out, so that it learns the default reward. It is held in an outage."""
        self._open.end("/expire", id_of(decision_or_id), {})

    def teach(self, context: Any, answer: Any) -> None:
        """Give the right action, or all the right tags, for a context. It is held in an outage."""
        if isinstance(context, Decision) or is_new_id(context):
            raise InputError(f"teach takes a context, and {quote(context)} is a decision. Use learn.")
        body = {"id": new_id(), "context": context_of(context), "answer": action_of(answer)}
        self._open.send_or_hold(body["id"], post("/teach", body))

    # Questions.

    def predict(
        self,
        context: Any = None,
        *,
        allowed: Iterable[Name] | None = None,
        candidates: Candidates | None = None,
    ) -> Any:
        """The action, or the tags, that now look best. It changes nothing."""
        offer = Offer(allowed, candidates)
        return offer.named(self._ask("/predict", context, offer.fields)["action"])

    def estimate(
        self,
        context: Any = None,
        *,
        allowed: Iterable[Name] | None = None,
        candidates: Candidates | None = None,
    ) -> dict[Name, float]:
        """Each action's chance of a yes, or its expected amount, best first. It changes nothing."""
        offer = Offer(allowed, candidates)
        estimates = self._ask("/estimate", context, offer.fields)["estimates"]
        return {offer.named(each["action"]): each["estimate"] for each in estimates}

    def predict_many(self, rows: Any) -> list[Any]:
        """`predict` for each row of a data frame or a 2-D array, or each of a list of contexts."""
        return [self.predict(context) for context in wire.contexts_of(rows)]

    def estimate_many(self, rows: Any) -> "pl.DataFrame":
        """`estimate` for the same: a Polars frame with a row for each, and a column an action."""
        import numpy as np

        from onebit.agents.many_rows import frame_of

        contexts, slots = wire.contexts_of(rows), {name: slot for slot, name in enumerate(self.actions)}
        lines = (
            np.array([[each.get(name, np.nan) for name in slots]]) for each in map(self.estimate, contexts)
        )
        return frame_of(lines, len(contexts), slots)

    def explain(
        self, context: Any = None, *, top: int = 5, candidates: Candidates | None = None
    ) -> "Explanation":
        """Each action's score, and the `top` fields or words that pushed it most. It changes nothing."""
        from onebit.agents.explanations import Explanation, Reason

        offer = Offer(None, candidates)
        reply = self._ask("/explain", context, {"top": whole_number(top, "top", 0), **offer.fields})
        found = [each | {"action": offer.named(each["action"])} for each in reply["actions"]]
        return Explanation(
            {each["action"]: math.inf if each["score"] is None else each["score"] for each in found},
            {each["action"]: tuple(Reason(**reason) for reason in each["reasons"]) for each in found},
        )

    def result(self) -> "ExperimentResult":
        """An experiment's answer so far, worked out here from a copy of its model."""
        from onebit.agents.agent import restore

        if (kind := self.kind) != "experiment":
            raise InputError(f"result needs an experiment, and this is a {kind}.")
        experiment: Any = restore(self._model(), str(self._address))
        return experiment.result()  # type: ignore[no-any-return]

    def status(self) -> dict[str, Any]:
        """All that `GET /v1/agents/{name}` gives."""
        return dict(self._call(Call("GET", "")))

    @property
    def actions(self) -> tuple[Name, ...]:
        """The names now on offer."""
        return tuple(self.status()["actions"])

    @property
    def policy(self) -> "Policy":
        """The algorithm that it runs, with its hyperparameters."""
        from onebit.engine.registry import resolve

        status = self.status()
        return resolve(status["policy"], status["kind"])

    @property
    def counts(self) -> Counts:
        """As a local agent's, whose `feedback` leaves out the timeouts."""
        status = self.status()
        same = {name: status[name] for name in ("decisions", "timeouts", "dropped", "late")}
        return Counts(feedback=status["feedback"] - status["timeouts"], **same)

    def __getattr__(self, name: str) -> Any:
        if name in _IN_STATUS and name in (status := self.status()):
            return status[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    # The catalogue and the model.

    def add_action(
        self, name: Name, description: Any = None, *, features: Any = None, cost: float | None = None
    ) -> None:
        """Offer one more action. As locally, a recommender's second argument is its features."""
        if description is not None and features is None and self.kind == "recommender":
            description, features = None, description
        body = {"action": check_name(name), "description": description, "cost": cost}
        self._call(post("/actions", body | {"features": wire.features_of(features)}, repeated=409))

    def update_action(self, name: Name, features: Any) -> None:
        """Give a recommender's action new features."""
        body = wire.encoded({"features": wire.features_of(features)})
        self._call(Call("PUT", wire.action_path(name), body))

    def remove_action(self, name: Name) -> None:
        """Stop offering an action."""
        self._call(Call("DELETE", wire.action_path(name), repeated=404))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the agent to a file that `onebit.load` reads."""
        from onebit.agents.saving import model_file

        model_file.write(path, model_file.decode(self._model(), str(self._address)))

    # What is held.

    @property
    def held(self) -> int:
        """How many decisions have something that the service is yet to take."""
        return len(self._decider.backlog)

    @property
    def lost(self) -> int:
        """How many calls found no room, were refused on delivery, or were still held at `close`."""
        return self._decider.backlog.lost

    def flush(self, timeout: float = 10.0) -> bool:
        """Wait until nothing is held. False if the service takes nothing for `timeout` seconds."""
        return self._open.backlog.flush(timeout)

    def close(self) -> None:
        """Deliver what is held, if the service takes it, and disconnect. Python's exit does so too."""
        self._is_closed = True
        self._decider.close()

    def _start(self) -> None:
        self._decider = Decider(self._address, self._timeout, self._max_held)

    @property
    def _open(self) -> Decider:
        if self._is_closed:
            raise InputError("The connection is closed.")
        return self._decider

    def _call(self, call: Call) -> Any:
        return self._open.transport.call(call, self._timeout)

    def _ask(self, path: str, context: Any, fields: Body) -> Any:
        return self._call(post(path, {"context": context_of(context), **fields}))

    def _model(self) -> bytes:
        return bytes(self._open.transport.call(Call("GET", "/model"), max(self._timeout, _DOWNLOAD_SECONDS)))


def _start_afresh() -> None:
    """A child must not use its parent's sockets, and has none of its threads."""
    for agent in _connected:
        agent._start()  # noqa: SLF001


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
