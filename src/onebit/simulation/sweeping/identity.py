"""What a results file was made for: the data's content, and the options that change a run.

Stored files hold these digests, so what goes into one must never change.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from onebit.datasets import Dataset
from onebit.envs.arms import FixedArms
from onebit.envs.base import Environment
from onebit.files.columns import with_days
from onebit.simulation.sweeping.runs import Work
from onebit.simulation.tasks.experimenting import Experimenting
from onebit.simulation.tasks.task import Task

_CHUNK = 2**16


def identity(work: Work, task: Task) -> dict[str, Any]:
    options: dict[str, Any] = {"data": digest(work.data), "job": task.job, "rounds": task.problem.rounds}
    if isinstance(task, Experimenting):
        return options | {"epsilon": task.epsilon.tolist(), "delta": task.delta}
    if isinstance(work.data, Dataset):
        options["shuffle"] = bool(work.shuffle)
    return options | {"scale": bool(work.scale)}


def digest(data: Dataset | Environment) -> str:
    parts: list[object]
    if isinstance(data, Dataset):
        parts = [data.contexts, data.labels, list(data.actions), data.weights]
    elif isinstance(data, FixedArms):
        parts = [type(data).__name__, data._means, data._sigmas]
    else:
        arms = [data._values, data._arm_sets, data._ball_weights]
        parts = [type(data).__name__, *arms, data._sigma, getattr(data, "link", None)]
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
