"""The HTTP API. Each route calls the service once. Paths are tried in order, so the busiest come first."""

import logging
import re
from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Request, Response
from fastapi.responses import StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.types import Send

from onebit.agents.hosts.base import MAX_PENDING_BYTES
from onebit.service.core import Service
from onebit.service.errors import Unavailable
from onebit.service.web import batch, bodies, replies
from onebit.service.web.bodies import AgentName
from onebit.service.web.reading import DirectRoute, FieldError, TheService, read_bytes, read_running
from onebit.service.web.settings import blaming_a_setting, settings_of

AGENT = "/v1/agents/{name}"
_BINARY, _JSON_LINES = "application/octet-stream", "application/x-ndjson"
_VERSION = "^[0-9]{1,9}$"
_MODEL_FILE = {_BINARY: {"schema": {"type": "string", "format": "binary"}}}
_CREATED: Any = {status: {"model": replies.Created} for status in (200, 201)}
_WITH_MODEL: dict[str, Any] = {"requestBody": {"required": True, "content": _MODEL_FILE}}
_UPLOAD = _WITH_MODEL | {
    "parameters": [
        {"name": "wait_seconds", "in": "query", "schema": {"type": "number", "exclusiveMinimum": 0}},
        {"name": "default_reward", "in": "query", "description": "JSON", "schema": {"type": "string"}},
        {"name": "share", "in": "query", "schema": {"type": "number", "minimum": 0, "maximum": 1}},
    ],
}

_log = logging.getLogger(__name__)


class _AnyText(PathConvertor):
    regex = r"[\s\S]+"  # Starlette's `path` stops at a newline, which an action's name may hold.


register_url_convertor("onebit_text", _AnyText())

router = APIRouter(
    route_class=DirectRoute, responses=replies.ERRORS, generate_unique_id_function=lambda route: route.name
)


@router.post(f"{AGENT}/choose", response_model=replies.Decision)
async def choose(
    service: TheService, name: AgentName, body: Annotated[bodies.Choose, Body(default_factory=dict)]
) -> Any:
    """Pick an action. The decision is stored before the reply."""
    return await _answer(service, name, body)


@router.post(f"{AGENT}/feedback", status_code=204)
async def feedback(service: TheService, name: AgentName, body: bodies.Feedback) -> None:
    """Give a decision its reward, or a classifier's its answer. A repeat is not learned again."""
    await _answer(service, name, body)


@router.post(f"{AGENT}/batch", response_model=replies.Outcomes)
async def run_batch(service: TheService, name: AgentName, body: bodies.Batch) -> Any:
    """Many calls, in order. Each has its own status, and one that fails does not stop the others."""
    return {"results": await batch.results(service, name, body.calls)}


@router.post(f"{AGENT}/rank", response_model=replies.Ranking)
async def rank(service: TheService, name: AgentName, body: bodies.Rank) -> Any:
    """Have a recommender or a classifier make k decisions on distinct actions, each with its own id."""
    return await _answer(service, name, body)


@router.post(f"{AGENT}/record", response_model=replies.Recorded)
async def record(service: TheService, name: AgentName, body: bodies.Record) -> Any:
    """Store a choice that was made elsewhere, as a decision that waits for feedback."""
    return await _answer(service, name, body)


@router.post(f"{AGENT}/cancel", status_code=204)
async def cancel(service: TheService, name: AgentName, body: bodies.Cancel) -> None:
    """Withdraw a decision that was never acted on, even before it arrives. A repeat is accepted."""
    await _answer(service, name, body)


@router.post(f"{AGENT}/confirm", status_code=204)
async def confirm(service: TheService, name: AgentName, body: bodies.Confirm) -> None:
    """Say that these decisions have reached you, so that a timeout teaches their default reward."""
    await _answer(service, name, body)


@router.post(f"{AGENT}/expire", status_code=204)
async def expire(service: TheService, name: AgentName, body: bodies.Issued) -> None:
    """Time a decision out now, so that it learns the default reward. A repeat is accepted."""
    await service.expire(name, body.id)


@router.post(f"{AGENT}/predict", response_model=replies.Prediction)
async def predict(
    service: TheService, name: AgentName, body: Annotated[bodies.Predict, Body(default_factory=dict)]
) -> Any:
    """The greedy answer. It changes nothing."""
    return await _answer(service, name, body)


@router.post(f"{AGENT}/estimate", response_model=replies.Estimates)
async def estimate(
    service: TheService, name: AgentName, body: Annotated[bodies.Estimate, Body(default_factory=dict)]
) -> Any:
    """Each action's calibrated chance of a yes, or its expected amount, best first. It changes nothing."""
    return await _answer(service, name, body)


@router.post(f"{AGENT}/explain", response_model=replies.Explanation)
async def explain(
    service: TheService, name: AgentName, body: Annotated[bodies.Explain, Body(default_factory=dict)]
) -> Any:
    """Each action's score, best first, and the fields or words that pushed it most. It changes nothing."""
    return {"actions": await service.explain(name, body.context, body.top, body.candidates)}


@router.post(f"{AGENT}/teach", status_code=204)
async def teach(service: TheService, name: AgentName, body: bodies.Teach) -> None:
    """Give a classifier or a tagger the full answer for a context, or for the decision with that id."""
    await service.teach(name, body.context, body.answer, body.id)


@router.post(f"{AGENT}/actions", status_code=204)
async def add_action(service: TheService, name: AgentName, body: bodies.AddAction) -> None:
    """Add an action, which will be explored."""
    await service.add_action(name, body.action, body.features, body.description, body.cost)


@router.put(f"{AGENT}/actions/{{action:onebit_text}}", status_code=204)
async def update_action(
    service: TheService,
    name: AgentName,
    action: Annotated[str, Path(min_length=1)],
    body: bodies.UpdateAction,
) -> None:
    """Give a recommender's action new features. It keeps its record."""
    await service.update_action(name, action, body.features)


@router.delete(f"{AGENT}/actions/{{action:onebit_text}}", status_code=204)
async def remove_action(
    service: TheService, name: AgentName, action: Annotated[str, Path(min_length=1)]
) -> None:
    """Remove an action. Late feedback on it is harmless."""
    await service.remove_action(name, action)


@router.get("/v1/agents")
async def list_agents(service: TheService) -> replies.Agents:
    """The agents' names."""
    return {"agents": await service.names()}


@router.put(AGENT, responses=_CREATED)
async def create_agent(service: TheService, name: AgentName, body: bodies.NewAgent) -> Response:
    """Create an agent. The same settings again give 200, and others 409."""
    with blaming_a_setting(settings := settings_of(body), "policy"):
        return replies.reply({"name": name}, 201 if await service.create(name, settings) else 200)


@router.get(AGENT, response_model=replies.Status)
async def get_agent(service: TheService, name: AgentName) -> Any:
    """An agent's actions, counts and recent reward."""
    return await service.status(name)


@router.patch(AGENT, response_model=replies.Status)
async def change_settings(service: TheService, name: AgentName, body: bodies.Changes) -> Any:
    """Change settings in place. The model, the log and the waiting decisions carry on."""
    with blaming_a_setting(changes := body.model_dump(exclude_unset=True), "default_reward"):
        return await service.configure(name, changes)


@router.delete(AGENT, status_code=204)
async def delete_agent(service: TheService, name: AgentName) -> None:
    """Delete an agent, with its model and its log."""
    await service.delete(name)


@router.get(f"{AGENT}/result", response_model=replies.Result)
async def get_result(service: TheService, name: AgentName) -> Any:
    """An experiment's front so far."""
    return await service.result(name)


@router.put(f"{AGENT}/model", responses=_CREATED, openapi_extra=_UPLOAD)
async def upload_model(service: TheService, name: AgentName, request: Request) -> Response:
    """Create an agent from a model file. Settings in the query override the file's."""
    settings = read_running(request)
    model = await _model_in(service, request)
    with blaming_a_setting(settings, "body"):
        return replies.reply({"name": name}, 201 if await service.create(name, settings, model) else 200)


@router.get(f"{AGENT}/model", response_class=Response, responses={200: {"content": _MODEL_FILE}})
async def download_model(service: TheService, name: AgentName) -> Response:
    """The model file, which onebit.load reads."""
    return Response(await service.model(name), 200, _attachment(f"{name}.onebit"), _BINARY)


@router.post(f"{AGENT}/versions", status_code=201, response_model=replies.Live, openapi_extra=_WITH_MODEL)
async def add_version(service: TheService, name: AgentName, request: Request) -> Response:
    """Put a model file live. The settings, the log and the waiting decisions carry on."""
    model = await _model_in(service, request)
    with blaming_a_setting({}, "body"):
        return replies.reply({"version": await service.swap(name, model)}, 201)


@router.get(f"{AGENT}/versions", response_model=replies.Versions)
async def list_versions(service: TheService, name: AgentName) -> Any:
    """The versions that are kept."""
    return {"versions": (await service.status(name))["versions"]}


@router.post(f"{AGENT}/versions/{{version}}/restore", response_model=replies.Live)
async def restore_version(
    service: TheService, name: AgentName, version: Annotated[str, Path(pattern=_VERSION, examples=["1"])]
) -> Any:
    """Go back to a version, under a new number. Later changes of actions still hold."""
    if not re.fullmatch(_VERSION, version):
        raise FieldError(["version"], "it is a whole number, as GET versions lists them.")
    return {"version": await service.restore(name, int(version))}


@router.delete(f"{AGENT}/decisions/{{id:onebit_text}}", status_code=204)
async def erase_decision(
    service: TheService, name: AgentName, id: Annotated[str, Path(min_length=1)]
) -> None:
    """Erase a decision's context from the store and the log. The model keeps what it has learned."""
    await service.erase(name, id)


class _LogStream(StreamingResponse):
    async def stream_response(self, send: Send) -> None:
        """A store fault closes the connection before the last chunk, so no client takes a part for all."""
        try:
            await super().stream_response(send)
        except Unavailable as error:
            _log.error("Broke off the download of a log: %s", error.__cause__ or error)


@router.get(f"{AGENT}/log", response_class=Response, responses={200: {"content": {_JSON_LINES: {}}}})
async def download_log(service: TheService, name: AgentName) -> Response:
    """Every decision joined to its reward, as onebit evaluate reads them."""
    return _LogStream(await service.log(name), 200, _attachment(f"{name}.jsonl"), _JSON_LINES)


@router.get("/healthz", openapi_extra={"security": []})
async def health(service: TheService) -> replies.Health:
    """Whether the store works."""
    if not service.healthy:
        raise Unavailable("The store cannot be used just now.")
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(service: TheService, request: Request) -> Response:
    """Prometheus metrics."""
    return Response(generate_latest(request.app.state.registry), media_type=CONTENT_TYPE_LATEST)


async def _answer(service: Service, name: str, body: bodies.Verb) -> Any:
    return body.reply(await service.run(name, body.call()))


async def _model_in(service: Service, request: Request) -> bytes:
    return await read_bytes(request, service.limits.model_bytes + MAX_PENDING_BYTES)


def _attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{filename}"'}


for _route in list(router.routes):  # FastAPI does not answer HEAD unless told to.
    if isinstance(_route, DirectRoute) and _route.methods == {"GET"}:
        router.head(_route.path, include_in_schema=False, response_model=None)(_route.endpoint)
