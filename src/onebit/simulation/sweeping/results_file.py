"""A sweep's results file: JSON Lines, with a header that identifies the problem, then a line a run."""

import codecs
import hashlib
import json
import logging
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from onebit.datasets import Dataset
from onebit.envs.base import Environment
from onebit.envs.fixed import FixedArms
from onebit.errors import InputError, quote
from onebit.files.columns import with_days
from onebit.reporting.destination import writing
from onebit.simulation.arguments import Scenario
from onebit.simulation.sweeping.runs import Figures
from onebit.simulation.tasks.experimenting import ExperimentTask
from onebit.simulation.tasks.task import Task

_FORMAT = "onebit-sweep"
VERSION = 1
_LONGEST_HEADER = 2**20
_CHUNK = 2**16
_ELSEWHERE = "Give the results another name."

Key = tuple[str, int]
"""A spec with every parameter spelt out, and a seed."""


class ResultsFile:
    """Opening it reads `runs`, and readies it to be added to. A refused file is left as it was."""

    def __init__(
        self, path: str | os.PathLike[str], made_for: Mapping[str, Any], metrics: Sequence[str]
    ) -> None:
        self.runs: dict[Key, Figures] = {}
        self._name, self._made_for, self._metrics = quote(os.fspath(path)), made_for, metrics
        header = _line({"format": _FORMAT, "version": VERSION, "onebit": version("onebit"), **made_for})
        with writing(path) as named:
            self._path = named.absolute()
            if named.exists() and not named.is_file():
                raise InputError(f"{self._name} is not a plain file. {_ELSEWHERE}")
            with named.open("a+b") as file:
                file.seek(0)
                first = file.readline(_LONGEST_HEADER)
                if first != header and header.startswith(first):  # New, or cut short as it was begun.
                    file.write(header[len(first) :])
                else:
                    self._check_header(_parsed(first.removeprefix(codecs.BOM_UTF8)))
                    self._read_runs(file, first)

    def add(self, key: Key, figures: Figures) -> None:
        with writing(self._path) as named, named.open("ab") as file:
            file.write(_line({"policy": key[0], "seed": key[1], "metrics": figures}))

    def _check_header(self, header: Any) -> None:
        if not isinstance(header, dict) or header.get("format") != _FORMAT:
            raise InputError(f"{self._name} is not the results file of a sweep, in UTF-8. {_ELSEWHERE}")
        if header.get("version") != VERSION:
            raise InputError(
                f"{self._name} has version {quote(header.get('version'))} of the format, "
                f"and this onebit reads version {VERSION}. Upgrade onebit."
            )
        if (theirs := header.get("embedder")) != self._made_for.get("embedder"):
            which = "no" if theirs is None else "another" if "embedder" in self._made_for else "an"
            raise InputError(f"{self._name} holds results with {which} embedder. {_ELSEWHERE}")
        for option, ours in self._made_for.items():
            if (theirs := header.get(option)) != ours:
                what = "other data" if option == "data" else f"{option}={quote(theirs)}, not {quote(ours)}"
                raise InputError(f"{self._name} holds results for {what}. {_ELSEWHERE}")
        if header.get("onebit") != version("onebit"):
            logging.getLogger("onebit").warning(
                f"{self._name} was begun by onebit {quote(header.get('onebit'))}, whose runs may differ."
            )

    def _read_runs(self, file: BinaryIO, line: bytes) -> None:
        for number, line in enumerate(file, start=2):
            record = _parsed(line)
            if _is_run(record):
                # A run from before a metric was added is played again.
                if record["metrics"].keys() >= set(self._metrics):
                    self.runs[record["policy"], record["seed"]] = record["metrics"]
            elif not line.endswith(b"\n"):  # Torn as it was written.
                file.truncate(file.tell() - len(line))
                return
            elif line.strip():
                raise InputError(f"{self._name}, line {number}: this is not a run. Delete the line to go on.")
        if not line.endswith(b"\n"):
            file.write(b"\n")


def _line(record: Mapping[str, Any]) -> bytes:
    return json.dumps(record, allow_nan=False).encode() + b"\n"


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line.decode())
    except (ValueError, RecursionError):
        return None


def _is_run(record: Any) -> bool:
    return (
        isinstance(record, dict)
        and isinstance(record.get("policy"), str)
        and type(record.get("seed")) is int
        and isinstance(record.get("metrics"), dict)
        and all(
            type(each) in (int, float) and abs(each) <= sys.float_info.max
            for each in record["metrics"].values()
        )
    )


def identity(data: Dataset | Environment, scenario: Scenario, task: Task) -> dict[str, Any]:
    """A digest of the data, and the options that change a run."""
    options: dict[str, Any] = {"data": digest(data), "job": task.job, "rounds": task.problem.rounds}
    if isinstance(task, ExperimentTask):
        return options | {"epsilon": task.epsilon.tolist(), "delta": task.delta}
    if isinstance(data, Dataset):
        options["shuffle"] = bool(scenario.shuffle)
    if task.embedder_digest:
        options["embedder"] = task.embedder_digest
    return options | {"scale": bool(scenario.scale)}


def digest(data: Dataset | Environment) -> str:
    """Stored files hold these digests, so what goes into one must never change."""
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
