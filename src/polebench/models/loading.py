"""Stored models, back in Python."""

import itertools
import math
from dataclasses import dataclass

from polebench.entrants import Entrant, enter
from polebench.errors import InputError, choices, describe
from polebench.methods.builtin import BUILTIN
from polebench.methods.contract import Method, Model, Saved
from polebench.methods.usercode.loading import entry_points
from polebench.methods.usercode.matching import is_same_code
from polebench.schema.plan import Plan, Row
from polebench.schema.record import Cell
from polebench.scoring.metrics import claim_score, invalid_policy
from polebench.search.searching import setup_of
from polebench.store.folder import RunFolder, array_file, cell_path
from polebench.store.seed import StoredSeed


@dataclass(frozen=True)
class Choice:
    """The finished cell that a user asked for."""

    stored: StoredSeed
    row: Row
    entrant: Entrant | None
    """The user's code, if it was given."""

    def model(self) -> Model:
        row = self.row
        if self.entrant is None and (row.custom or row.method not in BUILTIN):
            raise InputError(
                f"{row.label} is not a built-in method; give its code, as --method file.py:Name"
            )
        return stored_model(self.stored, row, (self.entrant or enter(row.method)).method)

    def trained_model(self) -> Model:
        if not self.row.searched:
            raise InputError(f"{self.row.label} is analytic and has no model; choose a learned one")
        return self.model()


def choose(folder: RunFolder, given: object, variant: str | None, seed: int | None) -> Choice:
    """Find the cell of a label or of a user's code, or the best cell if `given` is None.

    The default seed is the first on which the method has a result.
    """
    plan, entrant = folder.plan(), None
    if given is None:
        if variant is not None:
            raise InputError("--variant needs the --method that it is a variant of")
        rows = [row for row in plan.rows if row.searched] or plan.rows
    elif not isinstance(given, str) or ".py" in given or given in entry_points("methods"):
        entrant = enter(given)
        rows = [_named(own_rows(folder, plan, entrant), entrant.method.id, variant)]
    else:
        rows = [_named(plan.rows, given, variant)]
    if seed is None:
        finished = (seed for seed in plan.seeds if _finished(folder, seed, rows))
        seed = next(finished, plan.seeds[0])
    if seed not in plan.seeds:
        raise InputError(f"The run has no seed {seed}; it has {plan.seeds[0]} to {plan.seeds[-1]}.")
    stored = StoredSeed(folder, plan, seed)
    rows = _finished(folder, seed, rows) or rows[:1]
    row = rows[0] if len(rows) == 1 else _best_on_validation(stored, rows)
    _finished_cell(stored, row)
    return Choice(stored, row, entrant)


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


def _named(rows: list[Row], name: str, variant: str | None) -> Row:
    if variant is None:
        return _labelled(rows, name, "method")
    return _labelled([row for row in rows if row.method == name], variant, f"variant of {name}")


def _finished(folder: RunFolder, seed: int, rows: list[Row]) -> list[Row]:
    return [row for row in rows if (cell := folder.cell(seed, row.label)) and cell.status == "ok"]


def _best_on_validation(stored: StoredSeed, rows: list[Row]) -> Row:
    validation = stored.data.take(stored.split.validation)
    policy = invalid_policy(stored.plan, stored.data.take(stored.split.train))

    def score(row: Row) -> float:
        answers = stored.folder.prediction(stored.seed, row.label, "validation", validation)
        claimed = claim_score(stored.plan, validation, answers, policy)
        return math.inf if claimed is None else claimed

    return min(rows, key=score)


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
