"""The fingerprint in a results file: a digest of the data, and the options that change a run.

Stored files hold these digests, so what goes into one must never change.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from onebit.datasets import Dataset
from onebit.envs.base import Environment, FixedArms
from onebit.files.columns import with_days
from onebit.simulation.arguments import Scenario
from onebit.simulation.tasks.experimenting import ExperimentTask
from onebit.simulation.tasks.task import Task

_CHUNK = 2**16


def identity(data: Dataset | Environment, scenario: Scenario, task: Task) -> dict[str, Any]:
    options: dict[str, Any] = {"data": digest(data), "job": task.job, "rounds": task.problem.rounds}
    if isinstance(task, ExperimentTask):
        return options | {"epsilon": task.epsilon.tolist(), "delta": task.delta}
    if isinstance(data, Dataset):
        options["shuffle"] = bool(scenario.shuffle)
    return options | {"scale": bool(scenario.scale)}


def digest(data: Dataset | Environment) -> str:
    parts: list[object]
    if isinstance(data, Dataset):
        parts = [data.contexts, data.labels, list(data.actions), data.weights]
    elif isinstance(data, FixedArms):
        parts = [type(data).__name__, data.means.reshape(len(data.means), -1), data.reward_model.sigmas]
    else:
        model = data.reward_model
        arms = [model.values, model.arm_sets, model.ball_weights]
        parts = [type(data).__name__, *arms, model.sigmas[:, 0], getattr(data, "link", None)]
    sha = hashlib.sha256()
    for part in parts:
        for chunk in _chunks(part):
            sha.update(chunk)
    return f"sha256:{sha.hexdigest()}"


def _chunks(part: Any) -> Iterator[bytes]:
    """Bytes that depend on the values alone, and not on their layout or on a library's version."""
    if isinstance(part, np.ndarray):
        yield json.dumps(part.shape).encode()
        flat = part.reshape(-1)
        for start in range(0, len(flat), _CHUNK):
            numbers = flat[start : start + _CHUNK].astype("<f8")
            numbers[np.isnan(numbers)] = np.nan  # Processors differ in the sign that they give it.
            yield numbers.tobytes()
    elif isinstance(part, pl.DataFrame):
        for column in part:
            yield json.dumps(column.name).encode()
            column = with_days(column)
            if column.dtype.is_float():
                yield from _chunks(column.to_numpy())
            else:
                for start in range(0, len(column), _CHUNK):
                    yield json.dumps(column.slice(start, _CHUNK).to_list(), default=str).encode()
    elif hasattr(part, "indptr"):
        for each in (np.array(part.shape), part.indptr, part.indices, part.data):
            yield from _chunks(each)
    else:
        yield json.dumps(part).encode()
