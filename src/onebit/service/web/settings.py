"""A request to create an agent, as the settings that the service stores and compares."""

import dataclasses
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from onebit.agents.actions import Actions
from onebit.engine.registry import resolve
from onebit.errors import InputError
from onebit.experiment.objectives import Objective
from onebit.service.refusals import field
from onebit.service.web import bodies
from onebit.service.web.replies import field_of

_TOPICS = {"features": "actions", "objective": "objectives", "half-life": "half_life"}


def settings_of(body: bodies.Settings) -> dict[str, Any]:
    """With every default filled in, so that two ways to ask for the same agent are equal."""
    with field("actions"):
        Actions(body.actions)
    with field("policy"):
        resolve(body.policy, body.kind)
    settings = body.model_dump()
    for name, each in settings.get("objectives", {}).items():
        with field("objectives"):
            objective = Objective(each) if isinstance(each, str) else Objective(**each)
        settings["objectives"][name] = dataclasses.asdict(objective)
    return settings


@contextmanager
def naming(settings: dict[str, Any], otherwise: str) -> Iterator[None]:
    """What an agent's class refuses is put down to the first setting that its message speaks of."""
    try:
        yield
    except InputError as error:
        if field_of(error) in settings:
            raise
        topics = (_TOPICS.get(word, word) for word in re.findall(r"[a-z_-]+", str(error)))
        blamed = next((topic for topic in topics if topic in settings), otherwise)
        raise InputError(f"{blamed}: {error}") from None
