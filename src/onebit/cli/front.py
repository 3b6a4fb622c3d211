"""`onebit front`."""

import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onebit.cli.out_file import also_writing, checked_out
from onebit.cli.output import JsonFlag, show_json
from onebit.cli.process import note
from onebit.errors import InputError, quote, suggest

if TYPE_CHECKING:
    from onebit.files.excerpt import Excerpt

_MOST_SHOWN = 1000
_WIDEST_CELL = 60


def front(
    table: Annotated[
        str, typer.Argument(metavar="TABLE", help="A CSV, TSV, Parquet, JSON Lines, xlsx or ARFF file.")
    ],
    larger: Annotated[
        list[str] | None,
        typer.Option("--max", metavar="COL", help="A column in which larger is better. Repeat for more."),
    ] = None,
    smaller: Annotated[
        list[str] | None,
        typer.Option("--min", metavar="COL", help="A column in which smaller is better. Repeat for more."),
    ] = None,
    epsilon: Annotated[
        list[str] | None,
        typer.Option(
            metavar="E",
            help="Keep every row that no other beats by more than E in all objectives, in their own units. "
            "Give COL=E, repeated, for a margin of one column's own.",
        ),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="COL",
            help="Each row is one noisy observation of the variant named in COL. Says which are shown "
            "optimal, shown dominated or still open, and which to measure next.",
        ),
    ] = None,
    control: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="With --by: the variant to compare the others with, as in an A/B test."
        ),
    ] = None,
    guardrails: Annotated[
        list[str] | None,
        typer.Option(
            "--guardrail",
            metavar="COL=G",
            help="With --control: a variant may be worse than the control by at most G in the objective COL.",
        ),
    ] = None,
    delta: Annotated[
        float | None,
        typer.Option(metavar="D", help="With --by: the chance allowed for a wrong verdict. [default: 0.05]"),
    ] = None,
    ranges: Annotated[
        list[str] | None,
        typer.Option("--range", metavar="COL=LOW:HIGH", help="With --by: the range that COL cannot leave."),
    ] = None,
    sigmas: Annotated[
        list[str] | None,
        typer.Option("--sigma", metavar="COL=S", help="With --by: the known size of COL's normal noise."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write the rows, as .csv, .tsv, .parquet, .jsonl or .json."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw all rows, as .png, .svg or .pdf.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the rows of a table that no other row beats: its Pareto front."""
    from onebit import pareto
    from onebit.files.excerpt import SUFFIXES, Excerpt
    from onebit.files.objectives import read_objectives
    from onebit.pareto import plots

    larger, smaller = larger or [], smaller or []
    if not larger + smaller:
        raise InputError("Name the objectives, as in: --max throughput --min cost")
    if by is None and (ranges or sigmas or delta is not None or control is not None):
        raise InputError(
            "--control, --delta, --range and --sigma are for repeated observations. "
            "Name the variants with --by."
        )
    if guardrails and control is None:
        raise InputError("--guardrail is measured against the control. Name that with --by and --control.")
    if by is not None and out:
        raise InputError(
            "--out writes rows of the table, which --by does not pick. Use --json for its verdicts."
        )
    out = out and checked_out(out, table, suffixes=SUFFIXES)
    plot = plot and checked_out(plot, table, option="--plot", suffixes=plots.SUFFIXES)
    source, names, points = read_objectives(table, larger + smaller)
    maximize = [True] * len(larger) + [False] * len(smaller)
    margins = dict.fromkeys(names, 0.0) | _margins("--epsilon", epsilon, names) if epsilon else None
    goals = {name: "max" if flag else "min" for name, flag in zip(names, maximize, strict=True)}
    if by is not None:
        from onebit.cli import front_by
        from onebit.experiment.observations import observations
        from onebit.experiment.recorded import judge

        ranged, noisy = _by_column("--range", ranges or [], names), _by_column("--sigma", sigmas or [], names)
        limits = _margins("--guardrail", guardrails or [], names)
        seen = observations(source, by, goals, points, front_by.declare(goals, ranged, noisy), limits)
        found = judge(seen, margins or 0.0, 0.05 if delta is None else delta, control)
        if plot:
            plots.save(found.result.plot(), plot)
            note(f"Wrote {plot}")
        front_by.report(found, seen, by, as_json=as_json)
        return
    if margins is None:
        kept = pareto.front(points, maximize=maximize)
    else:
        kept = pareto.epsilon_front(points, list(margins.values()), maximize=maximize)
    rows = Excerpt(source, kept, dict(zip(names, points.T, strict=True)))
    drawing = partial(plots.draw, points, kept, names, maximize=maximize)
    with also_writing(plot, lambda path: plots.save(drawing(), path)), also_writing(out, rows.write):
        if as_json:
            about = {"rows": len(points), "objectives": goals, "epsilon": margins}
            show_json({**about, "indices": kept.nonzero()[0].tolist(), "front": rows.records()})
        else:
            _show(rows, _heading(source.origin.name, len(rows.numbers), len(points), goals, margins))


def _by_column(option: str, given: list[str], names: list[str]) -> dict[str, str]:
    """Each objective's setting: its own, as COL=VALUE, or else the one given without a name."""
    from onebit.encoding.spelling import fold

    spelt = {fold(name): name for name in names} | {name: name for name in names}
    stated: dict[str | None, str] = {}
    for each in given:
        column, named, value = each.rpartition("=")
        name = spelt.get(column, spelt.get(fold(column))) if named else None
        if named and name is None:
            raise InputError(f"{option}: {quote(column)} is not an objective. {suggest(column, names)}")
        if name in stated:
            raise InputError(f"{option} is given twice{f' for {quote(name)}' if name else ''}.")
        stated[name] = value
    return {name: stated[name if name in stated else None] for name in names if stated.keys() & {name, None}}


def _margins(option: str, given: list[str], names: list[str]) -> dict[str, float]:
    margins = {}
    for name, text in _by_column(option, given, names).items():
        try:
            margins[name] = float(text)
        except ValueError:
            margins[name] = math.nan
        if not 0 <= margins[name] < math.inf:
            raise InputError(f"{option} takes a number, 0 or more, as in 0.5 or COL=0.5, not {quote(text)}.")
    return margins


def _heading(name: str, kept: int, rows: int, goals: dict[str, str], margins: dict[str, float] | None) -> str:
    aims = (
        f"{goal} {column}" + (f" within {margins[column]:g}" if margins else "")
        for column, goal in goals.items()
    )
    which = "epsilon-front" if margins else "Pareto front"
    return f"{name}: {kept:,} of {rows:,} on the {which} ({', '.join(aims)})"


def _show(rows: "Excerpt", heading: str) -> None:
    """Plain aligned lines: Rich would cut or fold the digits of a table wider than the terminal."""
    from rich.cells import cell_len

    from onebit.text import printable

    columns = []
    for name, cells in rows.texts(_MOST_SHOWN).items():
        texts = [printable(cell.strip()) for cell in (name, *cells)]
        texts = [text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 3] + "..." for text in texts]
        width, numeric = max(map(cell_len, texts)), rows.typed[name].dtype.is_numeric()
        gaps = ((text, " " * (width - cell_len(text))) for text in texts)
        columns.append([gap + text if numeric else text + gap for text, gap in gaps])
    lines = ("  ".join(line).rstrip() for line in zip(*columns, strict=True))
    print(printable(heading), "", *lines, sep="\n", flush=True)
    if len(rows.numbers) > _MOST_SHOWN:
        note(f"Those are the first {_MOST_SHOWN:,}. --out or --json gives all {len(rows.numbers):,}.")
