"""`onebit predict`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from onebit.cli.out_file import checked_out
from onebit.cli.output import show_json
from onebit.cli.process import note


def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A file from train, or from agent.save.")],
    table: Annotated[
        str,
        typer.Argument(metavar="TABLE", help="A CSV, TSV, Parquet, JSON Lines, xlsx, libsvm or ARFF file."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write there, as .csv or .json, in place of standard output."),
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="K", help="Also give the K best actions, each with its chance.")
    ] = None,
    embedder: Annotated[
        str | None,
        typer.Option(metavar="NAME_OR_FOLDER", help="Where the model's embedder now is, if it has moved."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Give JSON in place of CSV.")] = False,
) -> None:
    """Print a model's best answer for each row of a table, in order, as CSV."""
    from onebit.text import counted
    from onebit.training.predict import predictions

    if out:
        out = checked_out(out, model, table, suffixes=(".json",) if as_json else (".csv", ".json"))
    found = predictions(model, table, top=top, embedder=embedder)
    if out:
        with out.open("w", encoding="utf-8", newline="") as file:
            if out.suffix.lower() == ".json":
                json.dump(found.to_json(), file, indent=2)
            else:
                found.write_csv(file)
        note(f"Wrote {counted(len(found.answers), 'predictions')} to {out}")
    elif as_json:
        show_json(found.to_json())
    else:
        found.write_csv(sys.stdout)
