"""The label attributes of a multilabel ARFF file, as Mulan and MEKA declare them."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from onebit.encoding.spelling import tidy
from onebit.errors import InputError, quote, suggest
from onebit.files.formats.arff import Arff
from onebit.files.opening import damaged
from onebit.files.origin import reading_log


def arff_label(arff: Arff) -> tuple[str, ...] | None:
    """None for a file with one label a row. The XML wins, since filters leave -C stale."""
    path, names = arff.path, tuple(arff.names)
    stem = re.sub(r"(?i)\.arff.*", "", path.name)
    for shared in (stem, re.sub(r"(?i)[-_](?:train|test)$", "", stem)):
        listing = path.with_name(f"{shared}.xml")
        if listing.is_file() and (labels := _listed(listing, names)):
            reading_log.info("Took the %d attributes that %s lists as tags.", len(labels), listing)
            return labels
    option = re.search(r":.*?-C\s+(-?(?![01]\b)[0-9]{1,9})(.*)", arff.relation)
    if not option:
        return None
    number = int(option[1])
    fix = f"Put Mulan's {stem}.xml beside it, or name the labels with --label or label=, as in 'Class*'."
    if abs(number) >= len(names):
        raise InputError(f"{path}: -C {number} in @relation leaves no attribute as a feature. {fix}")
    if re.search(r"attribute\.(?:Remove|Reorder)\b", option[2]):
        raise InputError(
            f"{path} is multilabel, but its attributes were rearranged after -C {number} was written in "
            f"@relation, so that may no longer point at the labels. {fix}"
        )
    end = "first" if number > 0 else "last"
    reading_log.info("Took the %s %d attributes as tags, as -C in @relation says.", end, abs(number))
    return names[:number] if number > 0 else names[number:]


def _listed(listing: Path, names: Sequence[str]) -> tuple[str, ...]:
    try:
        root = ElementTree.parse(listing).getroot()
    except (ElementTree.ParseError, OSError, ValueError, LookupError) as error:
        raise damaged(str(listing), error) from None
    labels = dict.fromkeys(tidy(label.get("name", "")) for label in root.iterfind(".//{*}label"))
    if unknown := sorted(labels.keys() - set(names)):
        raise InputError(
            f"{listing} lists the label {quote(unknown[0])}, which is not an attribute of the ARFF file. "
            f"{suggest(unknown[0], names)}"
        )
    return tuple(labels)
