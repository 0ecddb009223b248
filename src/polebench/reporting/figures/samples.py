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
"""Further seeds would cost time and memory, and would not change a figure."""


@dataclass(frozen=True)
class Sample:
    """One method on one seed's test rows."""

    distance: np.ndarray
    errors: Errors
    confidence: np.ndarray | None
    threshold: float | None
    """The calibrated confidence below which it refuses."""


Samples = dict[str, list[Sample]]
"""By label, with the fallback last."""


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
    """Return the geometric mean of the seeds' curves, each point over the seeds that have it."""
    logs = np.ma.masked_invalid(np.log(loggable(by_seed)))
    return np.exp(logs.mean(axis=0).filled(np.nan))


def _sample(
    record: RunRecord, test: Dataset, prediction: Prediction, threshold: float | None
) -> Sample:
    errors = Errors(test, prediction, record.invalid_policy)
    return Sample(test.distance, errors, prediction.confidence, threshold)
