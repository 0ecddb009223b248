"""The commands that use a trained model."""

import sys
from pathlib import Path
from typing import Any

import click

from polebench import api
from polebench.cli import tables
from polebench.cli.flags import count, flag, folder_argument, given, together

_cell_flags = together(
    flag("--variant", "LABEL", "A variant of that method."),
    count("--seed", "The seed whose model to use. Default: the first."),
)


@click.command()
@folder_argument
@click.argument("data", metavar="[FILE]", required=False, type=Path)
@flag("--method", "ID", "A method, or file.py:Name. Default: the best on validation rows.")
@_cell_flags
@flag("--out", "FILE", "A CSV file. Default: standard output.", Path)
@tables.reading_flags
def predict(folder: Path, **flags: Any) -> None:
    """Predict the rows of FILE with a trained model, as CSV.

    Without FILE, output the stored predictions and the targets of the test rows.
    """
    from polebench.models.predicting import write_csv

    columns = api.predict(folder, **given(flags))
    if flags["out"] is None:
        write_csv(columns, sys.stdout)


@click.command()
@folder_argument
@flag("--method", "ID", "A learned method, or file.py:Name.", required=True)
@_cell_flags
@flag("--dtype", "float32|float64", "The type of inputs and outputs. Default: float32.")
@flag("--out", "PATH", "A folder or an .onnx file. Default: export/ in DIR.", Path)
def export(folder: Path, **flags: Any) -> None:
    """Write a trained model as ONNX, and check that its answers match."""
    print(api.export(folder, **given(flags)))


COMMANDS = (predict, export)
