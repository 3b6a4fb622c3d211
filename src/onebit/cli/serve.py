"""`onebit serve`."""

import os
from typing import Annotated

import typer

from onebit.errors import InputError
from onebit.limits import MAX_ACTIONS, MAX_SERVED_MODEL_BYTES

_SECONDS_A_DAY = 86_400


def serve(
    store: Annotated[
        str,
        typer.Option(metavar="URL", envvar="ONEBIT_STORE", help="An SQLite file, or a PostgreSQL's address."),
    ] = "onebit.db",
    host: Annotated[
        str, typer.Option(metavar="H", help="The address to listen on. Beyond loopback, set ONEBIT_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="P", min=0, max=65_535, help="0 picks a free one.")] = 8000,
    embedder: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME_OR_FOLDER",
            help="A sentence-embedding model that agents may use. Repeat it for more.",
        ),
    ] = None,
    max_agents: Annotated[int, typer.Option(metavar="N", min=1, help="The most agents.")] = 100,
    max_actions: Annotated[
        int, typer.Option(metavar="N", min=1, max=MAX_ACTIONS, help="The most actions of one agent.")
    ] = 10_000,
    max_model_mb: Annotated[
        int,
        typer.Option(
            metavar="N", min=1, max=MAX_SERVED_MODEL_BYTES // 2**20, help="The most MiB for one model."
        ),
    ] = 256,
    retention_days: Annotated[
        float | None, typer.Option(metavar="D", help="Prune older events. Unless given, all are kept.")
    ] = None,
) -> None:
    """Serve agents over HTTP, and keep them in a database.

    If ONEBIT_TOKEN is set, every request but /healthz must carry it as a bearer token.
    ONEBIT_APP_TOKEN is a second token, only for decisions and their feedback.
    """
    if retention_days is not None and not 0 < retention_days < float("inf"):
        raise InputError(f"--retention-days must be a number above 0, not {retention_days:g}.")
    try:
        from onebit.service.core import Service
        from onebit.service.embedders import Embedders
        from onebit.service.limits import Limits
        from onebit.service.web import app, guards, server
    except ModuleNotFoundError as error:
        raise InputError(
            f"The service needs onebit's extra serve ({error.name} is missing): pip install '.[serve]'"
        ) from None

    # Before the store is opened, so that a refusal leaves no file behind.
    token, app_token = os.environ.get("ONEBIT_TOKEN"), os.environ.get("ONEBIT_APP_TOKEN")
    guards.check_tokens(token, app_token)
    server.check_host(host, has_token=token is not None)
    service = Service(
        store,
        Limits(max_agents, max_actions, max_model_mb * 2**20),
        retention_seconds=retention_days and retention_days * _SECONDS_A_DAY,
        embedders=Embedders(embedder or ()),
    )
    try:
        server.serve(app.create_app(service, token=token, app_token=app_token), host, port)
    finally:
        service.database.close()
