"""The commands that use a trained model."""

from pathlib import Path
from typing import Any

import click

from polebench import api
from polebench.cli.flags import count, flag, folder_argument


@click.command()
@folder_argument
@flag("--method", "ID", "A learned method, or file.py:Name.", required=True)
@flag("--variant", "LABEL", "One of its variants.")
@count("--seed", "Default: the first.")
@flag("--out", "PATH", "A folder or an .onnx file. Default: export/ in DIR.", Path)
def export(folder: Path, **flags: Any) -> None:
    """Write a trained model as ONNX."""
    print(api.export(folder, **flags))


COMMANDS = (export,)
