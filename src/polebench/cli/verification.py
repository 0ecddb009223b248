"""Printing what `verify` found."""

from polebench.console import make_console
from polebench.errors import printable
from polebench.store.verify import Verification

_SHOWN_PROBLEMS = 5


def show(verification: Verification) -> None:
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
    failed = dict.fromkeys(check.rule for check in verification.checks if not check.ok)
    passed = "Passed. This shows that the folder is consistent, not that it is authentic."
    console.print(f"Failed: {', '.join(failed)}." if failed else passed, style="bold")
