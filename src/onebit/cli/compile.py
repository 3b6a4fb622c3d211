"""`onebit compile`."""

from typing import Annotated

import typer


def compile(
    parts: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PART]...",
            help="Only these of classifier, tagger, recommender, experiment and amounts, which is a "
            "recommender whose rewards are amounts.",
            show_default=False,
        ),
    ] = None,
    native: Annotated[
        bool,
        typer.Option("--native", help="Compile for this very processor: faster code, which others skip."),
    ] = False,
) -> None:
    """Compile the default policies now, so that no later run waits for it.

    The code goes inside the package, or into the folder that ONEBIT_PRECOMPILED names. Any user can run it
    from there, read-only too, on any processor of the same family.
    """
    from onebit.precompiling.precompile import precompile

    done = precompile(parts or (), native=native)
    print(f"{done.size / 1e6:.1f} MB of code for {done.cpu} is in {done.folder}")
