"""The numbers that claims rest on, read from a study's records, one per planned seed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from polebench.schema.plan import FALLBACK, Plan
from polebench.schema.record import Cell, RunRecord, Trial
from polebench.scoring.blocks import row_variance
from polebench.scoring.statistics import Paired, compare, geometric_mean


def winning_trial(cell: Cell) -> Trial | None:
    search = cell.search
    if search is None or search.winner is None or not 0 <= search.winner < len(search.trials):
        return None
    return search.trials[search.winner]


@dataclass(frozen=True)
class Scores:
    """A study's records, as claims read them.

    Args:
        plan: the study.
        records: each seed's record.
        block_sums: by label, the errors by seed and block of rows. Verdicts need them where the
            seeds share their rows.
    """

    plan: Plan
    records: Mapping[int, RunRecord]
    block_sums: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def shares_rows(self) -> bool:
        """Whether several seeds have one and the same dataset, noise aside."""
        hashes = {record.rows_hash for record in self.records.values()}
        return len(hashes) < len(self.records)

    @property
    def blocks(self) -> int:
        """How many independent blocks the shared test rows make."""
        return max((sums.shape[1] for sums in self.block_sums.values()), default=0)

    def cells(self, label: str) -> dict[int, Cell]:
        """Return a row's finished cells by seed, diverged ones included."""
        return {
            seed: cell
            for seed in self.plan.seeds
            if seed in self.records
            and (cell := self.records[seed].cells.get(label))
            and cell.status != "crashed"
        }

    def diverged(self, label: str) -> list[int]:
        return [seed for seed, cell in self.cells(label).items() if cell.status == "diverged"]

    def by_seed(self, label: str, metric: str, bucket: str = "all") -> dict[int, float]:
        """Return a metric on the seeds where it is not null."""
        found = {
            seed: self.records[seed].metrics.get(label, {}).get(bucket, {}).get(metric)
            for seed in (self.records if label == FALLBACK else self.cells(label))
        }
        return {seed: value for seed, value in found.items() if value is not None}

    def mean(self, label: str, metric: str, bucket: str = "all") -> float | None:
        values = list(self.by_seed(label, metric, bucket).values())
        if not values:
            return None
        # Dividing first cannot overflow; the clamp keeps a rate of 1 on every seed exactly 1.
        return max(min(values), min(sum(value / len(values) for value in values), max(values)))

    def claimed(self, label: str) -> list[float | None]:
        """Return the claim metric on each planned seed; a diverged cell takes the fallback's."""
        claim = self.plan.training.claim_metric, self.plan.training.claim_bucket
        own, fallback = self.by_seed(label, *claim), self.by_seed(FALLBACK, *claim)
        diverged = self.diverged(label)
        return [(fallback if seed in diverged else own).get(seed) for seed in self.plan.seeds]

    def typical(self, label: str) -> float | None:
        """Return the geometric mean of `claimed`."""
        values = [value for value in self.claimed(label) if value is not None]
        return geometric_mean(values) if values else None

    def paired(self, label: str, other: str) -> Paired | None:
        rows = None
        if self.blocks > 1:
            rows = row_variance(self.block_sums[label], self.block_sums[other])
        return compare(self.claimed(label), self.claimed(other), rows)

    def validation(self, label: str) -> float:
        """Return the geometric mean of the winners' validation scores; infinite if one lacks it."""
        winners = [winning_trial(cell) for cell in self.cells(label).values()]
        scores = [trial.score for trial in winners if trial and trial.score is not None]
        return geometric_mean(scores) if scores and len(scores) == len(winners) else math.inf
