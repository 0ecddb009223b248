"""The commands and their flags. The work is done in `polebench.api`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from polebench import api
from polebench._version import __version__

FAILED = 1
INTERRUPTED = 130


def _flag(
    name: str, metavar: str, text: str, kind: type = str, **more: Any
) -> Callable[[Any], Any]:
    return click.option(name, metavar=metavar, help=text, type=kind, **more)


def _count(name: str, text: str) -> Callable[[Any], Any]:
    return _flag(name, "N", text, int)


_folder = click.argument("folder", metavar="DIR", type=Path)
_workers = _count("--workers", "Processes. Default: one per core, up to 8.")
_base = _flag("--base", "LINK", "URDF: the first link. Default: the root.")
_tip = _flag("--tip", "LINK", "URDF: the last link.")
_rows = _flag("--rows", "x,y,...", "Arm: the task rows, of x,y,z,rx,ry,rz.")
_length_scale = _flag("--length-scale", "X", "Arm: what lengths are divided by.", float)
_decimal = _flag("--decimal", ".|,", "Table: the decimal mark.")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="polebench %(version)s")
def app() -> None:
    """Compare methods that learn near singularities, under Experiment Protocol v1.

    Exit status: 0 fine, 1 a check or a cell failed, 2 bad input.
    """


@app.command()
@click.argument("task", default="planar2r")
@_flag("--out", "DIR", "Default: a folder under runs/.", Path)
@_flag("--preset", "quick|paper", "Default: quick.")
@_count("--seeds", "A verdict needs 5 or more.")
@_count("--first-seed", "Default: 0.")
@_count("--samples", "Per seed.")
@_count("--steps", "Optimizer steps per trial.")
@_flag("--epochs", "N", "Instead of --steps.", float)
@_count("--trials", "Search trials per method.")
@_count("--parameters", "Per model. Usually 5000.")
@_flag("--methods", "id,id", "Default: the protocol's ten.")
@_flag("--method", "file.py:Name", "One more method; repeatable.", multiple=True)
@_flag("--penalty", "X", "The cost of an invalid answer, for mse_with_penalty.", float)
@_flag("--labels", "damped|exact", "Arm. Default: damped.")
@_base
@_tip
@_rows
@_length_scale
@_flag("--target", "a,b", "Table or Touchstone file: what to predict.", multiple=True)
@_flag("--inputs", "a,b", "Table. Default: the other columns.", multiple=True)
@_flag("--distance", "COLUMN", "Table: the distance from the pole.")
@_flag("--edges", "X,X", "Table: the inner edges of the buckets.")
@_flag("--group", "COLUMN", "Table: groups that never straddle the split.")
@_flag("--split", "random|ordered", "Table. Default: random.")
@_flag("--bottom", "VALUE", "Table: a target that means no finite answer.", multiple=True)
@_decimal
@_workers
@_flag("--device", "cpu|cuda", "Default: cpu.", default="cpu")
@_flag("--engine", "auto|fused|torch", "Default: fused where it can be built.", default="auto")
@_flag("--scheduler", "ADDRESS", "Run the cells on a Dask cluster.")
@click.option("--dry-run", is_flag=True, help="Print the cells and an estimated time.")
def run(method: tuple[str, ...], edges: str | None, **flags: Any) -> None:
    """Run a study, or what is missing of it, and print its tables.

    TASK is planar2r (the default), planar3r, ur5, resonator or dose; a URDF, table, Touchstone or
    study file; or file.py:Name.
    """
    given = {name: value for name, value in flags.items() if value != ()}
    try:
        results = api.run(extra_methods=method, edges=edges and edges.split(","), **given)
    except KeyboardInterrupt:
        print("Stopped. Finished cells are kept; the same command goes on.", file=sys.stderr)
        sys.exit(INTERRUPTED)
    if results.unfinished and not flags["dry_run"]:
        sys.exit(FAILED)


@app.command()
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@_base
@_tip
@_rows
@_length_scale
@_flag("--at", "q1,q2,...", "Arm: joint values at which to give the pose and the Jacobian.")
@_decimal
def inspect(file: str, as_json: bool, at: str | None, **options: Any) -> None:
    """Show what is read from a robot, a table or a Touchstone file."""
    from polebench.cli.inspection import show

    show(file, options, at, as_json)


@app.command()
@_folder
@click.option("--rerun", is_flag=True, help="Also predict again from the weights, and retrain.")
@_flag("--method", "file.py:Name", "Your code, to rerun it too.", multiple=True)
@_workers
def verify(folder: Path, rerun: bool, method: tuple[str, ...], workers: int | None) -> None:
    """Check that a run kept the protocol's rules."""
    from polebench.cli.verification import show

    verification = api.verify(folder, rerun=rerun, methods=method, workers=workers)
    show(verification)
    if not verification.ok:
        sys.exit(FAILED)


@app.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=Path)
@_flag("--out", "DIR", "Default: report/ in the first folder.", Path)
def report(folders: tuple[Path, ...], out: Path | None) -> None:
    """Write an HTML page, LaTeX and Markdown tables, and figures."""
    print(api.report(*folders, out=out))


@app.command()
@_folder
@_flag("--method", "ID", "A learned method, or file.py:Name.", required=True)
@_flag("--variant", "LABEL", "One of its variants.")
@_count("--seed", "Default: the first.")
@_flag("--out", "PATH", "A folder or an .onnx file. Default: export/ in DIR.", Path)
def export(folder: Path, **flags: Any) -> None:
    """Write a trained model as ONNX."""
    print(api.export(folder, **flags))
