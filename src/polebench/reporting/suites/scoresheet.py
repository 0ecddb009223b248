"""A suite's scores, and the shipped references that may join them."""

import math
from dataclasses import dataclass

from polebench.reporting.caveats import row_remarks
from polebench.reporting.summary import Summary
from polebench.reporting.text import counted, listed
from polebench.schema.plan import FALLBACK, MethodSpec
from polebench.schema.suite import Contestant, Scoresheet, TaskScores
from polebench.scoring.ranking import typical
from polebench.scoring.verdicts import refuses_too_much_to_win
from polebench.store.suite import SuiteResults
from polebench.suites import BUILTIN_SUITES
from polebench.suites.references import shipped_references

OWN = "own:"
"""Begins the key of a user's method or a variant, so that none can pass for a built-in one."""
_ALIKE = 0.15
"""Datasets count as drawn alike if the fallback's scores differ by at most this share."""


def key_of(spec: MethodSpec) -> str:
    return OWN + spec.label if spec.custom or spec.role == "ablation" else spec.label


def scoresheet(summaries: dict[str, Summary]) -> Scoresheet:
    """Return the scores of the parts' networks and estimators. Formulas are never ranked."""
    rows = [(name, summary, row) for name, summary in summaries.items() for row in summary.searched]
    methods = {}
    for key in dict.fromkeys(key_of(row) for _, _, row in rows):
        methods[key] = _contestant([each for each in rows if key_of(each[2]) == key])
    cells = [cell for summary in summaries.values() for cell in summary.cells]
    environment = max((cell.environment for cell in cells), key=len, default={})
    tasks = {name: _task_scores(summary) for name, summary in summaries.items()}
    return Scoresheet(environment=environment, methods=methods, tasks=tasks)


def _contestant(rows: list[tuple[str, Summary, MethodSpec]]) -> Contestant:
    """Return a method from its row in each part. A remark that is not of all parts names them."""
    where: dict[str, list[str]] = {}
    keeps_rules = True
    for name, summary, spec in rows:
        broken = summary.plan.model_copy(update={"rows": [spec]}).violations()
        keeps_rules &= not (broken or spec.outside_r3)
        remarks = [*row_remarks(summary.scores, spec), *(f"breaks {each[:2]}" for each in broken)]
        for remark in remarks:
            where.setdefault(remark, []).append(name)
    notes = [
        remark if len(names) == len(rows) else f"{remark} (on {listed(names, most=4)})"
        for remark, names in where.items()
    ]
    spec = rows[0][2]
    return Contestant(name=spec.name, kind=spec.kind, notes=notes, keeps_rules=keeps_rules)


def _task_scores(summary: Summary) -> TaskScores:
    plan, scores = summary.plan, summary.scores
    fallback = scores.claimed(FALLBACK)
    by_method = {FALLBACK: fallback}
    for spec in summary.searched:
        pairs = zip(scores.claimed(spec.label), fallback, strict=True)
        by_method[key_of(spec)] = [filled if own is None else own for own, filled in pairs]
    return TaskScores(
        study=plan.ground_digest(),
        budget=summary.budget,
        claim=summary.claim,
        seeds=plan.seeds,
        datasets=[record.dataset_hash for record in summary.results.records.values()],
        scores=by_method,
        refusing=[
            key_of(spec) for spec in summary.searched if refuses_too_much_to_win(scores, spec.label)
        ],
    )


@dataclass(frozen=True)
class Placement:
    """A run's scores, joined by the references that it lacks, and a sentence that says so."""

    sheet: Scoresheet
    sentence: str | None = None


def place(own: Scoresheet, results: SuiteResults) -> Placement:
    """Add the shipped scores of the methods that did not run, if the run is on their terms."""
    suite = results.manifest.builtin
    shipped = shipped_references(suite) if suite in BUILTIN_SUITES else {}
    if not shipped or not own.tasks:
        return Placement(own)
    rows = [spec for part in results.parts.values() for spec in part.plan.rows]
    has_refusal = any(spec.refusal for spec in rows if spec.role == "method")
    for preset, references in shipped.items():
        if _same_terms(own, references) and not has_refusal:
            return _joined(own, references, preset)
    budgets = (f"{name} ({next(iter(s.tasks.values())).budget})" for name, s in shipped.items())
    return Placement(
        own,
        sentence=(
            f"This is not {suite} as published, so its reference scores are not used. They hold "
            f"for these presets, from seed 0 and with nothing overridden: {listed(budgets)}."
        ),
    )


def _same_terms(own: Scoresheet, references: Scoresheet) -> bool:
    return all(
        (other := references.tasks.get(name))
        and (task.study, task.seeds) == (other.study, other.seeds)
        for name, task in own.tasks.items()
    )


def _joined(own: Scoresheet, references: Scoresheet, preset: str) -> Placement:
    borrowed = tuple(method for method in references.methods if method not in own.methods)
    if not borrowed:
        return Placement(own)
    # A seed that has not finished has no hash yet.
    finished = {
        name: task for name, task in own.tasks.items() if len(task.datasets) == len(task.seeds)
    }
    others = [
        name for name, task in finished.items() if task.datasets != references.tasks[name].datasets
    ]
    if unlike := [
        name for name in others if not _is_alike(own.tasks[name], references.tasks[name])
    ]:
        said = f"The data of {listed(unlike)} differ from the references', so those are not used."
        return Placement(own, sentence=said)
    tasks = {}
    for name, reference in references.tasks.items():
        task = own.tasks.get(name, reference)
        scores = {
            key: each for key, each in reference.scores.items() if key in (*borrowed, FALLBACK)
        }
        refusing = [key for key in reference.refusing if key in borrowed]
        if name in own.tasks:
            scores, refusing = scores | task.scores, refusing + task.refusing
        tasks[name] = task.model_copy(update={"scores": scores, "refusing": refusing})
    methods = {method: references.methods[method] for method in borrowed} | own.methods
    data = "The data were byte-identical to theirs"
    if others:
        data = f"The data were only drawn alike on {listed(others, most=20)}"
        if same := len(finished) - len(others):
            data += f", and byte-identical on {counted(same, 'task')}"
    said = (
        f"The scores of {counted(len(borrowed), 'method')} are the shipped references for the "
        f"{preset} preset, from polebench {references.environment.get('polebench')}. {data}."
    )
    return Placement(own.model_copy(update={"methods": methods, "tasks": tasks}), said)


def _is_alike(task: TaskScores, reference: TaskScores) -> bool:
    """Tell from the fallback's score, which no training affects, whether two draws are alike."""
    own, other = typical(task, FALLBACK), typical(reference, FALLBACK)
    return math.isclose(own or 0, other or 0, rel_tol=_ALIKE)
