"""Names for actions that Vowpal Wabbit knows only by their features."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from onebit.datasets.labels import names_of
from onebit.limits import MAX_ACTIONS
from onebit.logs.history import Name
from onebit.logs.vw.events import Candidate, Features, VwEvent
from onebit.text import counted

# More sets of features than this are measurements that change with each event, not a catalogue.
_MOST_DESCRIBED = 10_000
_LONGEST_NAME = 64


def named(events: Sequence[VwEvent], items: dict[Name, Features], notes: list[str]) -> list[VwEvent]:
    """The events with a name for each candidate: its tag, its id, its features, or else its position.

    If no name ever changes its features, those go into `items`. Otherwise each event keeps its own.
    """
    offers = dict.fromkeys(tuple(event.candidates or ()) for event in events)
    candidates = list(dict.fromkeys(each for offer in offers for each in offer))
    for kind, texts in ("tags", (each.tag for each in candidates)), ("ids", map(_id, candidates)):
        names = _as_names(candidates, list(texts), MAX_ACTIONS)
        # A few duplicates are one item listed twice. If most are, the tag names the event instead.
        different = sum(len({names.get(each) for each in offer}) for offer in offers)
        if names and different > 0.75 * sum(map(len, offers)):
            notes.append(f"Actions are known by their {kind}.")
            break
    else:
        names = _as_names(candidates, _descriptions(candidates), _MOST_DESCRIBED)
        if not names:
            notes.append(
                "Actions are known by their positions, from 1, as nothing else tells them apart from one "
                "event to the next. Each event's features are read with it."
            )
            changing = any(each.features for each in candidates)
            return [_with_names(each, range(1, len(each.candidates or ()) + 1), changing) for each in events]
        notes.append("Actions are known by their features, as they have no tags or ids of their own.")

    allowed = {offer: _numbered_duplicates([names[each] for each in offer]) for offer in offers}
    first: dict[Name, Features] = {}
    changed = set()
    for offer, offered in allowed.items():
        for each, name in zip(offer, offered, strict=True):
            if first.setdefault(name, each.features) != each.features:
                changed.add(name)
    if changed:
        notes.append(
            f"The features of {counted(len(changed), 'actions')} change, so each event's are read with it."
        )
    else:
        items |= {name: features for name, features in first.items() if features}
    return [_with_names(event, allowed[tuple(event.candidates or ())], bool(changed)) for event in events]


def _with_names(event: VwEvent, names: Sequence[Name], changing: bool) -> VwEvent:
    described = zip(names, event.candidates or (), strict=True)
    features = {name: each.features for name, each in described} if changing else None
    return event._replace(chosen=names[event.chosen], allowed=names, features=features)


def _as_names(
    candidates: Sequence[Candidate], texts: Sequence[str | None], most: int
) -> dict[Candidate, Name]:
    """Empty if the texts cannot serve. Like labels, they become integers if all of them can."""
    if not all(texts) or len(set(texts)) > most:
        return {}
    numbers: list[Any] = names_of(texts)
    whole = all(type(number) is int for number in numbers) and len(set(numbers)) == len(set(texts))
    return dict(zip(candidates, numbers if whole else map(str, texts), strict=True))


def _numbered_duplicates(names: list[Name]) -> list[Name]:
    """Duplicates in one event stay two actions, as each had its own probability."""
    seen: Counter[Name] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return distinct


def _id(candidate: Candidate) -> str | None:
    found = (value for path, value in _leaves(candidate.features) if path[-1].lower() == "id")
    return next(map(str, found), None)


def _descriptions(candidates: Sequence[Candidate]) -> list[str | None]:
    """`article=sports` is called sports, where that one field is all that any action has."""
    leaves = [sorted(_leaves(each.features), key=str) for each in candidates]
    if len({path for each in leaves for path, _ in each}) == 1 and all(
        len(each) == 1 and isinstance(each[0][1], str) for each in leaves
    ):
        return [each[0][1] for each in leaves]
    return [_short(" ".join(_written(".".join(path), value) for path, value in each)) for each in leaves]


def _short(text: str) -> str:
    if len(text) <= _LONGEST_NAME:
        return text
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
    return f"{text[: _LONGEST_NAME - len(digest) - 1]}~{digest}"


def _written(name: str, value: object) -> str:
    return f"{name}={value}" if isinstance(value, str | bool) else name if value == 1 else f"{name}:{value}"


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from _leaves(item, path if isinstance(item, str) else (*path, str(position)))
    else:
        yield path, value
