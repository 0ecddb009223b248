"""The error of each test row, from the stored predictions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from polebench.errors import InputError
from polebench.reporting.figures.drawing import loggable
from polebench.reporting.summary import Summary
from polebench.schema.arrays import Dataset, Prediction
from polebench.schema.plan import FALLBACK
from polebench.schema.record import RunRecord
from polebench.scoring.errors import Errors, constant_prediction
from polebench.store.folder import RunFolder, record_path

_ENOUGH_ROWS = 400_000
"""No more seeds are read after this many test rows, as they would not change a figure."""


@dataclass(frozen=True)
class Sample:
    """One method's errors and confidences on the test rows of one seed."""

    distance: np.ndarray
    errors: Errors
    confidence: np.ndarray | None
    threshold: float | None
    """The calibrated confidence below which it refuses."""


Samples = dict[str, list[Sample]]
"""Each method's samples, one per seed, keyed by label. The fallback comes last."""


def read_samples(summary: Summary) -> Samples:
    folder = RunFolder(summary.results.path)
    labels = [spec.label for spec in summary.plan.rows]
    found: Samples = {label: [] for label in (*labels, FALLBACK)}
    for seed, record in summary.results.records.items():
        if sum(len(sample.distance) for sample in found[FALLBACK]) >= _ENOUGH_ROWS:
            break
        data = folder.dataset(seed)
        test = data.take(folder.split(seed, len(data)).test)
        if len(record.invalid_policy.fallback) != test.targets.shape[1]:
            file = folder.root / record_path(seed)
            raise InputError(f"{file} has a fallback that does not fit the targets; restore it")
        for label in labels:
            if (cell := record.cells.get(label)) and cell.status == "ok":
                prediction = folder.prediction(seed, label, "test", test)
                threshold = cell.search.threshold if cell.search else None
                found[label].append(_sample(record, test, prediction, threshold))
        fallback = constant_prediction(record.invalid_policy, len(test))
        found[FALLBACK].append(_sample(record, test, fallback, None))
    return {label: samples for label, samples in found.items() if samples}


def mean_error(by_seed: ArrayLike) -> np.ndarray:
    """Return the pointwise geometric mean of the seeds' curves, ignoring missing points."""
    logs = np.ma.masked_invalid(np.log(loggable(by_seed)))
    return np.exp(logs.mean(axis=0).filled(np.nan))


def _sample(
    record: RunRecord, test: Dataset, prediction: Prediction, threshold: float | None
) -> Sample:
    errors = Errors(test, prediction, record.invalid_policy)
    return Sample(test.distance, errors, prediction.confidence, threshold)
