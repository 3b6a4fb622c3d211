"""The `onebit` command: a file for each subcommand, which parses and prints and does nothing else.

Each subcommand imports the library inside its function, so that `--help` does not wait for it.
"""

from typing import Annotated

import typer

from onebit.cli import compile, evaluate, front, policies, predict, reproduce, serve, simulate, sweep, train
from onebit.cli.process import run

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Formatting help with Rich would triple the time that it takes.
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(short_help="Compare policies on labelled data or in an environment.")(simulate.simulate)
app.command(short_help="Find a policy's best parameters over a grid.")(sweep.sweep)
app.command()(train.train)
app.command(short_help="Print a model's best answer for each row of a table.")(predict.predict)
app.command()(evaluate.evaluate)
app.command(short_help="Print the rows of a table that no other row beats.")(front.front)
app.command(short_help="Rerun the published experiments, and judge their claims.")(reproduce.reproduce)
app.command()(serve.serve)
app.command()(policies.policies)
app.command(short_help="Compile the default policies ahead of their first use.")(compile.compile)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"onebit {version('onebit')}")
        raise typer.Exit


@app.callback()
def _onebit(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version and exit.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Learn to decide from yes/no feedback.

    To see it work, try: onebit simulate digits
    """


def main() -> None:
    run(lambda: app(prog_name="onebit"))
