"""Events logged in apprentice mode, where the application played its own first action.

The label is then what the model would have played, and its cost scores how well it imitated.
"""

from collections.abc import Sequence

from onebit.logs.vw.events import VwEvent
from onebit.text import counted


def as_played(events: Sequence[VwEvent], notes: list[str]) -> list[VwEvent]:
    """The events, with the action and cost that really were. No field names the mode, so the costs tell."""
    differing = [place for place, event in enumerate(events) if event.observed_cost not in (None, event.cost)]
    if not differing:
        return list(events)
    # The mode comes first, and has ended once another action earns something.
    later = range(differing[-1] + 1, len(events))
    end = next(
        (at for at in later if events[at].cost and events[at].chosen != _first(events[at])), len(events)
    )
    played = [
        event._replace(chosen=_first(event), cost=event.observed_cost, probability=1.0)
        if place < end and event.observed_cost is not None
        else event
        for place, event in enumerate(events)
    ]
    count = sum(event.observed_cost is not None for event in events[:end])
    notes.append(
        f"Read {counted(count, 'events')} as logged in apprentice mode, where _label_cost only scores "
        "imitation. The first action was played, with probability 1, and _original_label_cost is its cost."
    )
    return played


def _first(event: VwEvent) -> int:
    return 0 if event.candidates else 1
