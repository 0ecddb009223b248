"""Stored models, back in Python."""

import itertools
import math

import torch

from polebench.errors import InputError, choices, describe
from polebench.methods import BUILTIN
from polebench.methods.base import Method
from polebench.runner.rows import Provided, provide
from polebench.schema.plan import Plan, Row
from polebench.schema.record import Capacity, Search
from polebench.store.derive import StoredSeed
from polebench.store.folder import RunFolder, array_file, cell_path
from polebench.training.builder import Builder
from polebench.training.encoding import Encoder
from polebench.training.predictor import Predictor
from polebench.usercode.loading import entry_points


def open_model(
    folder: RunFolder, given: object, variant: str | None, seed: int | None
) -> tuple[Predictor, Row, int]:
    """The winner of a label, or of a user's code; by default on the first seed that has one."""
    plan = folder.plan()
    if not isinstance(given, str) or ".py" in given or given in entry_points("methods"):
        provided = provide(given)
        rows, name = own_rows(plan, provided), provided.method.id
    else:
        provided, rows, name = None, plan.rows, given
    if variant is None:
        row = _labelled(rows, name, "method")
    else:
        row = _labelled([row for row in rows if row.method == name], variant, f"variant of {name}")
    if seed is None:
        cells = ((seed, folder.cell(seed, row.label)) for seed in plan.seeds)
        seed = next((seed for seed, cell in cells if cell and cell.status == "ok"), plan.seeds[0])
    if seed not in plan.seeds:
        raise InputError(f"The run has no seed {seed}; it has {plan.seeds[0]} to {plan.seeds[-1]}.")
    stored = StoredSeed(folder, plan, seed)
    _won_search(stored, row)
    if provided is None and (row.custom or row.method not in BUILTIN):
        raise InputError(f"{row.label} is not a built-in method; give its code, as file.py:Name")
    method = provided.method if provided else BUILTIN[row.method]
    return stored_model(stored, row, method), row, seed


def _labelled(rows: list[Row], label: str, what: str) -> Row:
    for row in rows:
        if row.label == label:
            return row
    labels = [row.label for row in rows]
    hint = " Name a variant with --variant." if any(r.method == label for r in rows) else ""
    raise InputError(f"The run has no {what} called {label!r}. {choices(label, labels)}{hint}")


def own_rows(plan: Plan, provided: Provided) -> list[Row]:
    """The rows that were trained from a user's code."""
    name = provided.method.id
    rows = [row for row in plan.rows if row.custom and row.method == name]
    if not rows:
        raise InputError(f"The run has no method of your own called {name!r}.")
    if rows[0].source_digest != provided.source_digest:
        raise InputError(
            f"the source of {name} has changed since it was trained; "
            "give the version that the run folder keeps under sources/"
        )
    return rows


def stored_model(stored: StoredSeed, row: Row, method: Method) -> Predictor:
    """The winner of one cell, on the CPU."""
    capacity, search = _won_search(stored, row)
    weights = stored.folder.cell_arrays(stored.seed, row.label, "weights")
    training, data = stored.plan.training, stored.data
    try:
        least = sum(map(math.prod, itertools.pairwise([1, *capacity.widths])))
        if least > sum(array.size for array in weights.values()):
            raise ValueError("the record's widths need more weights than are stored")
        encoder = Encoder(training.features, data.inputs.shape[1], data.targets.shape[1])
        builder = Builder(method, row, training, encoder, stored.seed, torch.device("cpu"))
        with torch.random.fork_rng(devices=[]):
            settings = search.trials[search.winner or 0].settings
            network = builder.blank_network(settings, capacity.widths)
        model = Predictor(encoder, network, search.threshold)
        model.restore(weights)
    except (ArithmeticError, LookupError, RuntimeError, ValueError) as error:
        file = stored.folder.root / cell_path(stored.seed, row.label) / array_file("weights")
        raise InputError(f"{file} does not fit {row.label}: {describe(error)}") from error
    return model.requires_grad_(False)


def _won_search(stored: StoredSeed, row: Row) -> tuple[Capacity, Search]:
    if not row.learned:
        raise InputError(f"{row.label} is analytic and has no model; choose a learned method")
    cell = stored.folder.cell(stored.seed, row.label)
    if not (cell and cell.capacity and cell.search and cell.search.winner is not None):
        cause = cell.cause if cell else "it has not run"
        raise InputError(f"{row.label} has no model on seed {stored.seed}: {cause}")
    return cell.capacity, cell.search
