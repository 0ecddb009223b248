"""`verify --rerun`: predictions from the stored weights, and cells from the stored data."""

import contextlib
import math
import statistics
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from scipy.special import stdtrit

from polebench.methods import BUILTIN
from polebench.methods.base import AnalyticMethod
from polebench.runner.cell import Answerer, Computed, Job, Predict
from polebench.runner.execution import Executor
from polebench.runner.keys import cell_key
from polebench.runner.models import own_rows, stored_model
from polebench.runner.rows import Provided, provide
from polebench.schema.arrays import Prediction, hash_arrays, unnest
from polebench.schema.plan import Row
from polebench.schema.record import Cell
from polebench.scoring.metrics import claim_score, constant_prediction
from polebench.store.derive import StoredSeed
from polebench.store.files import parse_arrays
from polebench.store.results import load
from polebench.store.verify import Check
from polebench.tasks.restore import restore_task
from polebench.training.environment import choose_engine, environment, repeatable

FALSE_ALARMS = 0.01
"""The chance that an honest study fails, were retraining as variable as a change of seed."""
LEAST_SEEDS = 3
_CLOSE_SHARE = 0.99
_CLOSE_SCORE = 0.02
_NEGLIGIBLE = 1e-20


class Rerun:
    def __init__(self, executor: Executor, own_methods: Sequence[object]) -> None:
        self.executor, self.folder = executor, executor.folder
        self.results = load(self.folder.root)
        self.plan = self.results.plan
        self.methods = {
            row.label: Provided(BUILTIN[row.method])
            for row in self.plan.rows
            if not row.custom and row.method in BUILTIN
        }
        for provided in map(provide, own_methods):
            self.methods |= {row.label: provided for row in own_rows(self.plan, provided)}
        self._found: dict[str, list[str | None]] = {}

    def checks(self) -> list[Check]:
        jobs = {}
        for seed, record in self.results.records.items():
            stored = StoredSeed(self.folder, self.plan, seed)
            for row in self.plan.rows:
                if row.label in self.methods:
                    cell = record.cells[row.label]
                    job = jobs[seed, row.label] = self._job(stored, row, cell)
                    if cell.status == "ok":
                        self._repredict(stored, row, cell, _same_conditions(job, cell))
        with contextlib.closing(self.executor.run(list(jobs.values()))) as results:
            for computed in results:
                self._compare(jobs[computed.cell.seed, computed.cell.label], computed)
        checks = [
            Check("rerun", f"{fact} ({len(found)} cells).", "recomputed", [p for p in found if p])
            if fact != _UNJUDGED
            else Check("rerun", f"{fact} ({len(found)} cells).", "declared")
            for fact, found in self._found.items()
        ]
        for row in self.plan.rows:
            if row.label not in self.methods:
                fact = f"{row.label} was not rerun: its code runs only if given with --method."
                checks.append(Check("rerun", fact, "declared"))
        return checks

    def _job(self, stored: StoredSeed, row: Row, cell: Cell) -> Job:
        provided = self.methods[row.label]
        row = row.model_copy(update={"source_digest": provided.source_digest})
        asked = "auto" if cell.key.get("engine", "").startswith("fused") else "torch"
        engine = choose_engine(asked, torch.device("cpu"))
        key = cell_key(self.plan, row, stored.hashes, "cpu", engine)
        return Job(self.plan, row, stored.seed, key, provided.code, "cpu", engine)

    def _repredict(self, stored: StoredSeed, row: Row, cell: Cell, exact: bool) -> None:
        method = self.methods[row.label].method
        if isinstance(method, AnalyticMethod):
            predict: Predict = partial(method.answer, settings=row.fixed)
        else:
            predict = stored_model(stored, row, method).predict
        parts = {
            name: stored.data.take(getattr(stored.split, name)) for name in ("validation", "test")
        }
        answerer = Answerer(restore_task(self.plan.task), row, predict)
        with repeatable():
            arrays = answerer.arrays(parts, stored.paths if exact else {})
        if exact:
            fact = "The stored weights give the stored predictions and rollouts, bit for bit"
            same = all(hash_arrays(each) == cell.files.get(name) for name, each in arrays.items())
        else:
            fact = "The stored weights give the stored predictions, up to rounding"
            old = self.folder.prediction(stored.seed, row.label, "test", parts["test"])
            new = Prediction(**unnest("test", arrays["predictions"]))
            slack = 1e-3 * (stored.policy.relative_scale or 1.0)
            close = np.isclose(old.value, new.value, 1e-2, slack, equal_nan=True).all(axis=1)
            # A few rows can rule the score, so it has to agree as well.
            before, now = (
                claim_score(self.plan, parts["test"], each, stored.policy) or 0.0
                for each in (old, new)
            )
            same = math.isclose(before, now, rel_tol=_CLOSE_SCORE, abs_tol=_NEGLIGIBLE)
            same &= bool((close & (old.valid == new.valid)).mean() >= _CLOSE_SHARE)
        self._note(fact, cell, None if same else "they give others")

    def _compare(self, job: Job, computed: Computed) -> None:
        old, new = self.results.records[job.seed].cells[job.row.label], computed.cell
        if _same_conditions(job, old) or new.status == "crashed":
            same = (old.files, old.search) == (new.files, new.search)
            problem = new.cause if new.status == "crashed" else "its results differ"
            self._note(
                "Retraining gives the same cell, bit for bit", old, None if same else problem
            )
            return
        training = self.plan.training
        scores = {
            seed: _log(
                self.results.value(
                    seed, job.row.label, training.claim_metric, training.claim_bucket
                )
            )
            for seed in self.results.records
        }
        if len(scores) < LEAST_SEEDS:
            self._note(_UNJUDGED, old, None)
            return
        miss = abs(_log(self._test_score(job, computed)) - scores[job.seed])
        cells = len(scores) * len(self.plan.rows)
        spreads = math.sqrt(2) * stdtrit(len(scores) - 1, 1 - FALSE_ALARMS / (2 * cells))
        within = miss <= spreads * statistics.stdev(scores.values()) + _CLOSE_SCORE
        fact = "Retraining with other code or on another machine lands within the spread over seeds"
        self._note(
            fact, old, None if within else f"its score moves by a factor of {math.exp(miss):.3g}"
        )

    def _test_score(self, job: Job, computed: Computed) -> float | None:
        stored = StoredSeed(self.folder, self.plan, job.seed)
        test = stored.data.take(stored.split.test)
        answers = constant_prediction(stored.policy, len(test), valid=False)
        if computed.cell.status == "ok":
            answers = Prediction(**unnest("test", parse_arrays(computed.files["predictions"], "")))
        return claim_score(self.plan, test, answers, stored.policy)

    def _note(self, fact: str, cell: Cell, problem: str | None) -> None:
        self._found.setdefault(fact, []).append(
            problem and f"seed {cell.seed}: {cell.label}: {problem}"
        )


_UNJUDGED = (
    f"Retraining with other code or on another machine needs {LEAST_SEEDS} seeds to judge by; "
    "the stored results stand as declared"
)


def _same_conditions(job: Job, cell: Cell) -> bool:
    """Whether the design promises the same bits."""
    here = environment(torch.device("cpu"), job.engine if job.row.learned else "")
    return job.key == cell.key and here == cell.environment


def _log(score: float | None) -> float:
    return math.log(max(score or 0.0, _NEGLIGIBLE))
