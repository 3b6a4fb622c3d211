"""`onebit policies`."""

from typing import TYPE_CHECKING, Any

from onebit.cli.output import JsonFlag, json_safe, show, show_json

if TYPE_CHECKING:
    from rich.console import RenderableType

    from onebit.engine.policy import Policy


def policies(as_json: JsonFlag = False) -> None:
    """List each policy, its job and its parameters."""
    from onebit.engine.registry import catalogue

    if as_json:
        show_json([_record(policy) for policy in catalogue()])
        return
    for policy in catalogue():
        show(_entry(policy))
    show("Set parameters in a spec, as in: --policy bpa:epsilon=0.1,C=0.01")


def _record(policy: "type[Policy]") -> dict[str, Any]:
    parameters = {
        name: {"default": json_safe(parameter.default), "allowed": parameter.allowed, "help": parameter.help}
        for name, parameter in policy.parameters().items()
    }
    return {
        "name": policy.name,
        "job": policy.job,
        "full_label": policy.full_label,
        "summary": policy.summary(),
        "parameters": parameters,
    }


def _entry(policy: "type[Policy]") -> "RenderableType":
    from rich.console import Group
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    from onebit.engine.parameters import to_text

    job = f"{policy.job}, full-label baseline" if policy.full_label else policy.job
    parameters = Table.grid(padding=(0, 2))
    parameters.add_column(style="cyan", min_width=16, no_wrap=True)
    for name, parameter in policy.parameters().items():
        meaning = Text.assemble(parameter.help, (f" Takes {parameter.allowed}.", "dim"))
        parameters.add_row(Text(f"{name}={to_text(parameter.default)}"), meaning)
    details = Padding(Group(Text(policy.summary()), parameters), (0, 0, 0, 2), expand=False)
    return Group(Text.assemble((policy.name, "bold"), (f" ({job})", "dim")), details, "")
