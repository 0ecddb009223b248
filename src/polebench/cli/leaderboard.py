"""The commands of the leaderboard."""

from pathlib import Path

import click

from polebench import api
from polebench.cli.flags import flag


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


COMMANDS = (submit,)
