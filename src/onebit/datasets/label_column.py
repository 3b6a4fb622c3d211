"""Which columns hold the labels."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from onebit.encoding.spelling import LABEL_NAMES, fold
from onebit.errors import InputError, quote, suggest
from onebit.files.origin import reading_log

Label = str | tuple[str, ...] | None  # Names of columns, or patterns such as y_*.


def find_labels(
    names: Sequence[str], label: Label, source: str, guess_tags: Callable[[], list[str]] = list
) -> list[str]:
    """The one label column, or a column for each tag. `guess_tags` is asked before taking the last."""
    if label is not None:
        patterns = [label] if isinstance(label, str) else label
        found = list(dict.fromkeys(name for each in patterns for name in _matching(names, each, source)))
        if len(found) == len(names):
            raise InputError(f"{source}: {quote(label)} takes every column, and leaves none as a feature.")
        return found
    for usual in LABEL_NAMES:
        if column := _named(names, usual, source):
            rivals = any(name != column and fold(name) in LABEL_NAMES for name in names)
            if usual != "label" or rivals:  # Otherwise it goes without saying.
                reading_log.info("Took column %s as the label, because of its name.", quote(column))
            return [column]
    if tags := guess_tags():
        reading_log.info(
            "Took the last %d columns, %s to %s, as tags: they hold 0 and 1. "
            "Choose others with --label or label=.",
            *(len(tags), quote(tags[0]), quote(tags[-1])),
        )
        return tags
    reading_log.info(
        "Took the last column, %s, as the label: none is named label, class or target. "
        "Choose another with --label or label=.",
        quote(names[-1]),
    )
    return [names[-1]]


def _matching(names: Sequence[str], pattern: str, source: str) -> list[str]:
    if found := _named(names, pattern, source):
        return [found]
    if matches := [name for name in names if fnmatchcase(fold(name), fold(pattern))]:
        return matches
    raise InputError(f"{source} has no column {quote(pattern)}. {suggest(pattern, names)}")


def refuse_label(label: Label, source: str) -> None:
    """For data that comes with its labels set apart."""
    if label is not None:
        raise InputError(
            f"{source} has its own labels, so there is no column {quote(label)} to take. Leave it out."
        )


def _named(names: Sequence[str], wanted: str, source: str) -> str | None:
    if wanted in names:
        return wanted
    alike = [name for name in names if fold(name) == fold(wanted)]
    if len(alike) > 1:
        raise InputError(
            f"{source}: both {quote(alike[0])} and {quote(alike[1])} could be the label. "
            "Give the exact name with --label or label=."
        )
    return alike[0] if alike else None
