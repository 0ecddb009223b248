"""The commands, as functions. Each imports what it needs late: only some need torch."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from polebench.errors import InputError

if TYPE_CHECKING:
    from rich.console import Console
    from torch import nn

    from polebench.store.results import Results
    from polebench.store.verify import Verification
    from polebench.tasks.base import Task

PathLike = str | os.PathLike[str]
Methods = str | type | Sequence[str | type]


def run(
    task: "PathLike | Task | type[Task]" = "planar2r",
    *,
    out: PathLike | None = None,
    methods: Methods | None = None,
    extra_methods: Methods | None = None,
    workers: int | None = None,
    device: str = "cpu",
    engine: str = "auto",
    scheduler: str | None = None,
    dry_run: bool = False,
    quiet: bool = False,
    **study: Any,
) -> "Results":
    """Run a study, or what is missing of it, and return its results.

    Args:
        task: a built-in task, a file (robot, table or study), `file.py:Name`, or a `Task`.
        out: the run folder; by default one under `runs/` that is named after the study.
        methods: the methods to run, as ids, `file.py:Name` or classes; by default the ten.
        extra_methods: more of the same, beside those.
        workers: processes on this machine; by default one per core, up to eight.
        device: `cpu`, `cuda` or `cuda:N`.
        engine: `auto`, `fused` or `torch`.
        scheduler: the address of a Dask scheduler to run cells on.
        dry_run: print the cells and an estimated time, write nothing, and return no rows.
        quiet: print nothing.
        **study: any key of a study file, such as `preset`, `seeds` or `target`.

    A cell that crashes does not raise: it is listed in the results' `unfinished`.
    """
    from polebench.runner.study_file import make_study

    named = isinstance(task, str | os.PathLike)
    asked = make_study(os.fspath(task) if isinstance(task, str | os.PathLike) else "", study)
    workers = _workers(workers, device)

    from polebench.reporting.terminal import print_summary
    from polebench.runner.data import TaskSource
    from polebench.runner.planning import prepare
    from polebench.runner.run import Run, default_folder
    from polebench.store.folder import RunFolder
    from polebench.store.results import Results
    from polebench.training.environment import check_device, choose_engine

    engine = choose_engine(engine, check_device(device, here=scheduler is None))
    source = TaskSource.open(asked, None if named else task)
    chosen = asked.methods if methods is None else _listed(methods)
    prepared = prepare(asked, source, chosen, [*asked.extra_methods, *_listed(extra_methods)])
    log = _console(quiet, stderr=not dry_run)
    if source.task.fixed_size and asked.samples:
        log.print(f"{source.task.name} has a fixed number of rows, so samples has no effect.")
    folder = RunFolder(default_folder(prepared.plan) if out is None else Path(out))
    job = Run(prepared, folder, log, device, engine, workers, scheduler)
    if dry_run:
        job.preview()
        return Results(folder.root, prepared.plan, {})
    results = job.execute()
    print_summary(results, _console(quiet))
    return results


def load(path: PathLike) -> "Results":
    """The results in a run folder, as rows that `pandas.DataFrame` takes. No code in it is run."""
    from polebench.store import results

    return results.load(Path(path))


def verify(
    path: PathLike,
    *,
    rerun: bool = False,
    methods: Methods | None = None,
    workers: int | None = None,
) -> "Verification":
    """Check a run folder against the protocol's rules.

    With `rerun`, a folder that passes is also predicted again from its weights and retrained from
    its data. A user's method is rerun only if its code is given in `methods`.
    """
    from polebench.store import verify as checking

    if methods and not rerun:
        raise InputError("a method's code is used only by a rerun; add --rerun")
    verification = checking.verify(Path(path))
    if not (rerun and verification.ok):
        return verification

    from polebench.runner.execution import Executor
    from polebench.runner.rerun import Rerun
    from polebench.store.folder import RunFolder

    executor = Executor(
        RunFolder(Path(path)), _console(False, stderr=True), _workers(workers, "cpu")
    )
    return checking.Verification(verification.checks + Rerun(executor, _listed(methods)).checks())


def report(path: PathLike, *more: PathLike, out: PathLike | None = None) -> Path:
    """Write the page, tables and figures of one or more runs, and return the page's path."""
    from polebench.reporting.write import write_report

    return write_report([Path(each) for each in (path, *more)], None if out is None else Path(out))


def load_model(
    path: PathLike, method: str | type, *, variant: str | None = None, seed: int | None = None
) -> "nn.Module":
    """A stored winner, as a module from raw inputs (B, I) to a `polebench.scm.Decoded`.

    `method` is a row's label or, for a user's method, its class or `file.py:Name`; `variant` is
    the label of one of its variants. The default seed is the first that has a winner.
    """
    from polebench.runner.models import open_model
    from polebench.store.folder import RunFolder

    return open_model(RunFolder(Path(path)), method, variant, seed)[0]


def export(
    path: PathLike,
    method: str | type,
    *,
    variant: str | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
) -> Path:
    """Write the model that `load_model` gives as ONNX, and return the file's path."""
    from polebench.runner.export import export_onnx
    from polebench.store.folder import RunFolder

    target = None if out is None else Path(out)
    return export_onnx(RunFolder(Path(path)), method, variant, seed, target)


def _listed(methods: Any) -> list[object]:
    if isinstance(methods, str):
        return [name.strip() for name in methods.split(",") if name.strip()]
    return list(methods) if isinstance(methods, Sequence) else [] if methods is None else [methods]


def _workers(given: int | None, device: str) -> int:
    if given is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, 8) if device == "cpu" else 1
    if not isinstance(given, int) or given < 1:
        raise InputError(f"workers: should be a whole number of 1 or more, not {given!r}")
    return given


def _console(quiet: bool, stderr: bool = False) -> "Console":
    from polebench.console import make_console

    return make_console(stderr=stderr, quiet=quiet)
