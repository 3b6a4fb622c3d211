"""The OpenAPI document and its page at `/docs`. Its examples run in the order that they are shown."""

from importlib.metadata import version
from typing import Any

from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.openapi.utils import get_openapi
from starlette.requests import Request
from starlette.responses import Response

from onebit.service.web.routes import router

ASSETS = "/docs/assets"

_INTRODUCTION = """
An agent learns to decide from yes/no feedback. Create one, ask it to `choose` an action for a context, and
later give that decision's `id` its `feedback`. The examples below do so for a classifier named `router`, and
run from top to bottom.

A reply comes only once its request is stored. Give each decision your own `id`, and a retry is safe. Every
error is `{"error", "field"}`. From Python, `onebit.connect` makes these requests. The [dashboard](.) shows
how the agents are doing.
"""
_TICKET = {"text": "charged twice", "plan": "pro"}
_GROUPS: dict[str, dict[str, Any]] = {
    "Start here": {
        "create_agent": {
            "kind": "classifier",
            "actions": ["billing", "bugs", "sales"],
            "default_reward": False,
        },
        "choose": {"id": "ticket-1", "context": _TICKET},
        "feedback": {"id": "ticket-1", "reward": True},
        "get_agent": None,
    },
    "More on decisions": {
        "rank": {"id": "page-1", "context": _TICKET, "k": 2},
        "confirm": {"ids": ["page-1:1", "page-1:2"]},
        "expire": {"id": "page-1:2"},
        "record": {"id": "ticket-2", "context": _TICKET, "action": "billing", "probability": 1},
        "cancel": {"id": "ticket-2"},
        "teach": {"context": {"text": "it crashes"}, "answer": "bugs"},
        "run_batch": {
            "calls": [{"choose": {"id": "ticket-3"}}, {"feedback": {"id": "ticket-3", "reward": False}}]
        },
        "erase_decision": None,
    },
    "Questions that change nothing": {
        "predict": {"context": _TICKET},
        "estimate": {"context": _TICKET},
        "explain": {"context": _TICKET, "top": 3},
        "download_log": None,
    },
    "Actions and settings": {
        "add_action": {"action": "shipping", "description": "late or lost parcels"},
        "remove_action": None,
        "change_settings": {"wait_seconds": 3600},
    },
    "Models and versions": dict.fromkeys(
        ["download_model", "upload_model", "add_version", "list_versions", "restore_version"]
    ),
    "For a recommender or an experiment only": {
        "update_action": {"features": {"price": 12}},
        "get_result": None,
    },
    "The service": dict.fromkeys(["list_agents", "health", "metrics", "delete_agent"]),
}
"""Each group's routes, with an example of the body where there is one."""
_IN_PATHS = {"name": "router", "version": "1", "action": "shipping", "id": "ticket-1"}


def describe(*, secured: bool) -> dict[str, Any]:
    """The OpenAPI document. FastAPI cannot see the token guard, which is middleware."""
    document = get_openapi(
        title="onebit",
        version=version("onebit"),
        description=_INTRODUCTION,
        routes=router.routes,
        tags=[{"name": group} for group in _GROUPS],
        servers=[{"url": "."}],  # Wherever the document is, which a proxy may have moved.
    )
    operations = {each["operationId"]: each for path in document["paths"].values() for each in path.values()}
    for group, examples in _GROUPS.items():
        for place, (name, body) in enumerate(examples.items()):
            operations[name] |= {"tags": [group], "x-place": place}
            if body:
                operations[name]["requestBody"]["content"]["application/json"]["example"] = body
            for parameter in operations[name].get("parameters", ()):
                if example := _IN_PATHS.get(parameter["name"]):
                    parameter["example"] = example
    if secured:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
    return document


async def page(_: Request) -> Response:
    """Its addresses are relative, so that it works under a proxy's prefix."""
    html = get_swagger_ui_html(
        openapi_url="./openapi.json",
        title="onebit's API",
        swagger_js_url=f".{ASSETS}/swagger-ui-bundle.js",
        swagger_css_url=f".{ASSETS}/swagger-ui.css",
        swagger_favicon_url="data:,",
        # With a validator, the page may send its address to another site.
        swagger_ui_parameters={"validatorUrl": None, "showExtensions": False, "operationsSorter": "SORTER"},
    )
    # The document's order is that of its paths, and FastAPI can pass no function.
    sorter = b'(a, b) => a.getIn(["operation", "x-place"]) - b.getIn(["operation", "x-place"])'
    return Response(bytes(html.body).replace(b'"SORTER"', sorter), media_type="text/html")
