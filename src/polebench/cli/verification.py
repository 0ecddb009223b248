"""`polebench verify`, and how it prints what it found."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from polebench import api
from polebench.cli.flags import FAILED, flag, folder_argument, workers_flag
from polebench.errors import printable

if TYPE_CHECKING:
    from polebench.audit.findings import Verification

_SHOWN_PROBLEMS = 5


@click.command()
@folder_argument
@click.option("--rerun", is_flag=True, help="Also predict again from the weights, and retrain.")
@flag("--method", "file.py:Name", "Your own method, so that --rerun includes it.", multiple=True)
@workers_flag
def verify(folder: Path, rerun: bool, method: tuple[str, ...], workers: int | None) -> None:
    """Check that a run kept the protocol's rules."""
    verification = api.verify(folder, rerun=rerun, methods=method, workers=workers)
    show(verification)
    if not verification.ok:
        sys.exit(FAILED)


def show(verification: "Verification") -> None:
    from polebench.console import make_console  # Late, so that `--help` is quick.

    console = make_console()
    console.soft_wrap = True
    for check in verification.checks:
        status, style = ("ok", "") if check.ok else ("FAILED", "bold red")
        console.print(
            printable(f"{check.rule:6}{status:7}{check.basis:11}{check.fact}"), style=style
        )
        for problem in check.problems[:_SHOWN_PROBLEMS]:
            console.print(f"{'':6}{check.rule}: {printable(problem)}")
        if (more := len(check.problems) - _SHOWN_PROBLEMS) > 0:
            console.print(f"{'':6}and {more} more")
    console.print(printable(_last_line(verification)), style="bold")


def _last_line(verification: "Verification") -> str:
    if failed := dict.fromkeys(check.rule for check in verification.checks if not check.ok):
        return f"Failed: {', '.join(failed)}."
    but = f", but {'; and '.join(verification.reservations)}" if verification.reservations else ""
    return f"Passed{but}. This shows that the folder is consistent, not that it is authentic."
