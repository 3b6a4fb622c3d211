"""`onebit sweep`."""

import os
import signal
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Annotated, Any

import typer

from onebit.cli import data_options as options
from onebit.cli.out_file import also_writing, same_file
from onebit.cli.output import JsonFlag, json_safe, show, show_json
from onebit.errors import InputError, quote
from onebit.progress import progress_bar
from onebit.reporting.destination import expanded
from onebit.text import printable

if TYPE_CHECKING:
    from onebit.simulation.sweeping.ranking import SweepRecord


def sweep(
    data: options.Data,
    policy: Annotated[
        str,
        typer.Option(
            metavar="SPEC", help="The policy to tune, with any parameters that stay fixed: bpa:C=0.1."
        ),
    ],
    grid: Annotated[
        list[str],
        typer.Option(
            metavar="NAME=A,B",
            help="A parameter and its values, such as epsilon=0,0.1. Repeat it to try every combination. "
            "`onebit policies` lists the parameters.",
        ),
    ],
    label: options.Label = None,
    tag_separator: options.TagSeparator = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="What to rank by. Default: error_rate, hamming_loss or regret."),
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs of each setting.")] = 5,
    rounds: options.Rounds = None,
    shuffle: options.Shuffle = True,
    scale: options.Scale = True,
    embedder: options.Embedder = None,
    epsilon: options.Epsilon = None,
    delta: options.Delta = None,
    results: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.jsonl", help="Keep each run here as it ends, and skip those already here."
        ),
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on. Default: this machine's cores."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page with the sensitivity plots.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Rank a policy's settings over a grid, and confirm the winner on fresh seeds."""
    lists = parse_grid(grid)
    _tell_how_to_resume(results)

    from onebit.simulation.arguments import Scenario
    from onebit.simulation.sweeping.search import search
    from onebit.simulation.sweeping.summary import Summary
    from onebit.simulation.sweeping.sweep import Sweep
    from onebit.simulation.threads import interruptibly

    options.check_report(report, data)
    if report and results:
        paths = {os.path.realpath(expanded(each)) for each in (report, results)}  # Neither need exist yet.
        if len(paths) == 1 or same_file(report, results):
            raise InputError("The report would overwrite the results. Give --report another name.")
    source = interruptibly(lambda: options.load(data, label, tag_separator))
    scenario = Scenario(source, [policy], rounds, shuffle, scale, epsilon, delta, embedder)
    with progress_bar("Sweeping") as progress:
        findings = search(
            scenario, lists, seeds=seeds, metric=metric, results=results, cluster=cluster, progress=progress
        )
    with also_writing(report, Sweep(findings).report):
        if as_json:
            show_json(_as_json(findings))
        else:
            summary = Summary(findings)
            show(summary)
            print(f"\nBest: {summary.best}", flush=True)  # Never folded, so that it can be pasted.


def parse_grid(grid: list[str]) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {}
    for text in grid:
        name, _, listed = (part.strip() for part in text.partition("="))
        values = [value.strip() for value in listed.split(",")]
        if not name or not all(values) or "=" in listed:
            raise InputError(
                f"--grid {quote(text)} should be one parameter and its values, "
                "as in --grid epsilon=0,0.1 --grid C=0.1,1."
            )
        if name in lists:
            raise InputError(f"--grid names {quote(name)} twice. List its values together, with commas.")
        lists[name] = values
    return lists


def _tell_how_to_resume(results: Path | None) -> None:
    advice = (
        f"The finished runs are in {printable(str(results))}. Run the same command again to resume."
        if results
        else "To be able to resume a sweep, give it --results FILE.jsonl."
    )
    leave = signal.getsignal(signal.SIGINT)
    if not callable(leave):
        return

    def advise(number: int, frame: FrameType | None) -> None:
        with suppress(OSError):
            os.write(2, f"\n{advice}\n".encode())
        leave(number, frame)

    signal.signal(signal.SIGINT, advise)


def _as_json(findings: "SweepRecord") -> dict[str, Any]:
    records = findings.records()
    for record in records:
        record["parameters"] = {name: json_safe(value) for name, value in record["parameters"].items()}
    return {
        **options.sizes(findings.problem),
        "seeds": findings.seeds,
        "metric": findings.metric.name,
        "best": records[0]["policy"],
        "results": records,
        "fresh_seeds": list(findings.fresh_seeds),
        "confirmation": findings.confirmation(),
    }
