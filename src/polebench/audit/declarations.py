"""What the built-in methods declare, for checking rows without torch.

`builtin_methods.json` holds, by id, every declaration that a method has had, since the runs of an
earlier release must keep passing. `python -m polebench.audit.declaring` adds today's.
"""

import functools
import json
from pathlib import Path
from typing import Any

from polebench.audit.findings import Problems, differences
from polebench.schema.plan import Plan, Row
from polebench.schema.settings import LEARNING_RATE

FILE = Path(__file__).with_name("builtin_methods.json")
ANY_LEARNING_RATE = (1e-12, 1e3)
"""The range under which methods are declared, so that it moves no method's default."""
_DECLARED = {
    *("name", "kind", "space", "fixed", "side", "inference_side", "caveat"),
    *("own_optimizer", "raw_inputs", "raw_targets", "max_rows"),
}

Declaration = dict[str, Any]


@functools.cache
def known_declarations() -> dict[str, list[Declaration]]:
    return json.loads(FILE.read_text("utf-8"))


def declaration_of(row: Row, parameters: int) -> Declaration:
    """Return what a method decides of its row, in a study with this parameter count."""
    declared = row.model_dump(mode="json", include=_DECLARED, exclude_defaults=True)
    return declared | ({"size_factor": row.parameters // parameters} if row.outside_r3 else {})


def check_row(plan: Plan, row: Row) -> Problems:
    """Yield how a row differs from what its method makes of the study."""
    if row.role == "method" and row.label != row.method:
        yield f"{row.label} is no variant, yet it is not labelled as its method, {row.method}"
    if row.learned and (rates := row.space.get(LEARNING_RATE)):
        searched = tuple(getattr(rates, end, None) for end in ("low", "high"))
        if searched != plan.training.learning_rates:
            yield f"{row.label} searches other learning rates than the study gives all networks"
    elif row.learned and (row.role == "method" or LEARNING_RATE not in row.fixed):
        yield f"{row.label} searches no learning rate"
    if row.custom:
        if row.name not in (row.label, f"{row.label} (own code)"):
            yield f"{row.label} is a user's method, yet tables would call it {row.name}"
    elif row.method not in known_declarations():
        yield (
            f"{row.label} is said to be built in, but there is no method {row.method!r}; "
            "if the run is from a later polebench, upgrade"
        )
    else:
        found = [list(_departures(plan, row, each)) for each in known_declarations()[row.method]]
        yield from min(reversed(found), key=len)


def _departures(plan: Plan, row: Row, declared: Declaration) -> Problems:
    expected = Row.model_validate(
        {name: declared[name] for name in declared.keys() & _DECLARED}
        | {"label": row.label, "method": row.method, "source_digest": ""}
    ).model_dump(mode="json", include=_DECLARED)
    if LEARNING_RATE in expected["space"] and row.learned:
        rates, (low, high) = expected["space"][LEARNING_RATE], plan.training.learning_rates
        rates |= {"default": min(max(rates["default"], low), high), "low": low, "high": high}
    if row.role == "ablation":
        settable = {*expected["space"], *expected["fixed"]}
        expected["name"] = row.label
        expected["fixed"] |= {name: row.fixed[name] for name in settable & row.fixed.keys()}
        expected["space"] = {k: v for k, v in expected["space"].items() if k not in row.fixed}
    stated = row.model_dump(mode="json", include=_DECLARED)
    if plan.format_version == 1 or plan.training.distance_weight:
        del expected["side"], stated["side"]  # There the study, too, has a say in it.
    yield from differences(stated, expected, row.label)
    factor = declared.get("size_factor")
    if bool(row.outside_r3) != bool(factor):
        yield f"{row.label} {'is not' if row.outside_r3 else 'is'} exempt from R3"
    elif factor and row.role == "method" and row.parameters != factor * plan.training.parameters:
        yield f"{row.label} does not have {factor} times the study's parameter count"
