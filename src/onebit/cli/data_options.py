"""What `onebit simulate` and `onebit sweep` share: the data, and how it is played."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from onebit.cli.out_file import same_file
from onebit.errors import InputError
from onebit.reporting.destination import check_writable

if TYPE_CHECKING:
    from onebit.datasets import Dataset
    from onebit.simulation.tasks.task import Problem

Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A CSV, TSV, Parquet, JSON Lines, xlsx, libsvm or ARFF file; a named set such as digits; "
        "or an environment: bernoulli:0.5,0.4, gaussian:1,0,sigma=2, adversarial:FILE, "
        "linear:features=10,arms=100 or logistic:features=10,arms=ball. "
        "Slashes separate an arm's objectives: bernoulli:0.5/0.2,0.4/0.6.",
    ),
]
Label = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COL",
        help="The column of right answers. Default: label, class or target, else the last. "
        "If each tag has a 0/1 column, repeat it or give a pattern such as 'y_*'.",
    ),
]
TagSeparator = Annotated[
    str | None,
    typer.Option(
        metavar="SEP",
        help="What separates the tags in a label such as a|b, or none for one class a row. "
        "Default: told from the labels.",
    ),
]
Rounds = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="Rounds in a run. Default: one pass over the rows; 10,000 in an environment that has none.",
    ),
]
Shuffle = Annotated[bool, typer.Option(help="Shuffle the rows in each pass.")]
Scale = Annotated[bool, typer.Option(help="Standardise features from the rows already seen.")]
Embedder = Annotated[
    str | None,
    typer.Option(
        metavar="NAME_OR_FOLDER",
        help="A sentence-embedding model for the rows' text, such as Xenova/all-MiniLM-L6-v2.",
    ),
]
Epsilon = Annotated[
    float | None,
    typer.Option(
        metavar="E", help="For an experiment: how far an arm of the answer may fall short. Default: 0."
    ),
]
Delta = Annotated[
    float | None,
    typer.Option(
        metavar="D", help="For an experiment: the chance allowed for a wrong answer. Default: 0.05."
    ),
]


def load(data: str, label: list[str] | None, tag_separator: str | None) -> "Dataset | str":
    """The data set, or an environment's spec as it is."""
    from onebit.datasets import read
    from onebit.simulation.tasks.environment_specs import is_spec

    if not is_spec(data):
        return read(data, label or None, tag_separator=tag_separator)
    if label or tag_separator:
        raise InputError("An environment has no labels, so it takes no --label or --tag-separator.")
    return data


def check_report(report: Path | None, data: str) -> None:
    """Refuse, before any work, a report that cannot be written or that would replace the data."""
    from onebit.simulation.tasks.environment_specs import file_in, is_spec

    if report is not None:
        check_writable(report)
        if same_file(report, file_in(data) if is_spec(data) else data):
            raise InputError("The report would overwrite the data. Give --report another name.")


def sizes(problem: "Problem") -> dict[str, Any]:
    """How the JSON of a result begins."""
    return {"rows": None, "features": 0, "actions": None, **problem.counts, "rounds": problem.rounds}
