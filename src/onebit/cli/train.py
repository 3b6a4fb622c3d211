"""`onebit train`."""

from pathlib import Path
from typing import Annotated

import typer

from onebit.cli.data_options import Embedder, Label
from onebit.cli.log_options import (
    ActionOption,
    DefaultRewardOption,
    ProbabilityOption,
    RewardOption,
    RewardsOption,
)
from onebit.cli.out_file import checked_out
from onebit.cli.output import JsonFlag, show_json


def train(
    source: Annotated[
        str,
        typer.Argument(
            metavar="DATA_OR_LOG", help="Labelled data, as for simulate; or a log, as for evaluate."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    policy: Annotated[str, typer.Option(metavar="SPEC", help="A policy, such as bpa:epsilon=0.1.")] = "auto",
    label: Label = None,
    embedder: Embedder = None,
    action: ActionOption = None,
    reward: RewardOption = None,
    probability: ProbabilityOption = None,
    default_reward: DefaultRewardOption = None,
    rewards: RewardsOption = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the agent and the order of the rows.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Make a model from labelled data, or from a log of decisions."""
    from onebit.text import counted, printable
    from onebit.training import train

    out = checked_out(out, source)
    trained = train.train(
        source,
        policy,
        seed=seed,
        label=label or None,
        embedder=embedder,
        action=action,
        reward=reward,
        probability=probability,
        default_reward=default_reward,
        rewards=rewards,
    )
    agent = trained.agent
    agent.save(out)
    if as_json:
        about = {"model": str(out), "source": trained.source, "kind": agent.kind}
        show_json(about | {"policy": str(agent.policy), "rows": trained.rows, "actions": len(agent.actions)})
    else:
        among = f"over {counted(len(agent.actions), 'actions')}" if agent.actions else "for candidates"
        what = f"{type(agent).__name__} ({agent.policy}) {among}"
        print(printable(f"Wrote {out}: a {what}, trained on {counted(trained.rows, 'rows')}."), flush=True)
