"""Each method's errors by block of rows, for the verdicts of a study on fixed data."""

import numpy as np

from polebench.schema.plan import FALLBACK
from polebench.scoring.blocks import assign_blocks, block_sums
from polebench.scoring.buckets import slices
from polebench.scoring.metrics import Errors, constant_prediction
from polebench.store.folder import RunFolder
from polebench.store.results import Results


def read_block_sums(results: Results) -> dict[str, np.ndarray]:
    """Return the claim metric's sums by label, from the predictions of a finished study."""
    folder, plan = RunFolder(results.path), results.plan
    data = folder.dataset(plan.seeds[0]).without_noise()
    masks = slices(data.distance, plan.task.edges, plan.task.gap)
    claimed = masks.get(plan.training.claim_bucket, False) & ~data.bottom
    tests = [folder.split(seed, len(data)).test for seed in plan.seeds]
    blocks = assign_blocks([rows[claimed[rows]] for rows in tests], data.group)

    def errors(label: str, seed: int, rows: np.ndarray) -> np.ndarray:
        record, test = results.records[seed], data.take(rows)
        if label == FALLBACK or record.cells[label].status == "diverged":
            answers = constant_prediction(record.invalid_policy, len(test))
        else:
            answers = folder.prediction(seed, label, "test", test)
        each_row = Errors.of(test, answers, record.invalid_policy)
        return each_row.claimed(plan.training.claim_metric)[claimed[rows]]

    seeds = list(zip(plan.seeds, tests, strict=True))
    return {
        label: block_sums(blocks, [errors(label, seed, rows) for seed, rows in seeds])
        for label in (FALLBACK, *(spec.label for spec in plan.rows))
    }
