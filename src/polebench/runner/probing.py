"""A few steps before the real ones: to catch a wrong shape, and to estimate the time."""

import itertools
import time

import numpy as np
import torch

from polebench.errors import InputError
from polebench.methods import BUILTIN
from polebench.runner.planning import Prepared
from polebench.schema.plan import Row
from polebench.training.batches import TrainingRows
from polebench.training.cohort import Cohort
from polebench.training.environment import repeatable
from polebench.training.search import COHORT_TRIALS, Searcher
from polebench.training.space import search_points

_PROBE_ROWS = 2048
_TIMED_STEPS = 20


def check_own_methods(prepared: Prepared) -> None:
    """Refuse a module that does not fit the interface. Other errors fail only its own cells."""
    for row in prepared.plan.rows:
        if row.custom:
            try:
                with repeatable():
                    cohort, rows = probe_cohort(prepared, row, "cpu", "torch")
                    cohort.gradient(next(rows.batches(1, np.random.default_rng(0))))
            except InputError:
                raise
            except (Exception, SystemExit):
                continue


def cell_seconds(prepared: Prepared, row: Row, device: str, engine: str) -> float | None:
    """About how long the row trains on one seed, from a few timed steps; None if unknown."""
    if not row.learned:
        return 0.0
    try:
        with repeatable():
            cohort, rows = probe_cohort(prepared, row, device, engine)
            optimizer = cohort.optimizer(prepared.plan.training.clip)
            marks = []
            for batch in rows.batches(_TIMED_STEPS, np.random.default_rng(0)):
                losses, gradient = cohort.gradient(batch)
                optimizer.step(gradient, 0.0)
                losses.tolist()  # Waits for a GPU.
                marks.append(time.perf_counter())
    except Exception:
        return None
    step = float(np.median([after - before for before, after in itertools.pairwise(marks)]))
    return step / cohort.trials * row.trials * row.steps


def probe_cohort(
    prepared: Prepared, row: Row, device: str, engine: str
) -> tuple[Cohort, TrainingRows]:
    first, provided = prepared.first, prepared.methods.get(row.label)
    method = provided.method if provided else BUILTIN[row.method]
    few = first.data.take(first.split.train[:_PROBE_ROWS])
    searcher = Searcher(method, row, prepared.plan, first.seed, (few, few), torch.device(device))
    points = dict(enumerate(search_points(row, first.seed)[:COHORT_TRIALS]))
    probe = next(searcher.rows.batches(1, np.random.default_rng(0)))
    return searcher.builder.cohort(points, probe, engine), searcher.rows
