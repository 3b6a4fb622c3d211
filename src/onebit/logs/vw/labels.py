"""The label of a Vowpal Wabbit example, as its text format writes it. JSON may quote the same."""

import re
from typing import NamedTuple

from onebit.encoding.spelling import NUMBER
from onebit.errors import InputError, quote
from onebit.logs.history import Name
from onebit.logs.vw.events import check_cost, unsupported
from onebit.logs.vw.features import VALUE

_OTHER_LABELS = {"ccb": "conditional bandit (CCB)", "slates": "slates", "ca": "continuous-action"}
_FULL_LABEL = re.compile(rf"[^:']+:{NUMBER}:{NUMBER}|shared")
_WHOLE = re.compile(r"[0-9]{1,18}")


class VwLabel(NamedTuple):
    action: Name
    cost: float
    probability: float | None


class Head(NamedTuple):
    """What stands before a line's first bar."""

    shared: bool
    tag: str | None
    listed: list[Name]
    label: VwLabel | None

    @property
    def allowed(self) -> list[Name] | None:
        return self.listed if len(self.listed) > 1 else None


def read_head(text: str) -> Head:
    words, tag = text.split(), None
    if len(words) > 1 and words[0] in _OTHER_LABELS:
        raise unsupported(_OTHER_LABELS[words[0]])
    # A word that touches the bar is a tag, unless it can only be a label that lacks its space.
    touches = words and not text[-1].isspace() and not (len(words) == 1 and _FULL_LABEL.fullmatch(words[0]))
    if touches or (words and words[-1].startswith("'")):
        tag = words.pop().removeprefix("'")
    if words[:1] == ["shared"]:
        return Head(True, tag, [], None)
    labels = [_label(word) for word in words if ":" in word]
    if len(labels) > 1:
        raise several_costs()
    return Head(False, tag, [_name(word.partition(":")[0]) for word in words], labels[0] if labels else None)


def several_costs() -> InputError:
    return InputError("several actions have a cost. A log gives one, for the action that was taken.")


def _label(word: str) -> VwLabel:
    action, *numbers = word.split(":")
    if not action or len(numbers) > 2 or not all(map(VALUE.fullmatch, numbers)):
        raise InputError(f"the label {quote(word)} is not of the form action:cost:probability.")
    return VwLabel(_name(action), check_cost(float(numbers[0])), float(numbers[1]) if numbers[1:] else None)


def _name(word: str) -> Name:
    if not word.isprintable():
        raise InputError(f"the action {quote(word)} holds a character that cannot be seen. Remove it.")
    return int(word) if _WHOLE.fullmatch(word) else word
