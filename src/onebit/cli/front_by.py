"""`onebit front --by`: verdicts on variants that were each measured many times."""

from typing import Any

from rich.console import Group
from rich.text import Text

from onebit.cli.output import show, show_json
from onebit.cli.process import note
from onebit.errors import InputError, quote
from onebit.experiment.display import estimates_table, lifts_tables
from onebit.experiment.objectives import Objective
from onebit.experiment.observations import Observations
from onebit.experiment.recorded import Analysis
from onebit.text import counted, printable

_MOST_NAMED = 10


def declare(goals: dict[str, str], ranges: dict[str, str], sigmas: dict[str, str]) -> dict[str, Objective]:
    """The objectives that --range and --sigma describe."""
    for name in ranges.keys() & sigmas.keys():
        raise InputError(f"{quote(name)} has both a --range and a --sigma. Give one.")
    declared = {}
    for name, text in (ranges | sigmas).items():
        option, fields = ("--range", ("low", "high")) if name in ranges else ("--sigma", ("sigma",))
        try:
            declared[name] = Objective(
                goals[name], **dict(zip(fields, map(float, text.split(":")), strict=True))
            )
        except InputError as error:
            raise InputError(f"{option} for {quote(name)}: {error}") from None
        except ValueError:
            example = "COL=0:5" if name in ranges else "COL=0.8"
            raise InputError(
                f"{option} for {quote(name)} should read as {example}, not {quote(text)}."
            ) from None
    return declared


def report(found: Analysis, seen: Observations, by: str, *, as_json: bool) -> None:
    if found.uneven_split:
        note(f"Warning: {found.uneven_split}")
    if as_json:
        show_json(_to_json(found, seen))
        return
    verdicts = list(found.verdicts.values())
    words = ["optimal", "dominated", "open"] + ["unsafe"] * ("unsafe" in verdicts)
    tally = ", ".join(f"{verdicts.count(word):,} {word}" for word in words)
    opening = [] if found.result.control is None else [Text(printable(found.result.summary), "bold")]
    lines = [_next_step(found), found.caveat, *_terms(found, seen)]
    counts, means, intervals = found.result.counts, found.result.means, found.result.intervals
    table = estimates_table(counts, means, intervals, seen.objectives, (by, "Verdict"), found.verdicts)
    show(
        Group(
            *opening,
            Text(f"{counted(len(verdicts), 'variants')} in {counted(len(seen.arms), 'rows')}: {tally}"),
            *lifts_tables(found.result, by),
            table,
            *(Text(printable(line)) for line in lines if line),
        )
    )


def _next_step(found: Analysis) -> str:
    if not found.measure_next:
        return "All are settled: nothing more needs measuring."
    more = len(found.measure_next) - _MOST_NAMED
    named = ", ".join(map(str, found.measure_next[:_MOST_NAMED]))
    return f"Measure next: {named}" + (f", and {more:,} more." if more > 0 else ".")


def _terms(found: Analysis, seen: Observations) -> list[str]:
    terms = [
        f"All verdicts and intervals hold with probability at least {1 - found.delta:.10g}, "
        "however often you add independent rows and look again."
    ]
    if unknown := [name for name, each in seen.objectives.declared.items() if each.sigma == "auto"]:
        terms.append(
            f"That takes the noise in {', '.join(unknown)} to be normal, or its rows to be many. "
            "With --range COL=LOW:HIGH it may be of any kind."
        )
    return terms


def _to_json(found: Analysis, seen: Observations) -> dict[str, Any]:
    result = found.result.to_json()
    variants = [
        {
            "variant": each["action"],
            "verdict": found.verdicts[each["action"]],
            "samples": each["samples"],
            "objectives": each["objectives"],
            "against_control": each["verdict"],
            "lifts": each["lifts"],
        }
        for each in result["actions"]
    ]
    return {
        "summary": result["summary"],
        "control": result["control"],
        "rows": len(seen.arms),
        "delta": result["delta"],
        "certain": result["certain"],
        "variants": variants,
        "measure_next": found.measure_next,
        "notes": [line for line in (found.uneven_split, found.caveat, *_terms(found, seen)) if line],
    }
