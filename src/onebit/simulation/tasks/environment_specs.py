"""From a spec such as "bernoulli:0.5,0.4" to an environment."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from onebit import envs
from onebit.datasets import read_table
from onebit.engine.arrays import Doubles
from onebit.engine.parameters import NOT_NEGATIVE, Domain, Number, OneOf
from onebit.envs.base import Environment
from onebit.envs.featured import LINKS
from onebit.errors import InputError, quote, suggest
from onebit.limits import MAX_ACTIONS

_MOST_DRAWN_NUMBERS = 10**8
_COUNT = Number(1, ends="[)", whole=True)
_DRAWN: Mapping[str, Domain] = {
    "features": _COUNT,
    "arms": Number(1, MAX_ACTIONS, "[]", whole=True),
    "sets": _COUNT,
    "norm": NOT_NEGATIVE,
    "seed": Number(0, ends="[)", whole=True),
}


def is_spec(data: object) -> bool:
    """Whether it is meant as an environment's spec. A file that exists wins."""
    if not isinstance(data, str) or os.path.isfile(data):  # noqa: PTH113  Path.is_file raises on odd paths.
        return False
    name, colon, rest = data.partition(":")
    # A misspelt name counts too, but not a drive's letter or a web address.
    return name.strip().lower() in _KINDS or bool(
        colon and name.isalpha() and len(name) > 1 and not rest.startswith("//")
    )


def from_spec(spec: str) -> Environment:
    name, rest = _split(spec)
    if name not in _KINDS:
        raise InputError(
            f"There is no file {quote(spec)} and no environment {quote(name)}. {suggest(name, _KINDS)}"
        )
    return _KINDS[name](rest)


def file_in(spec: str) -> str:
    """What stands where a spec names its file."""
    return _split(spec)[1]


def _split(spec: str) -> tuple[str, str]:
    name, _, rest = spec.partition(":")
    return name.strip().lower(), rest.strip()


def _parts(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")] if text else []


def _settings(name: str, parts: list[str], domains: Mapping[str, Domain]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for part in parts:
        key, equals, value = (each.strip() for each in part.partition("="))
        if not equals:
            raise InputError(f"{name}: {quote(part)} should read name=value, as in {name}:features=10.")
        if key not in domains:
            raise InputError(f"{name} has no setting {quote(key)}. {suggest(key, domains)}")
        if key in given:
            raise InputError(f"{name}: {key} is set twice.")
        try:
            given[key] = None if (key, value.lower()) == ("arms", "ball") else domains[key].convert(value)
        except ValueError:
            allowed = f"{domains[key]}, or ball" if key == "arms" else domains[key]
            raise InputError(f"{name}: {key} must be {allowed}, not {quote(value)}.") from None
    return given


def _with_means(kind: Callable[..., Environment], domains: Mapping[str, Domain], text: str) -> Environment:
    name, parts = kind.__name__.lower(), _parts(text)
    means = []
    for part in (part for part in parts if "=" not in part):
        try:
            means.append([float(each) for each in part.split("/")])
        except ValueError:
            raise InputError(f"{name}: each arm's mean must be a number, not {quote(part)}.") from None
    if not means:
        raise InputError(f"{name} needs the mean of each arm, as in {name}:0.5,0.4.")
    if len(set(map(len, means))) > 1:
        raise InputError(f"{name}: every arm needs a mean in each objective, as in {name}:0.5/0.2,0.4/0.6.")
    table = np.array(means)
    return kind(
        table if table.shape[1] > 1 else table[:, 0],
        **_settings(name, [part for part in parts if "=" in part], domains),
    )


def _drawn(kind: Callable[..., Environment], domains: Mapping[str, Domain], text: str) -> Environment:
    """Arms and weights in uniformly random directions. The spec's own seed fixes them for every run."""
    name = kind.__name__.lower()
    given = _settings(name, _parts(text), {**_DRAWN, **domains})
    features, count, sets = given.pop("features", 10), given.pop("arms", 100), given.pop("sets", 1)
    if count is None and sets > 1:
        raise InputError(f"{name}: the unit ball never changes, so arms=ball takes no sets.")
    if features * (count or 1) * sets > _MOST_DRAWN_NUMBERS:
        raise InputError(f"{name}: features x arms x sets must be at most {_MOST_DRAWN_NUMBERS:,}.")
    random = np.random.default_rng(given.pop("seed", 0))
    weights = given.pop("norm", 1.0) * _directions(random, features)
    shape = (count, features) if sets == 1 else (sets, count, features)
    return kind(None if count is None else _directions(random, *shape), weights, **given)


def _directions(random: np.random.Generator, *shape: int) -> Doubles:
    vectors = random.standard_normal(shape)
    vectors /= np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors


def _from_file(path: str) -> Environment:
    if not path:
        raise InputError(
            "adversarial needs a table with a column for each arm, as in adversarial:rewards.csv."
        )
    table = read_table(path)
    for column in table:
        if not (column.dtype.is_numeric() or column.dtype == pl.Boolean) or column.has_nulls():
            raise InputError(f"{path}: the column {quote(column.name)} must hold a number in every row.")
    return envs.Adversarial(table.cast(pl.Float64).to_numpy())


_KINDS: Mapping[str, Callable[[str], Environment]] = {
    "bernoulli": partial(_with_means, envs.Bernoulli, {}),
    "gaussian": partial(_with_means, envs.Gaussian, {"sigma": NOT_NEGATIVE}),
    "adversarial": _from_file,
    "linear": partial(_drawn, envs.Linear, {"sigma": NOT_NEGATIVE}),
    "logistic": partial(_drawn, envs.Logistic, {"link": OneOf(tuple(LINKS))}),
}
