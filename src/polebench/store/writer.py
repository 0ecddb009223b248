"""Writing a run folder. Only the parent process writes, atomically and under one lock."""

import contextlib
import errno
import itertools
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from filelock import FileLock, Timeout

from polebench.errors import InputError
from polebench.schema.arrays import Arrays, hash_arrays
from polebench.schema.base import FORMAT_VERSION
from polebench.schema.plan import Plan, TaskInfo
from polebench.schema.record import Cell, RunRecord, SeedNotes
from polebench.store import folder as layout
from polebench.store.files import (
    PARTIAL,
    dump_arrays,
    dump_model,
    rename,
    write_synced,
    write_whole,
)
from polebench.store.folder import SUPERSEDED, RunFolder
from polebench.store.results import as_csv, load

LOCK = ".lock"
DrawnSeed = tuple[int, Mapping[str, Arrays], list[str]]
"""A seed's number, its `SEED_ARRAYS` and its notes."""


class BusyError(InputError):
    """Another run holds the folder's lock."""


class Writer:
    """Writes the files of a run folder whose lock is held."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder

    def plan(self, plan: Plan) -> None:
        write_whole(self.folder.path(layout.PLAN), dump_model(plan))

    def sources(self, relative: str, files: Mapping[str, bytes]) -> None:
        """Store a copy of a user's source for people to read. It is never imported from here."""
        if not self.folder.has(relative):
            self._directory(relative, files)

    @contextlib.contextmanager
    def adding_seeds(self, plan: Plan, drawn: Iterable[DrawnSeed]) -> Iterator[None]:
        """Write seeds to temporary folders, and move them into place if the block succeeds."""
        with contextlib.ExitStack() as staged:
            for seed, arrays, notes in drawn:
                files = {layout.array_file(name): dump_arrays(arrays[name]) for name in arrays}
                hashes = {name: hash_arrays(each) for name, each in arrays.items()}
                seed_notes = SeedNotes(
                    notes=notes, hashes=hashes, task=plan.task.seal(), study_seeds=len(plan.seeds)
                )
                files[layout.NOTES] = dump_model(seed_notes)
                staged.enter_context(self._staged(layout.seed_path(seed), files))
            yield

    def reseal(self, seed: int, task: TaskInfo) -> None:
        """Update a seed's hash of the task's description, whose notes may have changed."""
        notes = self.folder.notes(seed)
        sealed = notes.model_copy(update={"format_version": FORMAT_VERSION, "task": task.seal()})
        if sealed != notes:
            write_whole(self.folder.path(layout.notes_path(seed)), dump_model(sealed))

    def cell(self, cell: Cell, arrays: Mapping[str, bytes]) -> None:
        files = {layout.array_file(name): content for name, content in arrays.items()}
        files[layout.CELL] = dump_model(cell)
        self._directory(layout.cell_path(cell.seed, cell.label), files)

    def supersede(self, seed: int, label: str) -> None:
        """Move an outdated cell to `superseded/`, which keeps it out of the study."""
        stem = f"{SUPERSEDED}/{layout.seed_path(seed)}/{layout.slug(label)}"
        names = (f"{stem}-{number}" for number in itertools.count(1))
        target = self.folder.path(next(name for name in names if not self.folder.has(name)))
        target.parent.mkdir(parents=True, exist_ok=True)
        rename(self.folder.path(layout.cell_path(seed, label)), target)

    def reinstate(self, wanted: Mapping[tuple[int, str], Mapping[str, str]]) -> int:
        """Restore each superseded cell that has the wanted cache key, and return the count."""
        missing = dict(wanted)
        for old, cell in reversed(self.folder.superseded().items()):
            if missing.get((cell.seed, cell.label)) == cell.key and cell.status != "crashed":
                target = self.folder.path(layout.cell_path(cell.seed, cell.label))
                rename(self.folder.path(old), target)
                del missing[cell.seed, cell.label]
        return len(wanted) - len(missing)

    def record(self, record: RunRecord) -> None:
        write_whole(self.folder.path(layout.record_path(record.seed)), dump_model(record))

    def results(self) -> None:
        write_whole(self.folder.path(layout.RESULTS), as_csv(load(self.folder.root)))

    def withdraw(self, seeds: list[int]) -> None:
        """Remove `results.csv` and these seeds' `run.json`, which are about to become stale."""
        for relative in (layout.RESULTS, *map(layout.record_path, seeds)):
            self.folder.path(relative).unlink(missing_ok=True)

    def _directory(self, relative: str, files: Mapping[str, bytes]) -> None:
        with self._staged(relative, files):
            pass

    @contextlib.contextmanager
    def _staged(self, relative: str, files: Mapping[str, bytes]) -> Iterator[None]:
        """Write a folder under a temporary name, and rename it if the block raises no error."""
        partial = self.folder.path(relative + PARTIAL)
        shutil.rmtree(partial, ignore_errors=True)
        try:
            for name, content in files.items():
                (partial / name).parent.mkdir(parents=True, exist_ok=True)
                write_synced(partial / name, content)
            yield
            rename(partial, self.folder.path(relative))
        finally:
            shutil.rmtree(partial, ignore_errors=True)


@contextlib.contextmanager
def locked(root: Path) -> Iterator[None]:
    """Make a run folder and hold its lock. The system frees the lock if the process dies."""
    try:
        made = [each for each in (root, *root.parents) if not each.exists()]
        root.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(
            f"{root} cannot be a run folder ({error.strerror}); change --out"
        ) from None
    try:
        with _acquire(RunFolder(root)):
            yield
    except InputError as error:  # A refused run should leave no empty folder behind.
        ours = made and not isinstance(error, BusyError)
        if ours and {each.name for each in root.iterdir()} <= {LOCK}:
            with contextlib.suppress(OSError):
                (root / LOCK).unlink(missing_ok=True)
                for each in made:
                    each.rmdir()
        raise


def _acquire(folder: RunFolder) -> contextlib.AbstractContextManager[object]:
    # A soft lock (a file's mere existence) would outlive a killed run and block all later ones.
    lock = FileLock(folder.path(LOCK), timeout=0, fallback_to_soft=False)
    try:
        return lock.acquire()
    except Timeout:
        raise BusyError(
            f"another run is writing to {folder.root}; wait, or use another --out"
        ) from None
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise
        raise InputError(
            f"{folder.root} cannot be locked ({error.strerror}); give an --out that you may write "
            "to, on a file system with flock, and move the folder afterwards"
        ) from None
