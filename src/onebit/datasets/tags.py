"""A column that may hold several tags a row: as lists, or as text with a separator."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from onebit.datasets import indicators
from onebit.datasets.labels import Distinct, Labels, distinct, encode, names_of, sort_names, why_not_classes
from onebit.encoding.spelling import missing_markers, tidy
from onebit.errors import InputError, quote
from onebit.files.origin import Origin, reading_log
from onebit.text import counted

NO_SEPARATOR = "none"
# In order of preference: a tag may hold a comma where bars or semicolons separate.
_SEPARATORS = "|;,"
_PRINTED_LIST = re.compile(r"\[.*\]|\{.*\}|set\(\)", re.DOTALL)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_MARKS = frozenset(map(str, (0, 1, -1, 0.0, 1.0, -1.0, False, True)))
_DECIMAL = re.compile(r"[-+]?[0-9.]+(?:,[0-9]+)?")


def encode_column(
    labels: Distinct, origin: Origin, column: str | None = None, separator: str | None = None
) -> Labels:
    """Tags if the column holds them, and otherwise classes. With no `separator`, the values decide."""
    values = [tidy(value) if isinstance(value, str) else value for value in labels.values]
    texts = {value for value in values if isinstance(value, str)}
    unknown = missing_markers(texts) - {""}
    texts -= {"", "-", *unknown}
    subject = origin.labels_in(column)
    if separator == NO_SEPARATOR:
        separator, texts = None, set()
    listed = any(isinstance(value, tuple | frozenset) for value in values)
    printed = bool(texts) and all(map(_PRINTED_LIST.fullmatch, texts))
    if printed:
        _note_tags(subject, max(sorted(texts), key=len))
    elif not listed:
        separator = separator or _find_separator(sorted(texts), subject)
        if separator is None:
            return encode(labels, origin, column)

    def tags_in(value: object) -> Collection[object] | None:
        if not isinstance(value, str):
            return value if isinstance(value, tuple | frozenset) else (value,)
        if value in unknown:
            return None
        if value == "-":
            return ()
        return _items(value) if printed else _parts(value, separator) if separator else (value,)

    return _encode_sets([tags_in(value) for value in values], labels, origin, column)


def _parts(text: str, separator: str) -> list[str]:
    return [part for part in map(str.strip, text.split(separator)) if part]


def _items(printed: str) -> list[str]:
    """The members of a list as Python, NumPy or JSON prints it."""
    if quoted := _QUOTED.findall(printed):
        # The codec undoes the escapes, once all else that is not ASCII has been made one.
        escaped = (item[1:-1].encode("ascii", "backslashreplace") for item in quoted)
        return [item.decode("unicode_escape", "replace") for item in escaped]
    return [] if printed == "set()" else _parts(printed[1:-1], "," if "," in printed else " ")


def _find_separator(texts: Sequence[str], subject: str) -> str | None:
    present = [separator for separator in _SEPARATORS if any(separator in text for text in texts)]
    for separator in present:
        example = next(text for text in texts if separator in text)
        if _are_tags(texts, separator):
            _note_tags(subject, example)
            return separator
        if separator == present[-1]:
            reading_log.info(
                "%s include %s, taken as one class. For several tags, give --tag-separator %r "
                "or tag_separator=%r.",
                *(subject, quote(example), separator, separator),
            )
    return None


def _note_tags(subject: str, example: str) -> None:
    reading_log.info(
        "%s include %s, taken as several tags. For one class a row, give --tag-separator %s "
        "or tag_separator=%r.",
        *(subject, quote(example), NO_SEPARATOR, NO_SEPARATOR),
    )


def _are_tags(texts: Sequence[str], separator: str) -> bool:
    """Tags occur alone and in varying positions, while the parts of "Salem, OR" do not."""
    if all(map(_DECIMAL.fullmatch, texts)):
        return False
    cells = [_parts(text, separator) for text in texts]
    places = defaultdict(set)
    for parts in cells:
        for position, part in enumerate(parts):
            places[part].add((position, len(parts)))
    moves = [len(places[part]) > 1 for parts in cells if len(parts) > 1 for part in parts]
    # Commas are common in the names of classes, and so need more to show for them.
    return sum(moves) >= (max(2, len(moves) / 2) if separator == "," else 1)


def _encode_sets(
    sets: Sequence[Collection[object] | None], labels: Distinct, origin: Origin, column: str | None
) -> Labels:
    """`sets` has the tags in each of the column's distinct values, or None where they are not known."""
    from scipy.sparse import coo_array

    if _are_indicators(sets):
        ones = np.array([[str(cell) in ("1", "1.0", "True") for cell in row or ()] for row in sets])
        return indicators.of_matrix(ones[labels.positions], origin)
    owners = np.repeat(np.arange(len(sets)), [len(tags or ()) for tags in sets])
    members = [tag for tags in sets for tag in tags or ()]
    for owner, tag in zip(owners, members, strict=True):
        if isinstance(tag, Collection) and not isinstance(tag, str | bytes):
            place = origin.at(int((labels.positions == owner).argmax()), column)
            raise InputError(f"{place}: {quote(tag)} cannot be a tag. Give a flat list of names.")
    tags = distinct(members, origin)
    names = names_of(tags.values)
    uses = int(np.bincount(labels.positions, minlength=len(sets))[owners].sum())
    if problem := why_not_classes(set(names) - {None}, uses, counted(uses, "tags")):
        raise InputError(f"{origin.labels_in(column)} {problem}. Give each row's tags.")
    actions, codes = sort_names(names, origin.labels_in(column))
    codes = codes[tags.positions]
    named = codes >= 0
    marks = np.ones(named.sum(), np.bool_), (owners[named], codes[named])
    matrix = coo_array(marks, shape=(len(sets), len(actions))).tocsr()[labels.positions]
    known = np.array([tags is not None for tags in sets])[labels.positions]
    return indicators.tagged(matrix, actions, origin, known)


def _are_indicators(sets: Sequence[Collection[object] | None]) -> bool:
    """Whether the lists are the rows of a 0/1 matrix. As tags, 0 and 1 would not repeat or fill every row."""
    width = len(sets[0] or ())
    return width > 1 and all(
        isinstance(row, tuple | list) and len(row) == width and all(str(cell) in _MARKS for cell in row)
        for row in sets
    )
