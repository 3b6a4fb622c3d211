"""The routes under /v1. Each reads its request, calls the service once, and replies."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Send

from onebit.agents.hosting import MAX_PENDING_BYTES
from onebit.service.core import Service
from onebit.service.refusals import Unavailable
from onebit.service.web import bodies, replies
from onebit.service.web.reading import agent_name, read_body, read_bytes, read_waiting
from onebit.service.web.replies import reply
from onebit.service.web.settings import naming, settings_of

Handler = Callable[..., Awaitable[Response]]

MODEL_FILE, JSON_LINES = "application/octet-stream", "application/x-ndjson"
AGENT = "/v1/agents/{name}"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    handler: Handler
    """It takes the service, then the agent's name and the checked body if there are such."""
    answers: dict[int, Any]
    """For each status of success: the reply's type, its media type if it is not JSON, or None."""
    body: TypeAdapter[Any] | None = None
    raw: bool = False
    """Whether the handler takes the request itself, last."""

    async def serve(self, service: Service, request: Request) -> Response:
        arguments: list[Any] = [agent_name(request)] if request.path_params else []
        if self.body is not None:
            arguments.append(await read_body(request, self.body))
        elif self.raw:
            arguments.append(request)
        return await self.handler(service, *arguments)


OPERATIONS: list[Operation] = []
"""Paths are tried in this order, so the busiest come first."""


def _route(
    method: str, path: str, answers: dict[int, Any], body: Any = None, *, raw: bool = False
) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        OPERATIONS.append(Operation(method, path, handler, answers, body and TypeAdapter(body), raw))
        return handler

    return register


@_route("POST", f"{AGENT}/choose", {200: replies.Decision}, bodies.Choose)
async def choose(service: Service, name: str, body: bodies.Choose) -> Response:
    """Pick an action. The decision is stored before the reply."""
    return reply(await service.choose(name, body.context, body.allowed, body.id))


@_route("POST", f"{AGENT}/feedback", {204: None}, bodies.Feedback)
async def feedback(service: Service, name: str, body: bodies.Feedback) -> Response:
    """Give a decision its reward. An exact repeat is accepted, and not learned again."""
    await service.feedback(name, body.id, body.reward)
    return Response(status_code=204)


@_route("POST", f"{AGENT}/rank", {200: replies.Ranking}, bodies.Rank)
async def rank(service: Service, name: str, body: bodies.Rank) -> Response:
    """Have a recommender make k decisions on distinct actions, each with its own id."""
    return reply({"decisions": await service.rank(name, body.context, body.k, body.allowed, body.id)})


@_route("POST", f"{AGENT}/record", {200: replies.Recorded}, bodies.Record)
async def record(service: Service, name: str, body: bodies.Record) -> Response:
    """Store a choice that was made elsewhere, as a decision that waits for feedback."""
    return reply(
        await service.record(name, body.context, body.action, body.probability, body.allowed, body.id)
    )


@_route("POST", f"{AGENT}/cancel", {204: None}, bodies.Issued)
async def cancel(service: Service, name: str, body: bodies.Issued) -> Response:
    """Withdraw a decision that was never acted on. A repeat is accepted."""
    await service.cancel(name, body.id)
    return Response(status_code=204)


@_route("POST", f"{AGENT}/expire", {204: None}, bodies.Issued)
async def expire(service: Service, name: str, body: bodies.Issued) -> Response:
    """Time a decision out now, so that it learns the default reward. A repeat is accepted."""
    await service.expire(name, body.id)
    return Response(status_code=204)


@_route("POST", f"{AGENT}/predict", {200: replies.Prediction}, bodies.Predict)
async def predict(service: Service, name: str, body: bodies.Predict) -> Response:
    """The greedy answer. It changes nothing."""
    return reply({"action": await service.predict(name, body.context, body.allowed)})


@_route("POST", f"{AGENT}/teach", {204: None}, bodies.Teach)
async def teach(service: Service, name: str, body: bodies.Teach) -> Response:
    """Give a classifier or a tagger the full answer for a context, or for the decision with that id."""
    await service.teach(name, body.context, body.answer, body.id)
    return Response(status_code=204)


@_route("POST", f"{AGENT}/actions", {204: None}, bodies.AddAction)
async def add_action(service: Service, name: str, body: bodies.AddAction) -> Response:
    """Add an action, which will be explored."""
    await service.add_action(name, body.action, body.features)
    return Response(status_code=204)


@_route("DELETE", f"{AGENT}/actions/{{action:onebit_text}}", {204: None}, raw=True)
async def remove_action(service: Service, name: str, request: Request) -> Response:
    """Remove an action. Late feedback on it is harmless."""
    await service.remove_action(name, request.path_params["action"])
    return Response(status_code=204)


@_route("GET", "/v1/agents", {200: replies.Agents})
async def list_agents(service: Service) -> Response:
    """The agents' names."""
    return reply({"agents": await service.names()})


@_route("PUT", AGENT, {201: replies.Created, 200: replies.Created}, bodies.NewAgent)
async def create_agent(service: Service, name: str, body: bodies.Settings) -> Response:
    """Create an agent. The same settings again give 200, and others 409."""
    with naming(settings := settings_of(body), "policy"):
        return reply({"name": name}, 201 if await service.create(name, settings) else 200)


@_route("GET", AGENT, {200: replies.Status})
async def get_agent(service: Service, name: str) -> Response:
    """An agent's actions, counts and recent reward."""
    return reply(await service.status(name))


@_route("DELETE", AGENT, {204: None})
async def delete_agent(service: Service, name: str) -> Response:
    """Delete an agent, with its model and its log."""
    await service.delete(name)
    return Response(status_code=204)


@_route("GET", f"{AGENT}/result", {200: replies.Result})
async def get_result(service: Service, name: str) -> Response:
    """An experiment's front so far."""
    return reply(await service.result(name))


@_route("PUT", f"{AGENT}/model", {201: replies.Created, 200: replies.Created}, raw=True)
async def upload_model(service: Service, name: str, request: Request) -> Response:
    """Create an agent from a model file. Settings in the query override the file's."""
    settings = read_waiting(request).model_dump(exclude_unset=True)
    model = await read_bytes(request, service.limits.model_bytes + MAX_PENDING_BYTES)
    with naming(settings, "body"):
        return reply({"name": name}, 201 if await service.create(name, settings, model) else 200)


@_route("GET", f"{AGENT}/model", {200: MODEL_FILE})
async def download_model(service: Service, name: str) -> Response:
    """The model file, which onebit.load reads."""
    return Response(await service.model(name), 200, _attachment(f"{name}.onebit"), MODEL_FILE)


@_route("GET", f"{AGENT}/log", {200: JSON_LINES})
async def download_log(service: Service, name: str) -> Response:
    """Every decision joined to its reward, as onebit evaluate reads them."""
    return _Transfer(await service.log(name), 200, _attachment(f"{name}.jsonl"), JSON_LINES)


class _Transfer(StreamingResponse):
    async def stream_response(self, send: Send) -> None:
        """Without its last chunk the connection is closed, so no client takes a part for the whole."""
        try:
            await super().stream_response(send)
        except Unavailable as error:
            _log.error("Broke off the download of a log: %s", error.__cause__ or error)


def _attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{filename}"'}
