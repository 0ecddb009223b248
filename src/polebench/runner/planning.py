"""From a study to its plan. Whatever can be refused is refused here, before any training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from polebench.errors import InputError, choices
from polebench.methods import PROTOCOL_METHODS
from polebench.runner.data import SeedData, TaskSource
from polebench.runner.rows import Provided, make_row, provide
from polebench.schema.plan import FALLBACK, Plan, Row, Training
from polebench.schema.study import Refusal, Study
from polebench.scoring.buckets import slices
from polebench.tasks.base import Task
from polebench.tasks.restore import restore_task

DEFAULT_DEPTH = 2


@dataclass(frozen=True)
class Prepared:
    plan: Plan
    source: TaskSource
    methods: dict[str, Provided]
    """By label."""
    refusal: Refusal | None
    first: SeedData
    """The first seed's data, which planning had to draw."""


def prepare(
    study: Study, source: TaskSource, methods: Sequence[object] | None, extra: Sequence[object]
) -> Prepared:
    """`methods` and `extra` are the study's, or objects in their place."""
    named = [method.id for method in PROTOCOL_METHODS] if methods is None else methods
    asked = [(provide(given), None) for given in dict.fromkeys([*named, *extra])]
    variants = [(provide(variant.method), variant) for variant in study.variants]
    seeds = list(range(study.first_seed, study.first_seed + study.amount("seeds")))
    source.check_memory(study)
    first = source.draw(seeds[0], study.amount("samples"))
    training = _training(study, source.task, first)
    info = source.info(first, study.name)
    restored = restore_task(info)
    rows: list[Row] = []
    provided_by_label = {}
    not_applicable = {} if first.paths else {"rollouts": "the task has no paths to follow"}
    for provided, variant in [*asked, *variants]:
        row = make_row(provided, training, study.refusal, variant)
        if not row.learned and not restored.side(first.data.inputs[:1], row.inference_side):
            not_applicable[row.label] = "it needs a robot's Jacobian"
            continue
        _check_row(row, rows, source.task, first)
        rows.append(row)
        provided_by_label[row.label] = provided
    if not rows:
        raise InputError(f"none of the methods applies to {info.name}; name a learned one")
    plan = Plan(
        task=info,
        samples=len(first.data),
        training=training,
        penalty=study.penalty,
        seeds=seeds,
        planned_seeds=len(seeds),
        rows=rows,
        not_applicable=not_applicable,
    )
    first.check(plan)
    if (broken := plan.violations()) and not study.allow_violations:
        raise InputError(f"{broken[0]} To go ahead and have tables say so, set allow_violations.")
    return Prepared(plan, source, provided_by_label, study.refusal, first)


def _training(study: Study, task: Task, first: SeedData) -> Training:
    ground = task.ground.model_copy(
        update=study.ground.model_dump(exclude_unset=True, exclude_none=True)
    )
    steps = study.amount("steps")
    if study.epochs is not None:
        rows = len(first.split.train)
        steps = math.ceil(study.epochs * rows / min(ground.batch_size, rows))
    known = slices(first.data.distance[:0], task.edges)
    if study.claim.bucket not in known:
        bucket = study.claim.bucket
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
        "claim_bucket": study.claim.bucket,
        "parameters": study.parameters or larger or study.amount("parameters"),
        "steps": steps,
        "trials": study.amount("trials"),
    }
    return Training.parse(fields, "")


def _check_row(row: Row, earlier: list[Row], task: Task, first: SeedData) -> None:
    if row.label == FALLBACK or row.label in (other.label for other in earlier):
        raise InputError(f"two rows would be called {row.label!r}; give one another name or label")
    if task.distance_from_targets and "distance" in row.inference_side:
        raise InputError(
            f"{row.label} asks for the distance at inference, but {task.name} works it out from "
            "the targets; ask for it in `side`, for training only"
        )
    offered = first.data.all_side()
    for name in row.side:
        if name not in offered:
            raise InputError(
                f"{row.label} asks for side information {name!r}, which the task lacks. "
                f"{choices(name, offered)}"
            )
