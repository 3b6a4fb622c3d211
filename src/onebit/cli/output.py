"""Results on standard output."""

import json
import math
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rich.console import RenderableType

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")]


def show(renderable: "RenderableType") -> None:
    from rich.console import Console

    Console().print(renderable)


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False), flush=True)


def json_safe(value: object) -> object:
    """JSON has no infinity, so it is given as the text that a spec takes."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
