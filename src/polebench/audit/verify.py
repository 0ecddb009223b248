"""Did the rules hold? This shows that a folder is consistent, not that it is authentic."""

import csv
import io
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from polebench.audit.checks import Problems, SeedCheck, SeedChecks
from polebench.errors import InputError
from polebench.schema.plan import PARAMETER_TOLERANCE, Plan
from polebench.store.files import NewerFormatError
from polebench.store.folder import PLAN, RESULTS, RunFolder
from polebench.store.results import as_csv, load
from polebench.tasks.base import Task

RULES = {
    "files": "The study is finished and whole",
    "R1": "One dataset",
    "R2": "One split",
    "R3": "Matched parameters",
    "R4": "Equal optimizer steps",
    "R5": "Equal search",
    "R6": "Invalid outputs are reported",
    "R7": "Protocol version",
    "rerun": "The results repeat",
}

Basis = Literal["recomputed", "declared"]

_SEED_CHECKS: list[tuple[str, Basis, SeedCheck, str]] = [
    ("files", "recomputed", SeedChecks.finished, "Every method has finished on every seed."),
    ("files", "recomputed", SeedChecks.consistent, "Each run.json agrees with its cells."),
    ("R1", "recomputed", SeedChecks.one_dataset, "All methods saw the stored data, by its hash."),
    ("R2", "recomputed", SeedChecks.one_split, "The split is disjoint, complete and shared."),
    (
        "R3",
        "recomputed",
        SeedChecks.parameters,
        "The stored weights have the recorded counts, within tolerance where that is feasible.",
    ),
    ("R4", "declared", SeedChecks.steps, "Every trial took the planned number of steps."),
    ("R4", "recomputed", SeedChecks.epochs, "Epochs and batch sizes agree with the steps."),
    ("R5", "declared", SeedChecks.trials, "Every method had the planned number of trials."),
    (
        "R5",
        "recomputed",
        SeedChecks.winners,
        "Each winner has the best validation score, which its stored predictions give.",
    ),
    (
        "R6",
        "recomputed",
        SeedChecks.scores,
        "Every metric follows from the stored predictions and trajectories.",
    ),
    ("R7", "recomputed", SeedChecks.version, 'The record says protocol_version "v1".'),
]


@dataclass(frozen=True)
class Check:
    """One fact about a run, and what speaks against it."""

    rule: str
    fact: str
    basis: Basis
    """`declared` facts rest on what the run recorded of itself."""
    problems: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.problems


@dataclass(frozen=True)
class Verification:
    """All checks of a run. It is true if all of them hold."""

    checks: list[Check]

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks)

    def __bool__(self) -> bool:
        return self.ok


def verify(path: str | Path) -> Verification:
    """Check a run folder against the protocol, without running any code from it."""
    folder = RunFolder(Path(path))
    try:
        plan = folder.plan()
    except InputError as error:
        if isinstance(error, NewerFormatError) or not folder.has(PLAN):
            raise
        return Verification([Check("files", "The study can be read.", "recomputed", [str(error)])])
    checks = [Check(rule, fact, basis) for rule, basis, _, fact in _SEED_CHECKS]
    unreadable: list[str] = []
    for seed in plan.seeds:
        subject = SeedChecks(folder, plan, seed)
        for check, (_, _, method, _) in zip(checks, _SEED_CHECKS, strict=True):
            found = _attempt(lambda: method(subject), unreadable)  # noqa: B023
            check.problems.extend(f"seed {seed}: {problem}" for problem in found)
    table = _attempt(lambda: _results_table(folder), unreadable)
    checks.append(Check("R6", f"{RESULTS} holds the same numbers.", "recomputed", table))
    checks.append(Check("files", "Every file can be read.", "recomputed", unreadable))
    checks += _study_checks(plan)
    return Verification(sorted(checks, key=lambda check: list(RULES).index(check.rule)))


def _attempt(check: Callable[[], Problems], unreadable: list[str]) -> list[str]:
    """The check's problems. A check that cannot be made has failed."""
    try:
        with np.errstate(all="ignore"):
            return list(dict.fromkeys(check()))
    except NewerFormatError:
        raise
    except InputError as error:
        if str(error) not in unreadable:
            unreadable.append(str(error))
        return [f"not checked: {error}"]
    except (ArithmeticError, LookupError, TypeError, ValueError, csv.Error) as error:
        return [f"not checked: the stored values do not fit together ({error!r:.120})"]


def _results_table(folder: RunFolder) -> Problems:
    def rows(content: bytes) -> list[list[str]]:
        return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))

    pairs = itertools.zip_longest(rows(folder.read(RESULTS)), rows(as_csv(load(folder.root))))
    for line, (stated, found) in enumerate(pairs, start=1):
        if stated != found:
            yield f"line {line} of {RESULTS} does not follow from the records"
            return


def _study_checks(plan: Plan) -> list[Check]:
    """What the study itself declares."""
    checks = [
        Check(sentence.split()[0], "The plan gives every method the same.", "declared", [sentence])
        for sentence in plan.violations()
    ]
    if plan.training.tolerance > PARAMETER_TOLERANCE:
        problem = f"it is {plan.training.tolerance:.0%}"
        checks.append(Check("R3", "The tolerance is the protocol's.", "declared", [problem]))
    checks += [
        Check("R3", f"{row.label} stands outside this rule: {row.outside_r3}.", "declared")
        for row in plan.rows
        if row.outside_r3
    ]
    checks.append(Check("R4", "Times and memory are as the run measured them.", "declared"))
    if plan.task.kind == Task.kind:
        checks.append(Check("R6", "The task's own metrics are as its code gave them.", "declared"))
    return checks
