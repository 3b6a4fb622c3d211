"""The next step on an empty page, as commands that can be pasted into a shell."""

import json
import shlex
from typing import NamedTuple, Self

from starlette.requests import Request

from onebit.service.events import Body

_FIRST_AGENT = {"kind": "classifier", "actions": ["billing", "bugs", "sales"]}


class Shell(NamedTuple):
    address: str
    """The service's, as the reader reaches it."""
    has_token: bool

    @classmethod
    def of(cls, request: Request) -> Self:
        """A proxy says in headers what it has changed. They are only ever shown to whoever sent them."""
        headers = request.headers
        scheme = "https" if headers.get("x-forwarded-proto") == "https" else "http"
        host, prefix = headers.get("host", ""), headers.get("x-forwarded-prefix", "").strip("/")
        return cls(f"{scheme}://{host}/{prefix}".rstrip("/"), getattr(request.app.state, "has_token", False))

    def create(self) -> str:
        return self._curl("router", _FIRST_AGENT, "-X PUT ")

    def first_decision(self, name: str, status: Body, result: Body | None) -> str:
        choose: Body = {"id": "first"}
        if not result and status["inherited"] is None:  # An uploaded model may take another form of context.
            choose["context"] = {"text": "charged twice"}
        if not status["actions"]:
            choose["candidates"] = {"hat": {"price": 15}}
        if status["share"] is not None:
            action = next(iter(status["actions"]), "hat")
            choose["baseline"] = [action] if status["kind"] == "tagger" else action
        feedback: Body = {"reward": [] if status["kind"] == "tagger" else 1}
        if result:
            feedback = {"reward": {key: aim["low"] or 0 for key, aim in result["objectives"].items()}}
        elif status["kind"] == "classifier":  # Unlike a reward, it also suits a decision that is handed over.
            feedback = {"answer": status["actions"][0]}
        steps = ("choose", choose), ("feedback", {"id": "first"} | feedback)
        return "\n".join(self._curl(f"{name}/{verb}", body) for verb, body in steps)

    def _curl(self, path: str, body: Body, method: str = "") -> str:
        token = ' -H "Authorization: Bearer $ONEBIT_TOKEN"' if self.has_token else ""
        url = shlex.quote(f"{self.address}/v1/agents/{path}")
        return f"curl {method}{url}{token} \\\n  -d {shlex.quote(json.dumps(body))}"
