"""Stored models, back in Python."""

import itertools
import math
from collections.abc import Sequence

import torch

from polebench.errors import InputError, choices, describe
from polebench.methods import BUILTIN
from polebench.methods.base import Method
from polebench.runner.rows import Provided, provide
from polebench.schema.plan import Plan, Row
from polebench.store.derive import StoredSeed
from polebench.store.folder import RunFolder, array_file, cell_path
from polebench.training.builder import Builder
from polebench.training.encoding import Encoder
from polebench.training.predictor import Predictor
from polebench.usercode.loading import entry_points


def find_row(plan: Plan, given: object) -> tuple[Row, Provided]:
    """The row with this label; or the row of this class or `file.py:Name`, whose code is run."""
    rows = {row.label: row for row in plan.rows}
    if isinstance(given, str) and given in rows and not rows[given].custom:
        if rows[given].method not in BUILTIN:
            raise InputError(f"{given} is not a method of this release; upgrade polebench")
        return rows[given], Provided(BUILTIN[rows[given].method])
    if isinstance(given, str) and ".py" not in given and given not in entry_points("methods"):
        if given in rows:
            raise InputError(f"{given} is a user's method; give its code, as file.py:Name")
        raise InputError(f"The run has no method {given!r}. {choices(given, rows)}")
    provided = provide(given)
    return own_rows(plan, provided)[0], provided


def own_rows(plan: Plan, provided: Provided) -> Sequence[Row]:
    """The rows that were trained from a user's code."""
    rows = [row for row in plan.rows if row.custom and row.method == provided.method.id]
    if not rows:
        raise InputError(f"The run has no method of your own called {provided.method.id!r}.")
    return rows


def stored_model(stored: StoredSeed, row: Row, method: Method, device: str = "cpu") -> Predictor:
    """The winner of one cell."""
    if not row.learned:
        raise InputError(f"{row.label} is analytic and has no model; choose a learned method")
    cell = stored.folder.cell(stored.seed, row.label)
    if not (cell and cell.capacity and cell.search and cell.search.winner is not None):
        cause = cell.cause if cell else "it has not run"
        raise InputError(f"{row.label} has no model on seed {stored.seed}: {cause}")
    weights = stored.folder.cell_arrays(stored.seed, row.label, "weights")
    training, data = stored.plan.training, stored.data
    try:
        widths = cell.capacity.widths
        if sum(map(math.prod, itertools.pairwise([1, *widths]))) > sum(
            w.size for w in weights.values()
        ):
            raise ValueError("the record's widths need more weights than are stored")
        encoder = Encoder(training.features, data.inputs.shape[1], data.targets.shape[1])
        builder = Builder(
            method, row, training, encoder.to(device), stored.seed, torch.device(device)
        )
        settings = cell.search.trials[cell.search.winner].settings
        with torch.random.fork_rng(devices=[]):
            network = builder.blank_network(settings, widths)
        model = Predictor(encoder, network, cell.search.threshold)
        model.restore(weights)
    except (LookupError, RuntimeError, ValueError) as error:
        file = stored.folder.root / cell_path(stored.seed, row.label) / array_file("weights")
        raise InputError(f"{file} does not fit {row.label}: {describe(error)}") from error
    return model.requires_grad_(False)


def open_model(folder: RunFolder, method: object, seed: int | None) -> tuple[Predictor, Row, int]:
    """The winner on `seed`; by default on the first seed that has one."""
    plan = folder.plan()
    row, provided = find_row(plan, method)
    if seed is None:
        cells = (folder.cell(seed, row.label) for seed in plan.seeds)
        seed = next((c.seed for c in cells if c and c.status == "ok"), plan.seeds[0])
    if seed not in plan.seeds:
        raise InputError(f"The run has no seed {seed}; it has {plan.seeds[0]} to {plan.seeds[-1]}.")
    return stored_model(StoredSeed(folder, plan, seed), row, provided.method), row, seed
