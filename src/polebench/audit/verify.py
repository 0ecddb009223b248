"""Checking a run against the protocol. A pass shows consistency, not authenticity."""

import csv
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from polebench.audit.checks import SeedChecks
from polebench.audit.findings import RULES, Check, Problems, Verification
from polebench.audit.inventory import foreign_files
from polebench.audit.study_checks import StudyChecks
from polebench.errors import InputError
from polebench.schema.plan import PARAMETER_TOLERANCE, Plan
from polebench.store.files import NewerFormatError
from polebench.store.folder import PLAN, RESULTS, RunFolder
from polebench.tasks.base import Task

_STUDY_CHECKS: list[tuple[str, Callable[[StudyChecks], Problems], str]] = [
    ("files", StudyChecks.files, "Every seed, cell and source in the folder is in the study."),
    ("files", StudyChecks.seeds, "No planned seed is left out."),
    ("files", StudyChecks.description, "The task is described as it was when its data was drawn."),
    ("R1", StudyChecks.independent_seeds, "No seed is a copy of another."),
    ("R5", StudyChecks.methods, "Every method matches its declaration and the shared settings."),
    ("R6", StudyChecks.table, f"{RESULTS} holds the numbers of the records."),
]
_SEED_CHECKS: list[tuple[str, Callable[[SeedChecks], Problems], str]] = [
    ("files", SeedChecks.finished, "Every method has finished on every seed."),
    ("files", SeedChecks.consistent, "Each run.json agrees with its cells."),
    ("R1", SeedChecks.one_dataset, "All methods saw the stored data, by its hash."),
    ("R2", SeedChecks.one_split, "All methods share the seed's split, which covers each row once."),
    ("R3", SeedChecks.parameters, "Parameter counts are as recorded, and matched where feasible."),
    ("R4", SeedChecks.steps, "Every trial took the planned number of steps."),
    ("R4", SeedChecks.epochs, "Epochs and batch sizes agree with the steps."),
    ("R5", SeedChecks.trials, "Every method had the planned number of trials."),
    ("R5", SeedChecks.winners, "Each winner scores best on validation, by its stored predictions."),
    ("R6", SeedChecks.scores, "Every metric follows from the stored predictions and trajectories."),
    ("R7", SeedChecks.version, 'The record says protocol_version "v1".'),
]
_ONLY_DECLARED = (SeedChecks.steps, SeedChecks.trials)
"""These checks can only compare what the run recorded of itself. All others recompute."""


def verify(path: str | Path) -> Verification:
    """Check a run folder against the protocol, without running any code from it."""
    folder = RunFolder(Path(path))
    try:
        plan = folder.plan()
    except InputError as error:
        if isinstance(error, NewerFormatError) or not folder.has(PLAN):
            raise
        return Verification([Check("files", "The study can be read.", "recomputed", [str(error)])])
    if not folder.has(RESULTS):
        return interrupted(folder)
    checks = [
        Check(rule, fact, "declared" if method in _ONLY_DECLARED else "recomputed")
        for rule, method, fact in _SEED_CHECKS
    ]
    unreadable: list[str] = []
    study = StudyChecks(folder, plan)
    for seed in plan.seeds:
        subject = SeedChecks(folder, plan, seed, study)
        for check, (_, method, _) in zip(checks, _SEED_CHECKS, strict=True):
            found = attempt(partial(method, subject), unreadable)
            check.problems.extend(f"seed {seed}: {problem}" for problem in found)
    for rule, check_study, fact in _STUDY_CHECKS:
        problems = attempt(partial(check_study, study), unreadable)
        checks.append(Check(rule, fact, "recomputed", problems))
    if not unreadable and (foreign := foreign_files(folder, plan)):
        fact = f"These are not in the study, and were not read: {', '.join(foreign):.300}."
        checks.append(Check("files", fact, "declared"))
    checks.append(Check("files", "Every file can be read.", "recomputed", unreadable))
    checks += _declared(plan)
    if not unreadable:
        checks += _unloadable_models(folder, plan)
    return Verification(sorted(checks, key=lambda check: list(RULES).index(check.rule)))


def interrupted(folder: RunFolder) -> Verification:
    """Return a single failed check, for a run that was stopped before it wrote `results.csv`."""
    problem = (
        f"{folder.root / RESULTS} is missing, so the run was stopped before its end; "
        "run the same command again to finish it"
    )
    return Verification([Check("files", "The run has finished.", "recomputed", [problem])])


def _unloadable_models(folder: RunFolder, plan: Plan) -> Iterator[Check]:
    for spec in plan.rows:
        cells = (folder.cell(seed, spec.label) for seed in plan.seeds)
        if any(cell and cell.reloads is False for cell in cells):
            said = f"the stored model of {spec.label} does not give the answers that were scored"
            yield Check("R6", f"The run found that {said}.", "declared", reservation=said)


def attempt(check: Callable[[], Problems], unreadable: list[str]) -> list[str]:
    """Return the check's problems. If it cannot be carried out, that is a problem too."""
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


def _declared(plan: Plan) -> list[Check]:
    """Return the checks that only read the study's record, such as the rules it admits breaking."""
    checks = [
        Check(sentence.split()[0], "Every method has the same budget.", "declared", [sentence])
        for sentence in plan.violations()
    ]
    if plan.training.tolerance > PARAMETER_TOLERANCE:
        problem = f"it is {plan.training.tolerance:.0%}"
        checks.append(Check("R3", "The tolerance is the protocol's.", "declared", [problem]))
    checks += [
        Check("R3", f"{spec.label} is exempt from this rule: {spec.outside_r3}.", "declared")
        for spec in plan.rows
        if spec.outside_r3
    ]
    checks.append(Check("R4", "Times and memory are as the run measured them.", "declared"))
    if plan.task.kind == Task.kind:
        fact = "The task's data, split and own metrics are as its code gave them."
        checks.append(Check("R6", fact, "declared"))
    return checks
