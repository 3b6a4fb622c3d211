"""Which column holds the labels."""

import logging
from collections.abc import Sequence
from fnmatch import fnmatchcase

from onebit.datasets.origin import multilabel
from onebit.datasets.spelling import LABEL_NAMES, fold
from onebit.errors import InputError, quote, suggest

_log = logging.getLogger(__name__)


def find_label(names: Sequence[str], label: str | None, source: str) -> tuple[str, bool]:
    """The label column's name, and whether it was taken merely for being the last."""
    if label is not None:
        if found := _named(names, label, source):
            return found, False
        matches = [name for name in names if fnmatchcase(fold(name), fold(label))]
        if len(matches) > 1:
            raise multilabel(f"{source}: {quote(label)} matches {len(matches)} columns", "Name one column.")
        if not matches:
            raise InputError(f"{source} has no column {quote(label)}. {suggest(label, names)}")
        return matches[0], False
    for usual in LABEL_NAMES:
        if found := _named(names, usual, source):
            _log.info("Took column %s as the label, because of its name.", quote(found))
            return found, False
    _log.info(
        "Took the last column, %s, as the label: none is named label, class or target. "
        "Choose another with --label or label=.",
        quote(names[-1]),
    )
    return names[-1], True


def refuse_label(label: str | None, source: str) -> None:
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
