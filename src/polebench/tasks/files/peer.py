"""A ZeroProofML dataset as a task, with its own split and bucket edges."""

from pathlib import Path

import numpy as np
from pydantic import JsonValue

from polebench import robots
from polebench.readers.peer import read_peer_dataset
from polebench.schema.arrays import Dataset, Split
from polebench.schema.study import Ground
from polebench.tasks.builtin.arm import ArmTask, training_side
from polebench.tasks.splits import leading_split


class PeerTask(ArmTask):
    options: tuple[str, ...] = ()
    split_description = "as the file says: its first rows train, and the rest test"

    def __init__(self, path: Path) -> None:
        self.file = read_peer_dataset(path)
        chain = robots.planar_chain(self.file.lengths)
        super().__init__(path.stem, robots.make_arm(chain, length_scale=1.0))
        self.edges = self.file.edges
        self.fixed_size = len(self.file.joints)
        if self.file.damping != robots.DAMPING:
            self.labels = "the file's"
            self.notes = ("The labels are the file's own; DLS need not reproduce them.",)
        if self.file.damping is None:  # Clipped labels are not linear in dx.
            self.ground = Ground(features="plain")

    def sample(self, count: int, rng: np.random.Generator) -> Dataset:
        inputs = np.hstack([self.file.joints, self.file.displacements])
        side = training_side(self.arm.jacobian(self.file.joints))
        return Dataset(inputs, self.file.steps, self.file.distance, side=side)

    def split(self, data: Dataset, rng: np.random.Generator) -> Split:
        return leading_split(data, self.edges, self.file.train_count, rng)

    def details(self) -> dict[str, JsonValue]:
        return super().details() | {
            "damping": self.file.damping,
            "train_rows": self.file.train_count,
        }
