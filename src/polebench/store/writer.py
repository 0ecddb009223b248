"""Writing a run folder. Only the parent writes, under one lock; a crash leaves no half file."""

import contextlib
import itertools
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from filelock import FileLock, Timeout

from polebench.errors import InputError
from polebench.schema.arrays import Arrays, hash_arrays
from polebench.schema.plan import Plan
from polebench.schema.record import Cell, RunRecord, SeedNotes
from polebench.store import folder as layout
from polebench.store.files import (
    PARTIAL,
    dump_arrays,
    dump_model,
    parse_model,
    rename,
    write_synced,
    write_whole,
)
from polebench.store.folder import RunFolder
from polebench.store.results import as_csv, load

LOCK = ".lock"
SUPERSEDED = "superseded"


class Writer:
    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder

    def plan(self, plan: Plan) -> None:
        write_whole(self.folder.path(layout.PLAN), dump_model(plan))

    def sources(self, label: str, digest: str, files: Mapping[str, bytes]) -> None:
        """Keep a user's source for readers. Nothing ever imports it from here."""
        relative = layout.sources_path(label, digest)
        if not self.folder.has(relative):
            self._directory(relative, files)

    def seed(self, seed: int, arrays: Mapping[str, Arrays], notes: list[str]) -> None:
        files = {layout.array_file(name): dump_arrays(arrays[name]) for name in layout.SEED_ARRAYS}
        hashes = {name: hash_arrays(each) for name, each in arrays.items()}
        files[layout.NOTES] = dump_model(SeedNotes(notes=notes, hashes=hashes))
        self._directory(layout.seed_path(seed), files)

    def cell(self, cell: Cell, arrays: Mapping[str, bytes]) -> None:
        files = {layout.array_file(name): content for name, content in arrays.items()}
        files[layout.CELL] = dump_model(cell)
        self._directory(layout.cell_path(cell.seed, cell.label), files)

    def supersede(self, seed: int, label: str) -> None:
        """Move a cell out of the study, without deleting it."""
        stem = f"{SUPERSEDED}/{layout.seed_path(seed)}/{layout.slug(label)}"
        names = (f"{stem}-{number}" for number in itertools.count(1))
        target = self.folder.path(next(name for name in names if not self.folder.has(name)))
        target.parent.mkdir(parents=True, exist_ok=True)
        rename(self.folder.path(layout.cell_path(seed, label)), target)

    def reinstate(self, seed: int, label: str, key: Mapping[str, str]) -> bool:
        """Bring back a superseded cell that has this key, if there is one."""
        shelf = self.folder.path(f"{SUPERSEDED}/{layout.seed_path(seed)}")
        for old in sorted(shelf.glob(f"{layout.slug(label)}-*"), reverse=True):
            with contextlib.suppress(InputError):
                relative = f"{old.relative_to(self.folder.root).as_posix()}/{layout.CELL}"
                cell = parse_model(Cell, self.folder.read(relative), relative)
                if (cell.label, cell.key) == (label, key) and cell.status != "crashed":
                    rename(old, self.folder.path(layout.cell_path(seed, label)))
                    return True
        return False

    def record(self, record: RunRecord) -> None:
        write_whole(self.folder.path(layout.record_path(record.seed)), dump_model(record))

    def results(self) -> None:
        write_whole(self.folder.path(layout.RESULTS), as_csv(load(self.folder.root)))

    def withdraw(self, seeds: list[int]) -> None:
        """Remove the derived files that are about to be out of date."""
        for relative in (layout.RESULTS, *map(layout.record_path, seeds)):
            self.folder.path(relative).unlink(missing_ok=True)

    def _directory(self, relative: str, files: Mapping[str, bytes]) -> None:
        partial = self.folder.path(relative + PARTIAL)
        shutil.rmtree(partial, ignore_errors=True)
        try:
            for name, content in files.items():
                (partial / name).parent.mkdir(parents=True, exist_ok=True)
                write_synced(partial / name, content)
            rename(partial, self.folder.path(relative))
        finally:
            shutil.rmtree(partial, ignore_errors=True)


@contextlib.contextmanager
def writing(root: Path) -> Iterator[Writer]:
    """The folder's one writer. The system frees the lock when a process dies, however it dies."""
    folder = RunFolder(root)
    try:
        root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.path(LOCK), timeout=0)
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is writing to {root}; wait, or use another --out") from None
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(
            f"{root} cannot be a run folder ({error.strerror}); change --out"
        ) from None
    try:
        yield Writer(folder)
    finally:
        lock.release()
