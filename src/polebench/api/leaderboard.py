"""Submitting to the leaderboard, repeating an entry, and building the page."""

from functools import partial
from pathlib import Path

from polebench.api.arguments import PathLike
from polebench.api.running import run
from polebench.errors import InputError, printable

FOLDER = Path("leaderboard")
PAGE_FOLDER = Path("runs", "leaderboard")


def submit(path: PathLike, *, out: PathLike | None = None, method: str | None = None) -> list[Path]:
    """Verify the run of a built-in suite, write its leaderboard entries, and return their paths.

    Nothing is sent anywhere, and no code in the folder is run.

    Args:
        path: a complete run of the suite, with its published budget, seeds and settings.
        out: a `.json` file, or a folder to hold SUITE/PRESET/METHOD.json. Default: `leaderboard`.
        method: the label of the one method to submit. By default each of the user's methods gets
            an entry. If the run has no user's method, each built-in method gets one.
    """
    from polebench.leaderboard import submitting

    return submitting.submit(Path(path), FOLDER if out is None else Path(out), method)


def repeat(file: Path, first_seed: int | None = None, workers: int | None = None) -> bool:
    """Run an entry's code on fresh seeds, and mark its file as repeated if the result agrees."""
    from polebench.leaderboard import repeating

    def tell(text: str) -> None:
        print(printable(text), flush=True)

    return repeating.repeat(file, first_seed, partial(run, workers=workers), tell)


def build_page(folder: Path | None = None, out: Path | None = None) -> Path:
    """Check a folder's entries, rank them with the shipped ones, and return the page's path."""
    from polebench.leaderboard.checking import checked_entries
    from polebench.leaderboard.publishing import publish

    entries, out = folder or FOLDER, out or PAGE_FOLDER
    if out.resolve().is_relative_to(entries.resolve()):
        raise InputError(f"{entries} may hold only entries; give an --out that is outside it")
    return publish(checked_entries(entries) if folder or entries.exists() else [], out)
