"""The terminal console, configured so that users' text is never read as markup."""

import os

from rich.console import Console

WIDTH = 100


class _PatientConsole(Console):
    def on_broken_pipe(self) -> None:
        """Keep running silently when the output pipe closes, as in `polebench run | head`."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def make_console(*, stderr: bool = False, quiet: bool = False) -> Console:
    console = _PatientConsole(
        stderr=stderr, quiet=quiet, markup=False, emoji=False, highlight=False
    )
    console.soft_wrap = stderr  # A message stays one line, to be searched for in a log.
    if not console.is_terminal or console.width > WIDTH:
        console.width = WIDTH
    return console
