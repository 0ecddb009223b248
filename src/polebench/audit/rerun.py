"""`verify --rerun`: predictions from the stored weights, and cells from the stored data."""

import collections
import contextlib
from collections.abc import Sequence

import torch

from polebench.audit.agreement import LEAST_SEEDS, same_answers, within_spread
from polebench.audit.verify import Basis, Check
from polebench.entrants import enter
from polebench.methods.builtin import BUILTIN
from polebench.models.loading import own_rows, stored_model
from polebench.runner.answering import Answerer
from polebench.runner.cell import Computed, Job
from polebench.runner.environment import choose_engine, environment, repeatable
from polebench.runner.execution import Executor
from polebench.runner.keys import cell_key
from polebench.runner.records import ScoredSeed
from polebench.schema.arrays import Prediction, hash_arrays, unnest
from polebench.schema.plan import Row
from polebench.schema.record import Cell
from polebench.scoring.metrics import claim_score, constant_prediction
from polebench.store.files import parse_arrays
from polebench.store.results import load
from polebench.tasks.restore import restore_task

_PREDICTS_EXACTLY = "The stored weights give the stored predictions and rollouts, bit for bit"
_PREDICTS_CLOSELY = "The stored weights give the stored predictions, up to rounding"
_RETRAINS_EXACTLY = "Retraining gives the same cell, bit for bit"
_RETRAINS_CLOSELY = "With other code or on another CPU, retraining is within the spread over seeds"
_UNJUDGED = f"With other code or on another CPU, retraining takes {LEAST_SEEDS} seeds to judge"


class Rerun:
    """Repeats the cells of a folder that has passed `verify`, and compares the results."""

    def __init__(self, executor: Executor, own_methods: Sequence[object]) -> None:
        self.executor, self.folder = executor, executor.folder
        self.results = load(self.folder.root)
        self.plan = self.results.plan
        self.methods = {
            row.label: enter(row.method)
            for row in self.plan.rows
            if not row.custom and row.method in BUILTIN
        }
        for entrant in map(enter, own_methods):
            self.methods |= {
                row.label: entrant for row in own_rows(self.folder, self.plan, entrant)
            }
        self._cells: collections.Counter[str] = collections.Counter()
        self._problems: dict[str, list[str]] = collections.defaultdict(list)

    def checks(self) -> list[Check]:
        jobs = {}
        for seed, record in self.results.records.items():
            stored = ScoredSeed(self.folder, self.plan, seed)
            for row in self.plan.rows:
                if row.label in self.methods:
                    cell = record.cells[row.label]
                    job = jobs[seed, row.label] = self._job(stored, row, cell)
                    if cell.status == "ok":
                        self._predict_again(stored, row, cell, _same_conditions(job, cell))
        with contextlib.closing(self.executor.run(list(jobs.values()))) as results:
            for computed in results:
                self._compare(jobs[computed.cell.seed, computed.cell.label], computed)
        checks = []
        for fact, cells in self._cells.items():
            basis: Basis = "declared" if fact == _UNJUDGED else "recomputed"
            checks.append(Check("rerun", f"{fact} ({cells} cells).", basis, self._problems[fact]))
        for row in self.plan.rows:
            if row.label not in self.methods:
                fact = f"{row.label} was not rerun: its code runs only if given with --method."
                checks.append(Check("rerun", fact, "declared"))
        return checks

    def _job(self, stored: ScoredSeed, row: Row, cell: Cell) -> Job:
        entrant = self.methods[row.label]
        row = row.model_copy(update={"source_digest": entrant.source_digest})
        asked = "auto" if cell.key.get("engine", "").startswith("fused") else "torch"
        engine = choose_engine(asked, torch.device("cpu"))
        key = cell_key(self.plan, row, stored.hashes, "cpu", engine)
        return Job(self.plan, row, stored.seed, key, entrant.code, "cpu", engine)

    def _predict_again(self, stored: ScoredSeed, row: Row, cell: Cell, exact: bool) -> None:
        model = stored_model(stored, row, self.methods[row.label].method)
        answerer = Answerer(restore_task(self.plan.task), row, model)
        train, validation, test = map(stored.data.take, stored.split.arrays().values())
        with repeatable():
            arrays = answerer.arrays(train, validation, test, stored.paths if exact else {})
        if exact:
            same = all(hash_arrays(each) == cell.files.get(name) for name, each in arrays.items())
        else:
            old = self.folder.prediction(stored.seed, row.label, "test", test)
            new = Prediction(**unnest("test", arrays["predictions"]))
            same = same_answers(self.plan, test, stored.policy, old, new)
        self._note(_PREDICTS_EXACTLY if exact else _PREDICTS_CLOSELY, cell, same, "they differ")

    def _compare(self, job: Job, computed: Computed) -> None:
        records, new = self.results.records, computed.cell
        old = records[job.seed].cells[new.label]
        if _same_conditions(job, old) or new.status == "crashed":
            same = (old.files, old.search) == (new.files, new.search)
            self._note(_RETRAINS_EXACTLY, old, same, new.cause or "its results differ")
        elif len(records) < LEAST_SEEDS:
            self._cells[_UNJUDGED] += 1
        else:
            claim = self.plan.training.claim_metric, self.plan.training.claim_bucket
            scores = {seed: self.results.value(seed, new.label, *claim) for seed in records}
            before, now = scores[job.seed], self._test_score(computed)
            same = within_spread(
                before, now, [*scores.values()], len(records) * len(self.plan.rows)
            )
            self._note(_RETRAINS_CLOSELY, old, same, f"its score moves from {before} to {now}")

    def _test_score(self, computed: Computed) -> float | None:
        stored = ScoredSeed(self.folder, self.plan, computed.cell.seed)
        test = stored.data.take(stored.split.test)
        answers = constant_prediction(stored.policy, len(test), valid=False)
        if computed.cell.status == "ok":
            answers = Prediction(**unnest("test", parse_arrays(computed.files["predictions"], "")))
        return claim_score(self.plan, test, answers, stored.policy)

    def _note(self, fact: str, cell: Cell, holds: bool, problem: str) -> None:
        self._cells[fact] += 1
        if not holds:
            self._problems[fact].append(f"seed {cell.seed}: {cell.label}: {problem}")


def _same_conditions(job: Job, cell: Cell) -> bool:
    """Whether the same bits are promised."""
    here = environment(torch.device("cpu"), job.engine if job.row.learned else "")
    return job.key == cell.key and here == cell.environment
