"""Bringing the contents of older model files to the present format."""

from typing import Any

import numpy as np

from onebit.encoding.fields import Field
from onebit.encoding.names import INSIDE, WORD, is_number, split
from onebit.encoding.vocabulary import digest
from onebit.engine.state import State

# The constants of `auto` that format 1 left out: the mixture's first weights and variances, and the priors.
_MIXTURES_1 = {
    "classifier": (
        (0.2, 2.9, 0.25, 2.9, 0.3, 0.4, 1.4, 1.4, 1.0),
        (0.12, 4.4, 0.12, 1.4, 0.12, 0.12, 0.26, 1.8, 1.4),
        (13.0, 10.0, 7.0),
    ),
    "tagger": ((0.4, 0.4, 1.5, 2.0, 0.75, 0.0), (0.1, 0.1, 2.5, 3.0, 0.1, 0.1), (3.0, 6.5)),
}
_TASTE_VARIANCES_1 = (1.0, 0.5, 2.0, 1.0)
_CURVE_VARIANCES_4 = (2.0, 4.0, 0.5)
_RENAMED_1 = {
    "desk.edition": "workspace.items_version",
    "early.pending.lessons": "early.pending.updates",
    "pending.lessons": "pending.updates",
    "policy.edition": "policy.items_version",
    "policy.dials": "policy.hyperparameters",
    "policy.dial_covariances": "policy.hyperparameter_covariances",
}


def from_format_3(description: dict[str, Any], arrays: State) -> None:
    """A Recommender had no candidates, amounts or budget, and held early yeses back."""
    if description["kind"] == "experiment":
        _control_and_arrivals(description, arrays)
    if description["kind"] != "recommender":
        return
    description |= {"rewards": "chance", "has_catalogue": True, "features_change": False}
    description |= {"late": None, "budget": None}
    actions = description["actions"]
    live = [slot for _, slot in actions["slots"]]
    for slot in set(range(len(actions["added_after"]))).difference(live):
        actions["added_after"][slot] = actions["changed_after"]
    actions |= {"remembered": [], "retired": []}
    if "items.raw" in arrays:
        arrays["items.raw"], arrays["items.raw_slots"] = arrays["items.raw"][live], np.array(live)
    for name in [name for name in arrays if name.startswith("early.")]:
        arrays[name.replace("early.", "held.")] = arrays.pop(name)
    for prefix in "pending.", "held.pending.":
        count = len(arrays[prefix + "number"])
        arrays[prefix + "cost"], arrays[prefix + "item"] = np.full(count, -1.0), np.empty(0, np.float32)
        arrays[prefix + "item.ends"] = np.zeros(count, np.int64)
    if description["policy"].partition(":")[0] == "auto":
        _curves_and_anchors(arrays)


def _control_and_arrivals(description: dict[str, Any], arrays: State) -> None:
    """An Experiment had no control, guardrails or estimated noise, and learned measurements as they came."""
    description |= {"control": None, "refused": {}}
    arms, objectives = arrays["trial.means"].shape
    arrays["trial.nonzero"], arrays["trial.lost"] = (
        np.zeros((arms, objectives), np.int64),
        np.zeros(arms, np.int64),
    )
    arrays["trial.estimated"], arrays["trial.guardrails"] = (
        np.zeros(objectives, np.bool_),
        -np.ones(objectives),
    )
    added_after, live = description["actions"]["added_after"], arrays["trial.live"]
    waiting = [
        each for each in arrays["pending"].tolist() if live[each[1]] and each[0] > added_after[each[1]]
    ]
    arrays["arrivals.choices"] = np.array([[*each, 0] for each in waiting], np.int64).reshape(-1, 4)
    arrays["arrivals.values"], arrays["arrivals.longest"] = np.empty((0, objectives)), np.zeros(1, np.int64)
    if description["policy"].partition(":")[0] == "auto":
        arrays["policy.doubts"] = np.full((3, arms, objectives), np.inf)  # Until the arm's next measurement.
        arrays["policy.lifts"] = np.tile([-np.inf, np.inf], (arms, objectives, 1))
        arrays["policy.progress"] = np.zeros(arms)


def _curves_and_anchors(arrays: State) -> None:
    """A Recommender's `auto` gained three terms and a shared weight. They start with no evidence."""
    old = {name.removeprefix("policy."): array for name, array in arrays.items()}
    (actions, traits), features = old["traits"].shape, len(old["own"])
    new = {"anchors": old["traits"][:, :128].copy(), "cached_at": np.zeros(actions, np.int64)}
    new["records"] = np.pad(old["records"], ((0, 5), (0, 0)))
    new["totals"] = np.pad(old["totals"], (0, 16))
    new["totals"][9:11] = -1.0, actions  # The weights are to be solved for, and this many items are known.
    for name in "precision", "covariance":
        new[name] = np.insert(np.insert(old[name], 1, 0.0, axis=0), 1, 0.0, axis=1)
    new |= {name: np.insert(old[name], 1, 0.0) for name in ("shifts", "weights")}
    curved = min(actions, 256)
    shapes = {"own_pairs": (528, 2, curved), "own_cells": (1024, 2, curved)}
    shapes["crossed_cells"] = 1024, 2, min(traits, 32)
    for name, shape in (shapes | {"prototypes": (min(features, 32), 1024)}).items():
        new[name] = np.zeros(shape, np.float32)
    new["hyperparameters"] = np.hstack([old["hyperparameters"], np.log([_CURVE_VARIANCES_4, (1.0,) * 3])])
    new["hyperparameter_covariances"] = np.tile(np.eye(7), (2, 1, 1))
    new["hyperparameter_covariances"][:, :4, :4] = old["hyperparameter_covariances"]
    arrays |= {f"policy.{name}": array for name, array in new.items()}


def from_format_2(description: dict[str, Any], arrays: State) -> None:
    """It had no n-grams or descriptions. It goes on without them, and so scores as it did."""
    for holder in description, description.get("items") or {}:
        if "encoder" in holder:
            holder["encoder"] |= {"grams": False, "has_grams": False, "embedder": None, "descriptions": []}
    if description["kind"] == "classifier":
        description |= {"error_budget": None, "silence": {}}
        for name, value in {"estimate": -1.0, "risk": -1.0, "ranking": 0, "examined": 0}.items():
            arrays[f"pending.{name}"] = np.full(len(arrays["pending.number"]), value)
        if description["policy"].partition(":")[0] == "auto":
            _more_signals(arrays)
    elif description["kind"] == "tagger":
        description |= {"silence": {}, "complaints": {}}
        waiting = len(arrays["pending.number"])
        arrays["pending.examined"], arrays["pending.estimates"] = np.zeros(waiting, np.bool_), np.empty(0)
        arrays["pending.estimates.ends"] = np.zeros(waiting, np.int64)
        if description["policy"].partition(":")[0] == "auto":
            _more_tag_signals(arrays)


def _more_tag_signals(arrays: State) -> None:
    """A Tagger's `auto` gained five. They start with no weight."""
    for name in "mixture", "mixture_covariance":
        arrays[f"policy.{name}"] = np.pad(arrays[f"policy.{name}"], (0, 5))
    arrays["policy.tallies"] = np.pad(arrays["policy.tallies"], ((0, 1), (0, 0)))
    arrays["policy.described"], arrays["policy.totals"] = np.zeros_like(arrays["policy.sums"]), np.zeros(4)
    arrays["policy.description_share"] = np.zeros(1)


def _more_signals(arrays: State) -> None:
    """A Classifier's `auto` gained five. They start with no weight."""
    for name, more in ("mixture", 5), ("mixture_covariance", 5), ("priors", 1), ("counts", 2):
        arrays[f"policy.{name}"] = np.pad(arrays[f"policy.{name}"], (0, more))
    arrays["policy.tallies"] = np.pad(arrays["policy.tallies"], ((0, 2), (0, 0)))
    arrays["policy.projected"] = arrays.pop("policy.embedded")
    arrays["policy.description_share"] = np.zeros(1)
    features, actions = arrays["policy.sums"].shape
    shapes = {"described": (features, actions), "scatter": (64, 64), "cholesky": (64, 64), "centre": (64,)}
    for name, shape in (shapes | dict.fromkeys(("leading_sums", "whitened_sums"), (64, actions))).items():
        arrays[f"policy.{name}"] = np.zeros(shape, np.float32)


def from_format_1(description: dict[str, Any], arrays: State) -> None:
    """It kept its columns' names as text, and nothing of what its fields held."""
    _decisions(description, arrays)
    if description["policy"].partition(":")[0] == "auto":
        _absolute_values(description["kind"], arrays)
    if "columns" in description:
        description["encoder"] = _encoder(description.pop("columns"), arrays, "encoder.", "text")
        description["encoder"]["guess_codes"] = description["scale"]
        arrays["scaler.runs"] = np.zeros((len(arrays["scaler.columns"]), 8))
    if items := description.get("items"):
        items["encoder"] = _encoder(items.pop("columns"), arrays, "items.encoder.", "")
    for name in list(arrays):
        arrays[_RENAMED_1.get(name, name.replace("desk.", "workspace."))] = arrays.pop(name)
    for old, new in ("lessons", "updates"), ("standing", "status"):
        if old in description:
            description[new] = description.pop(old)


def _decisions(description: dict[str, Any], arrays: State) -> None:
    """An id was not stored, but made of a choice's number and fingerprint."""
    if description["kind"] == "experiment":
        numbers, fingerprints = arrays["pending"].T[:2]
        arrays["pending"], generator = np.delete(arrays["pending"], 1, axis=1), "trial.generator"
    else:
        numbers, fingerprints = arrays["pending.number"], arrays.pop("pending.fingerprint")
        generator = "desk.generator"
    ids = [f"{number}-{fingerprint}" for number, fingerprint in zip(numbers, fingerprints, strict=True)]
    description |= {"ids": ids, "timed_out": [], "counts": {"decisions": len(ids)}, "seeded": False}
    description |= dict.fromkeys(("lineage", "wait_seconds", "default_reward"))
    arrays |= {"ages": np.zeros(len(ids), np.int64), "marks": np.empty(0, np.int64)}
    arrays[generator] = np.repeat(arrays[generator], 2)


def _absolute_values(kind: str, arrays: State) -> None:
    """`auto` kept how far its weights had moved from their start, and how far their covariance had fallen."""
    if kind == "recommender":
        arrays["policy.dials"] = arrays["policy.dials"] + np.log([_TASTE_VARIANCES_1, (1.0,) * 4])
        arrays["policy.dial_covariances"] = np.eye(4) - arrays.pop("policy.certainty")
    elif kind in _MIXTURES_1:
        weights, variances, priors = _MIXTURES_1[kind]
        arrays["policy.mixture"] = arrays["policy.mixture"] + weights
        arrays["policy.mixture_covariance"] = np.diag(variances) - arrays.pop("policy.certainty")
        arrays["policy.priors"] = np.array(priors)


def _encoder(columns: dict[str, Any], arrays: State, prefix: str, bare: str) -> dict[str, Any]:
    names = columns["names"]
    if not all(type(name) is str for name in names):
        raise ValueError("a column's name is not text")
    paths, is_full = {split(name)[0] for name in names}, len(names) >= columns["limit"]
    # A bare string was a field with no name. It stays one if renaming it would merge or move columns.
    if "" in paths and (bare in paths or is_full):
        bare = ""
    names = [name if split(name)[0] else bare + name for name in names]
    arrays[prefix + "digests"] = np.array(list(map(digest, names)), np.int64)
    arrays[prefix + "shareable"] = np.ones(len(names), np.bool_)
    arrays[prefix + "unlearned"] = np.empty(0, np.int32)
    return {
        "bare": bare,
        "guess_codes": False,
        "width": columns["width"],
        "first_index": None,
        "limit": columns["limit"],
        "reserved": 0 if is_full else None,
        "fields": {path: field.to_json() for path, field in _fields(names).items()},
    }


def _fields(names: list[str]) -> dict[str, Field]:
    """A date from a file was a number of days, and one from a dict was its calendar parts."""
    fields, flags = dict[str, Field](), (WORD + "true", WORD + "false")
    for name in names:
        path = split(name)[0]
        kind: Any = "number" if is_number(name) else "flag" if name.endswith(flags) else "text"
        is_mixed = path in fields and fields[path].kind != kind
        fields[path] = Field("text" if is_mixed else kind, from_format_1=True)
    for path in list(fields):
        outer, _, part = path.rpartition(INSIDE)
        if part == "weekday" and f"{outer}{INSIDE}month" in fields:
            fields.setdefault(outer, Field("date", from_format_1=True))
    return fields
