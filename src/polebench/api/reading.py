"""Loading, verifying and reporting a run. Only a rerun needs torch."""

from pathlib import Path
from typing import TYPE_CHECKING

from polebench.api.arguments import Methods, PathLike, console_for, listed, worker_count
from polebench.errors import InputError

if TYPE_CHECKING:
    from polebench.audit.findings import Verification
    from polebench.store.results import Results


def load(path: PathLike) -> "Results":
    """Return a run's results, as rows that `pandas.DataFrame` takes. No code in it is run."""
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

    With `rerun`, a folder that passes is also drawn again from its seeds, predicted again from its
    weights and retrained. A user's method is rerun only if its code is given in `methods`; the
    result's `reservations` say what was not repeated bit for bit.
    """
    from polebench.audit import verify as checking

    if methods and not rerun:
        raise InputError("a method's code is used only by a rerun; add --rerun")
    verification = checking.verify(Path(path))
    if not (rerun and verification.ok):
        return verification

    from polebench.audit.rerun import Rerun
    from polebench.runner.execution import Executor
    from polebench.runner.local import LocalPool
    from polebench.store.folder import RunFolder

    log = console_for(False, stderr=True)
    with LocalPool(worker_count(workers, "cpu"), warn=log.print) as pool:
        executor = Executor(RunFolder(Path(path)), log, pool)
        rerun_checks = Rerun(executor, listed(methods)).checks()
    return checking.Verification(verification.checks + rerun_checks)


def report(path: PathLike, *more: PathLike, out: PathLike | None = None) -> Path:
    """Write the page, tables and figures of one or more runs, and return the page's path."""
    from polebench.reporting.write import write_report

    return write_report([Path(each) for each in (path, *more)], None if out is None else Path(out))
