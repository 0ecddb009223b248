"""Submitting a method to the leaderboard."""

from pathlib import Path

from polebench.api.arguments import PathLike

FOLDER = Path("leaderboard")


def submit(path: PathLike, *, out: PathLike | None = None, method: str | None = None) -> list[Path]:
    """Verify the run of a built-in suite, write its leaderboard entries, and return their paths.

    Nothing is sent anywhere, and no code in the folder is run.

    Args:
        path: a complete run of the suite, on its published terms.
        out: a `.json` file, or a folder to hold SUITE/PRESET/METHOD.json. Default: `leaderboard`.
        method: the label of the one method to submit. By default each of the user's own gets an
            entry; in a run that has none, each built-in method does.
    """
    from polebench.leaderboard import submitting

    return submitting.submit(Path(path), FOLDER if out is None else Path(out), method)
