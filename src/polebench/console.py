"""The terminal, set so that users' text is never read as markup."""

from rich.console import Console

WIDTH = 100


def make_console(*, stderr: bool = False, quiet: bool = False) -> Console:
    console = Console(stderr=stderr, quiet=quiet, markup=False, emoji=False, highlight=False)
    console.soft_wrap = stderr  # A message stays one line, to be searched for in a log.
    if not console.is_terminal or console.width > WIDTH:
        console.width = WIDTH
    return console
