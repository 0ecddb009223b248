"""What is left to do in a folder that may already hold some of the study."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from polebench.entrants import enter
from polebench.errors import InputError
from polebench.methods.builtin import BUILTIN
from polebench.runner.cell import Job
from polebench.runner.data import SeedData
from polebench.runner.keys import cell_key, why_stale
from polebench.runner.planning import Prepared
from polebench.runner.rows import make_row
from polebench.schema.arrays import hash_arrays
from polebench.schema.compare import differing
from polebench.schema.plan import Plan, Row
from polebench.store.files import NewerFormatError
from polebench.store.folder import PLAN, RESULTS, RunFolder, array_file, cell_path, seed_path
from polebench.store.seed import StoredSeed

NEW = "new"
_LEAST_ALIKE = 0.9
"""The share of rows that survive other rounding: those on a pole may not."""


@dataclass(frozen=True)
class Pending:
    job: Job
    reason: str
    """`NEW`, or why the stored cell will not do."""


def identity(plan: Plan) -> dict[str, object]:
    """What makes two studies the same. Seeds and methods can be added to a study; this cannot."""
    task = plan.task.model_dump(exclude={"notes", "digest", "builtin", "options"})
    task["content"] = plan.task.digest
    return {"task": task, "samples": plan.samples, **plan.training.model_dump()}


def merge(folder: RunFolder, prepared: Prepared) -> Plan:
    """The plan, together with whatever the folder holds of the same study."""
    plan = prepared.plan
    if not folder.has(PLAN):
        if folder.has(RESULTS) or any(folder.root.glob("seed-*")):
            raise InputError(f"{folder.root} holds results but no {PLAN}; use another --out")
        return plan
    stored = folder.plan()
    for place, old, new in differing(identity(stored), identity(plan)):
        short = place != "task/content" and len(f"{old}{new}") < 60
        change = f"is {old} there and {new} here" if short else "differs"
        raise InputError(
            f"{folder.root} holds another study: {place.replace('/', ' ')} {change}. "
            "Nothing was changed; use another --out"
        )
    if dropped := sorted(set(stored.seeds) - set(plan.seeds)):
        raise InputError(
            f"{folder.root} holds a study of {len(stored.seeds)} seeds, and this one leaves out "
            f"seed {dropped[0]}. Nothing was changed; ask for them all, or use another --out"
        )
    if not all(folder.has(seed_path(seed)) for seed in plan.seeds):
        _check_generator(folder, prepared.first)
    rows = {row.label: _refreshed(row, prepared) for row in stored.rows}
    rows |= {row.label: row for row in plan.rows}
    return plan.model_copy(
        update={
            "rows": list(rows.values()),
            "planned_seeds": stored.planned_seeds,
            "not_applicable": stored.not_applicable | plan.not_applicable,
        }
    )


def _check_generator(folder: RunFolder, drawn: SeedData) -> None:
    """New seeds must be drawn as the stored ones were. Another CPU changes only the rounding."""
    if not folder.has(seed_path(drawn.seed)):
        return
    old, new = (np.hstack([d.inputs, d.targets]) for d in (folder.dataset(drawn.seed), drawn.data))
    alike = old.shape == new.shape and np.isclose(old, new, equal_nan=True).all(axis=1)
    if np.mean(alike) < _LEAST_ALIKE:
        raise InputError(
            f"{folder.root} holds data that this version draws differently, so new seeds would not "
            "match it. Nothing was changed; use the version that made it, or another --out"
        )


def _refreshed(row: Row, prepared: Prepared) -> Row:
    """A built-in row that was not asked for again still has to match today's code and study."""
    if row.custom or row.method not in BUILTIN:
        return row
    entrant = enter(row.method)
    if row.role == "ablation":
        return row.model_copy(update={"source_digest": entrant.source_digest})
    return make_row(entrant, prepared.plan.training, prepared.refusal)


def pending_cells(
    folder: RunFolder, plan: Plan, prepared: Prepared, device: str, engine: str
) -> Iterator[Pending]:
    """The cells to compute. Those of a seed that has no data yet lack its hashes in their key."""
    for seed in plan.seeds:
        hashes = (
            _intact_hashes(StoredSeed(folder, plan, seed)) if folder.has(seed_path(seed)) else {}
        )
        for row in plan.rows:
            key = cell_key(plan, row, hashes, device, engine)
            if (reason := _reason(folder, seed, row.label, key)) is None:
                continue
            entrant = prepared.entrants.get(row.label)
            if row.custom and entrant is None:
                raise InputError(
                    f"{folder.root} includes your method {row.label!r}, which has to run on seed "
                    f"{seed} ({reason}); give it again with --method, or use another --out"
                )
            code = entrant.code if entrant else None
            yield Pending(Job(plan, row, seed, key, code, device, engine), reason)


def _intact_hashes(stored: StoredSeed) -> dict[str, str]:
    for name, written in stored.folder.notes(stored.seed).hashes.items():
        if stored.hashes.get(name) != written:
            file = stored.folder.root / seed_path(stored.seed) / array_file(name)
            raise InputError(
                f"{file} changed after it was written; restore it, or use another --out"
            )
    return stored.hashes


def _reason(folder: RunFolder, seed: int, label: str, key: dict[str, str]) -> str | None:
    if not folder.has(cell_path(seed, label)):
        return NEW
    try:
        cell = folder.cell(seed, label)
        if cell is None or cell.status == "crashed":
            return "it crashed last time"
        stored = {name: hash_arrays(folder.cell_arrays(seed, label, name)) for name in cell.files}
    except NewerFormatError:
        raise
    except InputError:
        return "its files are damaged"
    return why_stale(cell.key, key) if stored == cell.files else "its files are damaged"
