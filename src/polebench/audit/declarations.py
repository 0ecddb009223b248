"""What the built-in methods declare, for checking rows without torch.

`builtin_methods.json` holds, by id, every declaration that a method has had, since the runs of an
earlier release must keep passing. `python -m polebench.audit.declaring` adds today's.
"""

import functools
import json
from pathlib import Path
from typing import Any

from polebench.audit.findings import Problems, differences
from polebench.schema.plan import MethodSpec, Plan
from polebench.schema.settings import LEARNING_RATE

FILE = Path(__file__).with_name("builtin_methods.json")
ANY_LEARNING_RATE = (1e-12, 1e3)
"""The range under which methods are declared, so that it moves no method's default."""
_DECLARED = {
    *("name", "kind", "space", "fixed", "side", "inference_side", "caveat"),
    *("own_optimizer", "raw_inputs", "raw_targets", "max_rows", "inner_search"),
}

Declaration = dict[str, Any]


@functools.cache
def known_declarations() -> dict[str, list[Declaration]]:
    return json.loads(FILE.read_text("utf-8"))


def declaration_of(spec: MethodSpec, parameters: int) -> Declaration:
    """Return what a method decides of its row, in a study with this parameter count."""
    declared = spec.model_dump(mode="json", include=_DECLARED, exclude_defaults=True)
    return declared | ({"size_factor": spec.parameters // parameters} if spec.outside_r3 else {})


def check_row(plan: Plan, spec: MethodSpec) -> Problems:
    """Yield how a row differs from what its method makes of the study."""
    if spec.role == "method" and spec.label != spec.method:
        yield f"{spec.label} is no variant, yet it is not labelled as its method, {spec.method}"
    if spec.learned and (rates := spec.space.get(LEARNING_RATE)):
        searched = tuple(getattr(rates, end, None) for end in ("low", "high"))
        if searched != plan.training.learning_rates:
            yield f"{spec.label} searches other learning rates than the study gives all networks"
    elif spec.learned and (spec.role == "method" or LEARNING_RATE not in spec.fixed):
        yield f"{spec.label} searches no learning rate"
    if spec.custom:
        if spec.name not in (spec.label, f"{spec.label} (own code)"):
            yield f"{spec.label} is a user's method, yet tables would call it {spec.name}"
    elif spec.method not in known_declarations():
        yield (
            f"{spec.label} is said to be built in, but there is no method {spec.method!r}; "
            "if the run is from a later polebench, upgrade"
        )
    else:
        found = [list(_departures(plan, spec, each)) for each in known_declarations()[spec.method]]
        yield from min(reversed(found), key=len)


def _departures(plan: Plan, spec: MethodSpec, declared: Declaration) -> Problems:
    expected = MethodSpec.model_validate(
        {name: declared[name] for name in declared.keys() & _DECLARED}
        | {"label": spec.label, "method": spec.method, "source_digest": ""}
    ).model_dump(mode="json", include=_DECLARED)
    if LEARNING_RATE in expected["space"] and spec.learned:
        rates, (low, high) = expected["space"][LEARNING_RATE], plan.training.learning_rates
        rates |= {"default": min(max(rates["default"], low), high), "low": low, "high": high}
    if spec.role == "ablation":
        settable = {*expected["space"], *expected["fixed"]}
        expected["name"] = spec.label
        expected["fixed"] |= {name: spec.fixed[name] for name in settable & spec.fixed.keys()}
        expected["space"] = {k: v for k, v in expected["space"].items() if k not in spec.fixed}
    stated = spec.model_dump(mode="json", include=_DECLARED)
    if plan.format_version == 1 or plan.training.distance_weight:
        del expected["side"], stated["side"]  # There the study, too, has a say in it.
    yield from differences(stated, expected, spec.label)
    factor = declared.get("size_factor")
    if bool(spec.outside_r3) != bool(factor):
        yield f"{spec.label} {'is not' if spec.outside_r3 else 'is'} exempt from R3"
    elif factor and spec.role == "method" and spec.parameters != factor * plan.training.parameters:
        yield f"{spec.label} does not have {factor} times the study's parameter count"
