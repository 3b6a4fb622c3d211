"""Vowpal Wabbit's text format: a line an event for --cb, and a paragraph an event for --cb_adf."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from onebit.errors import InputError, quote
from onebit.logs.vw.events import Candidate, VwEvent, check_choice
from onebit.logs.vw.features import text_features
from onebit.logs.vw.labels import Head, read_head
from onebit.logs.vw.reader import VwReader


class _Line(NamedTuple):
    number: int
    head: Head
    features: str


class VwTextReader(VwReader):
    def parse(self, text: str) -> None:
        lines = text.split("\n")
        if torn := len(lines) > 1 and _is_torn(lines[-1]):
            self.truncated(len(lines))
        paragraphs = list(self._paragraphs(lines[:-1] if torn else lines))
        if not _describes_actions(paragraphs):
            self._add_lines([line for paragraph in paragraphs for line in paragraph])
            return
        for paragraph in paragraphs[:-1] if torn and lines[-2].strip() else paragraphs:
            self._add_paragraph(paragraph)

    def _paragraphs(self, lines: Sequence[str]) -> Iterator[list[_Line]]:
        paragraph: list[_Line] = []
        head_of = cache(read_head)
        for number, text in enumerate(lines, 1):
            self.line = number
            if text and not text.isspace():
                start, bar, features = text.partition("|")
                start = start if bar else start + " "
                head = head_of(start)
                if not (bar or head.shared or (head.label and head.label.probability is not None)):
                    raise InputError(f"{quote(text)} has no bar and no whole label. Mend or remove it.")
                if head.shared and paragraph:
                    yield paragraph
                    paragraph = []
                paragraph.append(_Line(number, head, features))
            elif paragraph and not paragraph[-1].head.shared:  # Actions are still to come.
                yield paragraph
                paragraph = []
        if paragraph:
            yield paragraph

    def _add_lines(self, lines: Sequence[_Line]) -> None:
        if is_eval := _is_eval([line.head for line in lines]):
            self.notes.append(
                "Read as the input of --eval: the action before each label is the evaluated policy's, "
                "and does not limit what was allowed."
            )
        for number, head, features in lines:
            self.line = number
            if head.label is None:
                self.no_label()
                continue
            allowed = None if is_eval else head.allowed
            self.names.update(head.listed)
            self.events.append(VwEvent(self.line, *head.label, text_features(features), None, allowed))

    def _add_paragraph(self, lines: list[_Line]) -> None:
        actions = lines[1:] if lines[0].head.shared else lines
        labels = [(place, line.head.label) for place, line in enumerate(actions) if line.head.label]
        if not labels:
            self.no_label()
            return
        self.line = lines[0].number
        context = text_features(lines[0].features) if lines[0].head.shared else {}
        candidates = tuple(map(self._candidate, actions))
        chosen, (_, cost, probability) = labels[-1]
        self.line = actions[chosen].number
        if len(labels) > 1:
            raise InputError("the event has a label already. Put an empty line between events.")
        check_choice(len(actions), probability)
        self.events.append(VwEvent(self.line, chosen, cost, probability, context, candidates))

    def _candidate(self, line: _Line) -> Candidate:
        key = line.head.tag, line.features
        if key not in self.candidates:
            self.line = line.number
            self.candidates[key] = Candidate(line.head.tag, text_features(line.features))
        return self.candidates[key]


def _is_torn(last: str) -> bool:
    """Whether what follows the last line end is plainly less than an example."""
    _, bar, features = last.partition("|")
    try:
        text_features(features)
    except InputError:
        return True
    return bool(last.strip()) and not bar


def _describes_actions(paragraphs: Sequence[Sequence[_Line]]) -> bool:
    """Whether the file is for --cb_adf, which it does not say."""
    if any(lines[0].head.shared for lines in paragraphs):
        return True
    labels = [[line.head.label[0] for line in lines if line.head.label] for lines in paragraphs]
    sizes = [len(lines) for lines, found in zip(paragraphs, labels, strict=True) if found]
    if all(action == 0 for found in labels for action in found):
        return sum(sizes) > sum(map(len, labels))
    return len(paragraphs) > 1 and all(len(found) <= 1 for found in labels) and sum(sizes) > 1.5 * len(sizes)


def _is_eval(heads: Sequence[Head]) -> bool:
    """Whether every label follows one bare action. A list of those allowed would not always be so."""
    labelled = [head for head in heads if head.label]
    return bool(labelled) and all(head.label and head.listed[1:] == [head.label.action] for head in labelled)
