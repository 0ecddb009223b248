"""The commands and their flags. The work is done in `polebench.api`."""

import sys
from pathlib import Path
from typing import Any

import click

from polebench import api
from polebench._version import __version__
from polebench.api.arguments import listed
from polebench.cli import arms, leaderboard, models, tables
from polebench.cli.flags import FAILED, count, flag, given, workers_flag
from polebench.cli.inspection import inspect
from polebench.cli.listing import list_names
from polebench.cli.setting import study_keys
from polebench.cli.verification import verify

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
@flag("--methods", "id,id", "Or all. Default: the protocol's ten.")
@flag("--method", "file.py:Name", "One more method; repeatable.", multiple=True)
@flag("--tasks", "a,b", "Suite: run only these of its tasks.")
@flag("--claim", "METRIC[:SLICE]", "What verdicts are about, as chatter_rate:beyond.")
@flag("--baseline", "ID", "The method to compare with. Default: eps-ensemble.")
@flag("--penalty", "X", "The cost of an invalid answer, for mse_with_penalty.", float)
@flag("--split", "random|near|ordered", "near tests inside a gap; ordered is for tables.")
@flag("--gap", "X", "Train only beyond this distance from the pole.", float)
@flag("--noise", "X", "Relative noise on the training labels.", float)
@click.option("--log-inputs", is_flag=True, help="Take the logarithm of inputs that span decades.")
@arms.study_flags
@arms.reading_flags
@tables.study_flags
@tables.reading_flags
@flag("--set", "KEY=VALUE", "Any key of a study file, as ground.depth=3.", multiple=True)
@workers_flag
@flag("--device", "cpu|cuda", "Default: cpu.", default="cpu")
@flag("--engine", "auto|fused|torch", "Default: fused where it can be built.", default="auto")
@flag("--scheduler", "ADDRESS", "Run the cells on a Dask cluster.")
@flag("--cell-timeout", "SECONDS", "Fail a cell that takes longer. Default: no limit.", float)
@click.option("--dry-run", is_flag=True, help="Print the cells and an estimated time.")
def run(method: tuple[str, ...], **flags: Any) -> None:
    """Run a study, or resume it, and print its result.

    TASK is a task or a suite that `polebench list` shows (default: planar2r); a robot (URDF, xacro,
    MJCF), table, Touchstone or study file; or file.py:Name.
    """
    keys = study_keys(flags.pop("set"))
    metric, _, bucket = (flags.pop("claim") or "").partition(":")
    claim = {"metric": metric, "bucket": bucket, "baseline": flags.pop("baseline")}
    keys |= {f"claim.{key}": value for key, value in claim.items() if value}
    if flags.pop("log_inputs"):
        keys["ground.log_inputs"] = True
    extra = [*listed(keys.pop("extra_methods", None)), *method]
    try:
        results = api.run(extra_methods=extra, **given(flags) | keys)
    except KeyboardInterrupt:
        print("Stopped. Finished cells are kept; the same command goes on.", file=sys.stderr)
        sys.exit(INTERRUPTED)
    if results.unfinished and not flags["dry_run"]:
        sys.exit(FAILED)


@app.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=Path)
@flag("--out", "DIR", "Default: report/ in the first folder.", Path)
def report(folders: tuple[Path, ...], out: Path | None) -> None:
    """Write an HTML page, LaTeX and Markdown tables, and figures."""
    print(api.report(*folders, out=out))


for command in (inspect, verify, list_names, *models.COMMANDS, *leaderboard.COMMANDS):
    app.add_command(command)
