"""One seed of a run folder. Each file is read when it is first needed."""

from dataclasses import dataclass
from functools import cached_property

from polebench.schema.arrays import Arrays, Dataset, Split, hash_arrays
from polebench.schema.plan import Plan
from polebench.schema.record import Cell, InvalidPolicy
from polebench.scoring.errors import invalid_policy
from polebench.store.folder import RunFolder


@dataclass(frozen=True)
class StoredSeed:
    folder: RunFolder
    plan: Plan
    seed: int

    @cached_property
    def data(self) -> Dataset:
        return self.folder.dataset(self.seed)

    @cached_property
    def split(self) -> Split:
        return self.folder.split(self.seed, len(self.data))

    def part(self, name: str) -> Dataset:
        """Return the `train`, `validation` or `test` rows."""
        return self.data.take(getattr(self.split, name))

    @cached_property
    def policy(self) -> InvalidPolicy:
        return invalid_policy(self.plan, self.part("train"))

    @cached_property
    def paths(self) -> Arrays:
        return self.folder.seed_arrays(self.seed, "paths")

    @cached_property
    def hashes(self) -> dict[str, str]:
        """The hashes of the dataset, the split and the paths, as a cell's cache key holds them."""
        arrays = {"dataset": self.data.arrays(), "split": self.split.arrays(), "paths": self.paths}
        return {name: hash_arrays(each) for name, each in arrays.items()}

    @cached_property
    def clean_hash(self) -> str | None:
        """The hash of the dataset before noise was added, if any was."""
        clean = self.data.without_noise()
        return None if clean is self.data else hash_arrays(clean.arrays())

    @cached_property
    def cells(self) -> dict[str, Cell]:
        stored = {spec.label: self.folder.cell(self.seed, spec.label) for spec in self.plan.rows}
        return {label: cell for label, cell in stored.items() if cell}
