"""Turns a request to create an agent into the settings that the service stores and compares."""

import dataclasses
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from onebit.agents.actions import Actions
from onebit.engine.registry import resolve
from onebit.errors import InputError
from onebit.experiment.objectives import Objective
from onebit.service.errors import field
from onebit.service.offers import by_name
from onebit.service.web import bodies
from onebit.service.web.replies import field_of

_TOPICS = {
    "features": "actions",
    "description": "actions",
    "descriptions": "actions",
    "objective": "objectives",
    "half-life": "half_life",
    "cost": "costs",
}


def settings_of(body: bodies.Settings) -> dict[str, Any]:
    """Check the settings and fill in every default, so that two ways to ask for the same agent are equal."""
    with field("actions"):
        if body.actions or body.kind != "recommender":
            Actions(body.actions)
    with field("policy"):
        resolve(body.policy, body.kind)
    settings = body.model_dump()
    if settings.get("rewards") == "chance":  # As an agent has it that was stored before there was a choice.
        del settings["rewards"]
    for objective in settings.get("objectives", {}).values():
        if isinstance(objective, dict) and objective["guardrail"] is None:  # Likewise.
            del objective["guardrail"]
    if costs := settings.get("costs"):
        settings["costs"] = by_name(dict(sorted(costs.items())), set(body.actions))
    for name, each in settings.get("objectives", {}).items():
        with field("objectives"):
            objective = Objective(each) if isinstance(each, str) else Objective(**each)
        settings["objectives"][name] = dataclasses.asdict(objective)
    return settings


@contextmanager
def blaming_a_setting(settings: dict[str, Any], otherwise: str) -> Iterator[None]:
    """Give an error from an agent's constructor a field: the first setting that its message mentions."""
    try:
        yield
    except InputError as error:
        if field_of(error) in (*settings, "embedder", "default_reward"):
            raise
        topics = (_TOPICS.get(word, word) for word in re.findall(r"[a-z_-]+", str(error)))
        blamed = next((topic for topic in topics if topic in settings), otherwise)
        raise InputError(f"{blamed}: {error}") from None
