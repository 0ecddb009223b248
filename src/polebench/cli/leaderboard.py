"""The commands of the leaderboard."""

import sys
from pathlib import Path

import click

from polebench.api import leaderboard as api
from polebench.cli.flags import FAILED, count, flag, workers_flag


@click.command()
@click.argument("run", type=Path)
@flag("--out", "FILE|DIR", "A .json file, or a folder. Default: leaderboard/.", Path)
@flag("--method", "LABEL", "Default: each of your own methods.")
def submit(run: Path, out: Path | None, method: str | None) -> None:
    """Verify the run of a built-in suite, and write its leaderboard entries.

    An entry holds a method's scores and its source. Nothing is sent anywhere: to publish one, add
    its file by pull request.
    """
    for file in api.submit(run, out=out, method=method):
        print(file)


@click.command()
@click.argument("file", type=Path)
@count("--first-seed", "To resume an earlier attempt. Default: a random one.")
@workers_flag
def repeat(file: Path, first_seed: int | None, workers: int | None) -> None:
    """Run the code in a leaderboard entry, to confirm its scores.

    For maintainers. This runs a contributor's code with your permissions, so read the code first.
    The method and EpsEnsemble are run on fresh seeds. If the result agrees with the entry, FILE is
    marked as repeated; otherwise FILE is unchanged, and the exit status is 1.
    """
    if not api.repeat(file, first_seed, workers):
        sys.exit(FAILED)


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=Path)
@flag("--out", "DIR", "Default: runs/leaderboard.", Path)
def leaderboard(folder: Path | None, out: Path | None) -> None:
    """Check the entries and write the leaderboard as HTML and Markdown.

    The entries in DIR (default: leaderboard/) are ranked among the built-in methods. None of their
    code is run.
    """
    print(api.build_page(folder, out))


COMMANDS = (submit, repeat, leaderboard)
