"""A suite's folder, which holds a manifest, one `results.csv` and a run folder for each part."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from polebench.schema.suite import Manifest, Part
from polebench.store.files import parse_model
from polebench.store.folder import MANIFEST, PLAN, RESULTS, RunFolder, slug
from polebench.store.results import Results, TidyRow, TidyRows, load

RESERVED_NAMES = ("report", "export")


class SuiteResults(TidyRows):
    """The rows of a suite's `results.csv`, whose `suite` column names the part.

    Attributes:
        path: the suite's folder.
        manifest: what `suite.json` holds.
        parts: each part's `Results`, by name. A part that has not begun is absent.
    """

    def __init__(self, path: Path, manifest: Manifest, parts: Mapping[str, Results]) -> None:
        self.path = path
        self.manifest = manifest
        self.parts = dict(parts)

    @property
    def unfinished(self) -> list[tuple[str, int, str]]:
        """The part, seed and label of each cell that crashed or has not run."""
        return [(name, *cell) for name, part in self.parts.items() for cell in part.unfinished]

    def __repr__(self) -> str:
        return f"<SuiteResults of {self.manifest.name}: {len(self.parts)} parts in {self.path}>"

    @cached_property
    def _rows(self) -> list[TidyRow]:
        return [row for part in self.parts.values() for row in part]


def is_suite(path: str | Path) -> bool:
    return RunFolder(Path(path)).has(MANIFEST)


def read_manifest(folder: RunFolder) -> Manifest:
    return parse_model(Manifest, folder.read(MANIFEST), str(folder.root / MANIFEST))


def part_folder(folder: RunFolder, part: Part) -> RunFolder:
    return RunFolder(folder.path(slug(part.name)))


def load_suite(path: str | Path) -> SuiteResults:
    """Return the results stored in a suite's folder. No code in it is run."""
    folder = RunFolder(Path(path))
    manifest, parts = read_manifest(folder), {}
    for part in manifest.parts:
        own = part_folder(folder, part)
        # A run that was killed early has written neither this part nor `results.csv`.
        if part.study and (own.has(PLAN) or folder.has(RESULTS)):
            parts[part.name] = load(own.root)
    return SuiteResults(folder.root, manifest, parts)
