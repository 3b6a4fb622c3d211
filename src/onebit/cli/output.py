"""Results on standard output, and progress on standard error."""

import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rich.console import RenderableType

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")]

_QUIET_SECONDS = 0.5


def show(renderable: "RenderableType") -> None:
    from rich.console import Console

    Console().print(renderable)


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False), flush=True)


def json_safe(value: object) -> object:
    """JSON has no infinity, so it is given as the text that a spec takes."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share done. The bar appears only on a terminal, and on long work."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, redirect_stdout=False, auto_refresh=False)
    task = bar.add_task(description, total=1)
    due = time.monotonic() + _QUIET_SECONDS

    def advance(share: float) -> None:
        if console.is_interactive and time.monotonic() > due:
            if not bar.live.is_started:
                shown.enter_context(bar)
            bar.update(task, completed=share, refresh=True)

    with ExitStack() as shown:
        yield advance
