"""The commands and their flags. The work is done in `polebench.api`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from polebench import api
from polebench._version import __version__
from polebench.cli import options

FAILED = 1
INTERRUPTED = 130

app = Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"polebench {__version__}")
        raise Exit


@app.callback()
def polebench(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Compare methods that learn near singularities, under Experiment Protocol v1.

    Exit status: 0 fine, 1 a check or a cell failed, 2 bad input.
    """


@app.command()
def run(
    task: Annotated[
        str,
        Argument(
            help="planar2r, planar3r, ur5, resonator, dose; a URDF, table, Touchstone or study "
            "file; or file.py:Name."
        ),
    ] = "planar2r",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: a folder under runs/.")
    ] = None,
    preset: Annotated[str | None, Option(metavar="quick|paper", help="Default: quick.")] = None,
    seeds: Annotated[int | None, Option(metavar="N", help="A verdict needs 5 or more.")] = None,
    first_seed: Annotated[int | None, Option(metavar="N", help="Default: 0.")] = None,
    samples: Annotated[int | None, Option(metavar="N", help="Per seed.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Optimizer steps per trial.")] = None,
    epochs: Annotated[float | None, Option(metavar="N", help="Instead of --steps.")] = None,
    trials: Annotated[int | None, Option(metavar="N", help="Search trials per method.")] = None,
    parameters: Annotated[int | None, Option(metavar="N", help="Per model. Usually 5000.")] = None,
    methods: Annotated[str | None, Option(metavar="id,id", help="Default: the ten.")] = None,
    method: Annotated[
        list[str] | None, Option(metavar="file.py:Name", help="One more method; repeatable.")
    ] = None,
    penalty: Annotated[
        float | None, Option(metavar="X", help="The cost of an invalid answer.")
    ] = None,
    labels: Annotated[
        str | None, Option(metavar="damped|exact", help="Arm. Default: damped.")
    ] = None,
    base: options.Base = None,
    tip: options.Tip = None,
    rows: options.Rows = None,
    length_scale: options.LengthScale = None,
    target: Annotated[
        list[str] | None, Option(metavar="a,b", help="Table: what to predict.")
    ] = None,
    inputs: Annotated[
        list[str] | None, Option(metavar="a,b", help="Table. Default: the rest.")
    ] = None,
    distance: Annotated[
        str | None, Option(metavar="COLUMN", help="Table: distance from the pole.")
    ] = None,
    edges: Annotated[
        str | None, Option(metavar="X,X", help="Table: inner edges of the buckets.")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Table: groups that are not split.")
    ] = None,
    split: Annotated[
        str | None, Option(metavar="random|ordered", help="Table. Default: random.")
    ] = None,
    bottom: Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="Table: a target that means no finite answer."),
    ] = None,
    decimal: options.Decimal = None,
    workers: options.Workers = None,
    device: Annotated[str, Option(metavar="cpu|cuda", help="Where to train.")] = "cpu",
    engine: Annotated[str, Option(metavar="auto|fused|torch", help="How to train.")] = "auto",
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run cells on Dask.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the cells and a time.")] = False,
) -> None:
    """Run a study, or what is missing of it, and print its tables."""
    flags = dict(locals())
    flags["extra_methods"] = flags.pop("method")
    flags["edges"] = None if edges is None else edges.split(",")
    try:
        results = api.run(**flags)
    except KeyboardInterrupt:
        print("Stopped. Finished cells are kept; the same command goes on.", file=sys.stderr)
        raise Exit(INTERRUPTED) from None
    if results.unfinished and not dry_run:
        raise Exit(FAILED)


@app.command()
def inspect(
    file: Annotated[str, Argument(help="A built-in arm, or a URDF, table or Touchstone file.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    base: options.Base = None,
    tip: options.Tip = None,
    rows: options.Rows = None,
    length_scale: options.LengthScale = None,
    at: Annotated[
        str | None, Option(metavar="q1,q2,...", help="Arm: joint values to evaluate.")
    ] = None,
    decimal: options.Decimal = None,
) -> None:
    """Show what is read from a robot or a table."""
    from polebench.cli.inspection import show

    given = {"base": base, "tip": tip, "rows": rows, "length_scale": length_scale}
    show(file, given | {"decimal": decimal}, at, as_json)


@app.command()
def verify(
    folder: options.Folder,
    rerun: Annotated[bool, Option("--rerun", help="Also predict again and retrain.")] = False,
    method: Annotated[
        list[str] | None, Option(metavar="file.py:Name", help="Your code, to rerun it too.")
    ] = None,
    workers: options.Workers = None,
) -> None:
    """Check that a run kept the protocol's rules."""
    from polebench.cli.verification import show

    verification = api.verify(folder, rerun=rerun, methods=method, workers=workers)
    show(verification)
    if not verification.ok:
        raise Exit(FAILED)


@app.command()
def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Run folders.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: report/ in the first.")
    ] = None,
) -> None:
    """Write an HTML page, LaTeX and Markdown tables, and figures."""
    print(api.report(*folders, out=out))


@app.command()
def export(
    folder: options.Folder,
    method: Annotated[str, Option(metavar="ID", help="A learned method, or file.py:Name.")],
    seed: Annotated[int | None, Option(metavar="N", help="Default: the first.")] = None,
    out: Annotated[
        Path | None,
        Option(metavar="PATH", help="A folder or an .onnx file. Default: export/ in DIR."),
    ] = None,
) -> None:
    """Write a trained model as ONNX."""
    print(api.export(folder, method, seed=seed, out=out))
