"""Stored models, back in Python."""

import itertools
import math

from polebench.entrants import Entrant, enter
from polebench.errors import InputError, choices, describe
from polebench.methods.builtin import BUILTIN
from polebench.methods.contract import Method, Model, Saved
from polebench.methods.usercode.loading import entry_points
from polebench.methods.usercode.matching import is_same_code
from polebench.schema.plan import Plan, Row
from polebench.schema.record import Cell
from polebench.search.searching import setup_of
from polebench.store.folder import RunFolder, array_file, cell_path
from polebench.store.seed import StoredSeed


def open_model(
    folder: RunFolder, given: object, variant: str | None, seed: int | None
) -> tuple[Model, Row, int]:
    """Return the winner of a label or of a user's code, by default on the first seed with one."""
    plan = folder.plan()
    if not isinstance(given, str) or ".py" in given or given in entry_points("methods"):
        entrant = enter(given)
        rows, name = own_rows(folder, plan, entrant), entrant.method.id
    else:
        entrant, rows, name = None, plan.rows, given
    if variant is None:
        row = _labelled(rows, name, "method")
    else:
        row = _labelled([row for row in rows if row.method == name], variant, f"variant of {name}")
    if not row.searched:
        raise InputError(f"{row.label} is analytic and has no model; choose a learned method")
    if seed is None:
        cells = ((seed, folder.cell(seed, row.label)) for seed in plan.seeds)
        seed = next((seed for seed, cell in cells if cell and cell.status == "ok"), plan.seeds[0])
    if seed not in plan.seeds:
        raise InputError(f"The run has no seed {seed}; it has {plan.seeds[0]} to {plan.seeds[-1]}.")
    stored = StoredSeed(folder, plan, seed)
    _finished_cell(stored, row)
    if entrant is None and (row.custom or row.method not in BUILTIN):
        raise InputError(f"{row.label} is not a built-in method; give its code, as file.py:Name")
    return stored_model(stored, row, (entrant or enter(row.method)).method), row, seed


def own_rows(folder: RunFolder, plan: Plan, entrant: Entrant) -> list[Row]:
    """Return the rows that were trained from a user's code."""
    name = entrant.method.id
    rows = [row for row in plan.rows if row.custom and row.method == name]
    if not rows or not entrant.code:
        raise InputError(f"The run has no method of your own called {name!r}.")
    if not is_same_code(entrant.code, rows[0].source_digest, folder.sources(rows[0])):
        raise InputError(
            f"the source of {name} has changed since it was trained; "
            "give the version that the run folder keeps under sources/"
        )
    return rows


def stored_model(stored: StoredSeed, row: Row, method: Method) -> Model:
    """Return the model of one cell, on the CPU."""
    cell = _finished_cell(stored, row)
    setup = setup_of(stored.plan, row, stored.seed, lambda: stored.data)
    if (search := cell.search) is None:
        return method.restore(setup, Saved())
    arrays = stored.folder.cell_arrays(stored.seed, row.label, "weights")
    try:
        widths = cell.capacity.widths if cell.capacity else []
        least = sum(map(math.prod, itertools.pairwise([1, *widths])))
        if least > sum(array.size for array in arrays.values()):
            raise ValueError("the record's widths need more weights than are stored")
        saved = Saved(
            index=search.winner or 0,
            settings=search.trials[search.winner or 0].settings,
            arrays=arrays,
            capacity=cell.capacity,
            training_rows=lambda: stored.data.take(stored.split.train),
        )
        model = method.restore(setup, saved)
    except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
        file = stored.folder.root / cell_path(stored.seed, row.label) / array_file("weights")
        raise InputError(f"{file} does not fit {row.label}: {describe(error)}") from error
    model.threshold = search.threshold
    return model


def _labelled(rows: list[Row], label: str, what: str) -> Row:
    for row in rows:
        if row.label == label:
            return row
    labels = [row.label for row in rows]
    hint = " Name a variant with --variant." if any(r.method == label for r in rows) else ""
    raise InputError(f"The run has no {what} called {label!r}. {choices(label, labels)}{hint}")


def _finished_cell(stored: StoredSeed, row: Row) -> Cell:
    cell = stored.folder.cell(stored.seed, row.label)
    if cell is None or cell.status != "ok":
        cause = cell.cause if cell else "it has not run"
    elif (row.searched and not cell.search) or (row.learned and not cell.capacity):
        cause = "its record of training is missing"
    else:
        return cell
    raise InputError(f"{row.label} has no model on seed {stored.seed}: {cause}")
