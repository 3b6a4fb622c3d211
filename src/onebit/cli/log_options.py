"""The options that say how to read a log, shared by the commands that take one."""

from typing import Annotated

import typer

ActionOption = Annotated[
    str | None,
    typer.Option("--action", metavar="COL", help="The column of chosen actions, if not named action."),
]
RewardOption = Annotated[
    str | None,
    typer.Option("--reward", metavar="COL", help="The column of rewards, if not named reward."),
]
ProbabilityOption = Annotated[
    str | None,
    typer.Option(
        "--probability",
        metavar="COL",
        help="The column of the chances with which the actions were chosen, if not named probability.",
    ),
]
RewardsOption = Annotated[
    str | None,
    typer.Option(
        "--rewards",
        metavar="KIND",
        help="amount, if rewards are any numbers, such as dollars. Default: chance, from 0 to 1.",
    ),
]
DefaultRewardOption = Annotated[
    float | None,
    typer.Option(
        "--default-reward",
        metavar="NUMBER",
        help="The reward of a decision that got no feedback. 0 if silence means no, 1 if yes.",
    ),
]
