"""The commands and their flags. The work is done in `polebench.api`."""

import sys
from pathlib import Path
from typing import Any

import click

from polebench import api
from polebench._version import __version__
from polebench.cli import arms, tables
from polebench.cli.flags import FAILED, count, flag, folder_argument, given, workers_flag
from polebench.cli.inspection import inspect

INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="polebench %(version)s")
def app() -> None:
    """Compare methods that learn near singularities, under Experiment Protocol v1.

    Exit status: 0 fine, 1 a check or a cell failed, 2 bad input.
    """


@app.command()
@click.argument("task", default="planar2r")
@flag("--out", "DIR", "Default: a folder under runs/.", Path)
@flag("--preset", "quick|paper", "Default: quick.")
@count("--seeds", "A verdict needs 5 or more.")
@count("--first-seed", "Default: 0.")
@count("--samples", "Per seed.")
@count("--steps", "Optimizer steps per trial.")
@flag("--epochs", "N", "Instead of --steps.", float)
@count("--trials", "Search trials per method.")
@count("--parameters", "Per model. Usually 5000.")
@flag("--methods", "id,id", "Default: the protocol's ten.")
@flag("--method", "file.py:Name", "One more method; repeatable.", multiple=True)
@flag("--penalty", "X", "The cost of an invalid answer, for mse_with_penalty.", float)
@arms.study_flags
@arms.reading_flags
@tables.study_flags
@tables.reading_flags
@workers_flag
@flag("--device", "cpu|cuda", "Default: cpu.", default="cpu")
@flag("--engine", "auto|fused|torch", "Default: fused where it can be built.", default="auto")
@flag("--scheduler", "ADDRESS", "Run the cells on a Dask cluster.")
@click.option("--dry-run", is_flag=True, help="Print the cells and an estimated time.")
def run(method: tuple[str, ...], **flags: Any) -> None:
    """Run a study, or what is missing of it, and print its tables.

    TASK is planar2r (the default), planar3r, ur5, resonator or dose; a URDF, table, Touchstone or
    study file; or file.py:Name.
    """
    try:
        results = api.run(extra_methods=method, **given(flags))
    except KeyboardInterrupt:
        print("Stopped. Finished cells are kept; the same command goes on.", file=sys.stderr)
        sys.exit(INTERRUPTED)
    if results.unfinished and not flags["dry_run"]:
        sys.exit(FAILED)


app.add_command(inspect)


@app.command()
@folder_argument
@click.option("--rerun", is_flag=True, help="Also predict again from the weights, and retrain.")
@flag("--method", "file.py:Name", "Your code, to rerun it too.", multiple=True)
@workers_flag
def verify(folder: Path, rerun: bool, method: tuple[str, ...], workers: int | None) -> None:
    """Check that a run kept the protocol's rules."""
    from polebench.cli.verification import show

    verification = api.verify(folder, rerun=rerun, methods=method, workers=workers)
    show(verification)
    if not verification.ok:
        sys.exit(FAILED)


@app.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=Path)
@flag("--out", "DIR", "Default: report/ in the first folder.", Path)
def report(folders: tuple[Path, ...], out: Path | None) -> None:
    """Write an HTML page, LaTeX and Markdown tables, and figures."""
    print(api.report(*folders, out=out))


@app.command()
@folder_argument
@flag("--method", "ID", "A learned method, or file.py:Name.", required=True)
@flag("--variant", "LABEL", "One of its variants.")
@count("--seed", "Default: the first.")
@flag("--out", "PATH", "A folder or an .onnx file. Default: export/ in DIR.", Path)
def export(folder: Path, **flags: Any) -> None:
    """Write a trained model as ONNX."""
    print(api.export(folder, **flags))
