"""`onebit simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from onebit.cli import data_options as options
from onebit.cli.out_file import also_writing
from onebit.cli.output import JsonFlag, show, show_json
from onebit.cli.process import note
from onebit.progress import progress_bar


def simulate(
    data: options.Data,
    label: options.Label = None,
    tag_separator: options.TagSeparator = None,
    policy: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC",
            help="A policy, such as bpa:epsilon=0.1. Repeat to compare. Default: auto and a few baselines.",
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs of each policy.")] = 5,
    rounds: options.Rounds = None,
    shuffle: options.Shuffle = True,
    scale: options.Scale = True,
    embedder: options.Embedder = None,
    epsilon: options.Epsilon = None,
    delta: options.Delta = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page with the learning curves.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Replay labelled data as yes/no feedback, or play an environment, and compare policies."""
    from onebit.simulation.arguments import Scenario, as_seeds
    from onebit.simulation.comparison import Comparison, play_all
    from onebit.simulation.threads import interruptibly

    seed_list = as_seeds(seeds)
    options.check_report(report, data)
    source = interruptibly(lambda: options.load(data, label, tag_separator))
    task = interruptibly(
        Scenario(source, policy or (), rounds, shuffle, scale, epsilon, delta, embedder).task
    )
    with progress_bar("Simulating") as progress:
        problem, results = play_all(task, policy or task.default_policies(), seed_list, progress)
    comparison = Comparison(problem, results)
    with also_writing(report, comparison.report):
        if as_json:
            run = {"seeds": seeds, "results": comparison.to_frame().to_dicts()}
            bound = {"lai_robbins": problem.lai_robbins} if problem.lai_robbins else {}
            if caveat := task.caveat({each.spec: each.policy for each in results}):
                note(caveat)
            show_json(
                options.sizes(problem) | run | {problem.baseline.key: dict(problem.baseline.values)} | bound
            )
        else:
            show(comparison)
