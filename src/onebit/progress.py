"""A progress bar on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_QUIET_SECONDS = 0.5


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
