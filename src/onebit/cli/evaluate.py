"""`onebit evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from onebit.cli.log_options import (
    ActionOption,
    DefaultRewardOption,
    ProbabilityOption,
    RewardOption,
    RewardsOption,
)
from onebit.cli.out_file import also_writing, checked_out
from onebit.cli.output import JsonFlag, show, show_json
from onebit.cli.process import note
from onebit.progress import progress_bar


def evaluate(
    log: Annotated[
        str,
        typer.Argument(
            metavar="LOG",
            help="An agent's log, a table of actions, rewards and probabilities, or a Vowpal Wabbit log.",
        ),
    ],
    policy: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC",
            help="uniform; an action's name, or action:NAME; a model file; or a policy such as thompson, "
            "which learns along the log. Repeat to compare. Default: uniform and auto.",
        ),
    ] = None,
    confidence: Annotated[
        float, typer.Option(metavar="C", help="The chance that each interval holds.")
    ] = 0.95,
    action: ActionOption = None,
    reward: RewardOption = None,
    probability: ProbabilityOption = None,
    default_reward: DefaultRewardOption = None,
    rewards: RewardsOption = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page that draws the intervals.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Estimate from a log what other policies would have earned."""
    from onebit.evaluation.drawing import page
    from onebit.evaluation.evaluation import check_confidence, summarise
    from onebit.logs.reading import as_log
    from onebit.reporting.destination import write_text
    from onebit.simulation.threads import interruptibly

    check_confidence(confidence)
    targets = list(dict.fromkeys(policy or ["uniform", "auto"]))
    if report is not None:
        report = checked_out(report, log, *targets, option="--report")
    read = interruptibly(
        lambda: as_log(
            log,
            action=action,
            reward=reward,
            probability=probability,
            default_reward=default_reward,
            rewards=rewards,
        )
    )
    with progress_bar("Evaluating") as progress:
        summary = interruptibly(lambda: summarise(read, targets, confidence, progress))
    with also_writing(report, lambda path: write_text(path, page(summary))):
        if as_json:  # The table has the warnings in it.
            for finding in summary.findings:
                for warning in finding.warnings:
                    note(f"Warning: {finding.title}: {warning}")
            show_json(summary.to_json())
        else:
            show(summary)
