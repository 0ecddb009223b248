"""From a study to its plan. Whatever can be refused is refused here, before any training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from polebench.entrants import Entrant, enter
from polebench.errors import InputError, choices
from polebench.methods.builtin import BUILTIN
from polebench.runner.cells.rehearsal import PROBE_ROWS, Findings, Probe
from polebench.runner.planning.data import SeedData, TaskSource
from polebench.runner.planning.specs import make_spec
from polebench.runner.workers.local import LocalPool
from polebench.schema.arrays import Dataset
from polebench.schema.comparators import PROTOCOL_METHODS
from polebench.schema.plan import FALLBACK, MethodSpec, Plan, Training, ground_digest
from polebench.schema.study import Refusal, Study, Variant
from polebench.scoring.buckets import INSIDE, slices
from polebench.tasks.base import Task
from polebench.tasks.files.measured import MeasuredTask
from polebench.tasks.signatures import shapes_of, signature_of

DEFAULT_DEPTH = 2
ALL_METHODS = "all"
CLASSICAL_FITS = ("interpolate", "aaa", "vector-fit", "boosting")
"""What people use on measured data, and so the references that such a study gets unasked."""


class NothingAppliesError(InputError):
    """None of a study's methods applies to its task. `ground` is the digest it would have had."""

    def __init__(self, message: str, ground: str) -> None:
        super().__init__(message)
        self.ground = ground


@dataclass(frozen=True)
class Prepared:
    plan: Plan
    source: TaskSource
    entrants: dict[str, Entrant]
    """By label."""
    refusal: Refusal | None
    first: SeedData
    """The first seed's data, which planning had to draw."""
    notices: list[str]

    @property
    def probe_rows(self) -> Dataset:
        """A few training rows from all over the data, to rehearse on."""
        train = self.first.split.train
        count = max(PROBE_ROWS, self.plan.training.batch_size)
        return self.first.data.take(train[:: max(1, len(train) // count)][:count])


def prepare(
    study: Study,
    source: TaskSource,
    methods: Sequence[object] | None,
    extra: Sequence[object],
    pool: LocalPool,
    is_part: bool = False,
) -> Prepared:
    """Resolve a study. `methods` and `extra` are its own, or objects in their place.

    A method that needs side information which the task lacks is refused. If the study `is_part` of
    a suite, it is only left out, as it may suit the other tasks.
    """
    named = [*(_usual_methods(source.task) if methods is None else methods), *extra]
    expanded = (each for given in named for each in (BUILTIN if given == ALL_METHODS else [given]))
    asked: list[tuple[Entrant, Variant | None]]
    asked = [(enter(given), None) for given in dict.fromkeys(expanded)]
    asked += [(enter(variant.method), variant) for variant in study.variants]
    seeds = list(range(study.first_seed, study.first_seed + study.amount("seeds")))
    source.check_memory(study)
    first = source.draw(seeds[0], study.amount("samples"))
    training = _training(study, source, first)
    info = source.info(first, study.name)
    shapes = shapes_of(info, first.data)
    signature = signature_of(info, training.features, shapes)
    rows: list[MethodSpec] = []
    notices: list[str] = []
    entered: dict[str, tuple[Entrant, Variant | None]] = {}
    not_applicable = {} if first.paths else {"rollouts": "the task has no paths to follow"}
    for entrant, variant in asked:
        spec = make_spec(entrant, training, study.refusal, variant)
        if reason := entrant.method.applies(signature):
            not_applicable[spec.label] = reason
            continue
        if lack := _lacking_side(spec, source.task, first):
            if not is_part:
                raise InputError(f"{spec.label} {lack}")
            not_applicable[spec.label] = f"it {lack}"
            notices.append(f"{spec.label} is left out of {info.name}: it {lack}")
            continue
        _check_spec(spec, rows, source, first)
        rows.append(spec)
        entered[spec.label] = entrant, variant
    if not rows:
        reasons = [
            f" ({label}: {why})" for label, why in not_applicable.items() if label != "rollouts"
        ]
        problem = f"no method applies to {info.name}{''.join(reasons[:1])}"
        ground = ground_digest(info, training, len(first.data))
        raise NothingAppliesError(f"{problem}; name another", ground)
    plan = Plan(
        task=info,
        samples=len(first.data),
        training=training,
        penalty=study.penalty,
        seeds=seeds,
        planned_seeds=len(seeds),
        rows=rows,
        not_applicable=not_applicable,
        shapes=shapes,
    )
    first.check(plan)
    if (broken := plan.violations()) and not study.allow_violations:
        raise InputError(f"{broken[0]} To go ahead and have tables say so, set allow_violations.")
    entrants = {label: entrant for label, (entrant, _) in entered.items()}
    notices += [notice for entrant in entrants.values() for notice in entrant.method.notices]
    prepared = Prepared(plan, source, entrants, study.refusal, first, notices)
    return _rehearsed(prepared, {label: variant for label, (_, variant) in entered.items()}, pool)


def _usual_methods(task: Task) -> tuple[str, ...]:
    return PROTOCOL_METHODS + (CLASSICAL_FITS if isinstance(task, MeasuredTask) else ())


def probe(
    prepared: Prepared, rows: Sequence[MethodSpec], pool: LocalPool, **how: Any
) -> dict[str, Findings]:
    """Rehearse some rows on workers, and return the findings by label."""
    probes, few = [], prepared.probe_rows
    for spec in rows:
        entrant = prepared.entrants.get(spec.label)
        code = entrant.code if entrant else None
        probes.append(Probe(prepared.plan, spec, code, few, **how))
    return {rows[place].label: findings for place, findings in sorted(pool.run(probes))}


def _rehearsed(
    prepared: Prepared, variants: dict[str, Variant | None], pool: LocalPool
) -> Prepared:
    """Refuse a user's method that does not fit, and note which start each module has."""
    plan, notices = prepared.plan, list(prepared.notices)
    calibrated = {label for label, variant in variants.items() if variant and variant.refusal}
    rows = {spec.label: spec for spec in plan.rows}
    doubtful = [spec for spec in plan.rows if spec.custom or spec.label in calibrated]
    for label, findings in probe(prepared, doubtful, pool).items():
        entrant = prepared.entrants[label]
        if findings.refusal:
            raise InputError(findings.refusal)
        if label in calibrated and findings.has_confidence is False:
            raise InputError(
                f"variant {label!r}: {entrant.method.id} has no confidence to refuse by"
            )
        rows[label] = make_spec(
            entrant, plan.training, prepared.refusal, variants[label], findings.start
        )
        notices += findings.notices
    plan = plan.model_copy(update={"rows": list(rows.values())})
    return replace(prepared, plan=plan, notices=list(dict.fromkeys(notices)))


def _training(study: Study, source: TaskSource, first: SeedData) -> Training:
    task, gap = source.task, source.sampling.gap
    ground = task.ground.model_copy(
        update=study.ground.model_dump(exclude_unset=True, exclude_none=True)
    )
    steps = study.amount("steps")
    if study.epochs is not None:
        rows = max(1, len(first.split.train))
        steps = math.ceil(study.epochs * rows / min(ground.batch_size, rows))
    bucket = study.claim.bucket or ("all" if gap is None else INSIDE)
    if bucket not in (known := slices(first.data.distance[:0], task.edges, gap)):
        raise InputError(f"claim: there is no bucket {bucket!r}. {choices(bucket, known)}")
    larger = task.paper_parameters if study.preset == "paper" else None
    fields = {
        "features": task.features(first.data.inputs.shape[1], ground.features != "plain"),
        "denominator": ground.denominator or ("signed" if task.true_poles else "squared"),
        "depth": ground.depth or DEFAULT_DEPTH,
        "batch_size": ground.batch_size,
        "warmup": ground.warmup,
        "clip": ground.clip,
        "bounded_start": ground.bounded_start or 0.0,
        "distance_weight": ground.distance_weight or 0.0,
        "claim_metric": study.claim.metric
        or ("relative_error" if task.true_poles else "mse_filled"),
        "claim_bucket": bucket,
        "parameters": study.parameters or larger or study.amount("parameters"),
        "steps": steps,
        "trials": study.amount("trials"),
        "learning_rates": ground.learning_rates,
        "optimizer": ground.optimizer,
        "activation": ground.activation,
    }
    return Training.parse(fields, "")


def _check_spec(
    spec: MethodSpec, earlier: list[MethodSpec], source: TaskSource, first: SeedData
) -> None:
    if spec.label == FALLBACK or spec.label in (other.label for other in earlier):
        raise InputError(f"two rows would be called {spec.label!r}; give one another name or label")
    by_poles = spec.refusal and spec.refusal.false_finite_rate is not None
    if by_poles and source.sampling.gap and not first.data.bottom[first.split.validation].any():
        raise InputError(
            "all ⊥ rows lie inside the gap, so none is left to calibrate a false_finite_rate on; "
            "give refusal.coverage instead"
        )


def _lacking_side(spec: MethodSpec, task: Task, first: SeedData) -> str | None:
    """Return which side information a row asks for in vain, in words that follow its label."""
    if task.distance_from_targets and "distance" in spec.inference_side:
        return (
            f"asks for the distance at inference, but {task.name} works it out from the targets; "
            "ask for it in `side`, for training only"
        )
    offered = first.data.all_side()
    for name in spec.side:
        if name not in offered:
            valid = choices(name, offered)
            return f"asks for side information {name!r}, which the task lacks. {valid}"
    return None
