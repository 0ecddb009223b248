"""Editing a run folder as a careful cheat would, with all derived files made to match."""

import json

from support import edit_json

import polebench
from polebench.runner.records import ScoredSeed
from polebench.store.files import dump_model
from polebench.store.folder import RunFolder, cell_path
from polebench.store.results import as_csv, load
from polebench.tasks.catalog import restore_task


def rebuild(root):
    """Write each run.json and results.csv again from the study and its cells."""
    folder = RunFolder(root)
    plan = folder.plan()
    for seed in plan.seeds:
        record = ScoredSeed(folder, plan, seed).record(restore_task(plan.task))
        (root / f"seed-{seed}/run.json").write_bytes(dump_model(record))
    (root / "results.csv").write_bytes(as_csv(load(root)))


def edit_cells(root, label, change):
    for seed in RunFolder(root).plan().seeds:
        edit_json(root / cell_path(seed, label) / "cell.json", change)


def edit_study(root, change):
    """Change study.json, and every digest that is taken of it."""
    edit_json(root / "study.json", change)
    plan = RunFolder(root).plan()
    for seed in plan.seeds:
        edit_json(root / f"seed-{seed}/notes.json", lambda n: n.update(task=plan.task.seal()))
        for spec in plan.rows:
            file = root / cell_path(seed, spec.label) / "cell.json"
            cell = json.loads(file.read_text())
            cell["key"]["settings"], cell["tuning"] = plan.settings_digest(spec), spec.tuning
            file.write_text(json.dumps(cell))


def problems(root, **options):
    """Return all that `verify` finds once the records are rebuilt, as one text."""
    rebuild(root)
    checks = polebench.verify(root, **options).checks
    return "\n".join(problem for check in checks for problem in check.problems)
