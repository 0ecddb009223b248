"""Records with chosen errors, for tests of verdicts and tables that need no training."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from polebench.schema.comparators import COMPARATORS
from polebench.schema.plan import FALLBACK, Features, MethodSpec, Plan, TaskInfo, Training
from polebench.schema.record import (
    Capacity,
    Cell,
    InvalidPolicy,
    RunRecord,
    Search,
    SplitLists,
    Trial,
)
from polebench.schema.settings import Range
from polebench.scoring.buckets import PROTOCOL_EDGES, bucket_names
from polebench.store.results import Results

HOSTILE = "<b>50%_&=1</b>"
BUDGET = {"parameters": 5000, "steps": 100, "trials": 1}
KINDS = {"dls": "analytic", "scm-basic": "projective", "scm-full": "projective"}


def make_results(
    errors: Mapping[str, Sequence[float | str | None]],
    *,
    rows: Mapping[str, dict] | None = None,
    metrics: Mapping[str, dict] | None = None,
    cells: Mapping[str, dict] | None = None,
    validation: Mapping[str, float] | None = None,
    task: dict | None = None,
    families: Sequence[str] = (),
    **plan_fields,
) -> Results:
    """`errors` has one per seed, or "diverged" or "crashed"; the fallback's is 1.

    The other mappings override fields, by label.
    """
    seeds = list(range(len(next(iter(errors.values())))))
    info = {"name": "toy", "kind": "custom", "distance_name": "|det J|", "edges": PROTOCOL_EDGES}
    info |= {"true_poles": False, "fallback": "zero", "split": "at random"} | (task or {})
    training = Training(
        features=Features(),
        denominator="squared",
        depth=2,
        batch_size=256,
        warmup=0.05,
        clip=1,
        bounded_start=0,
        distance_weight=0,
        claim_metric="mse_filled",
        claim_bucket="all",
        **BUDGET,
    )
    plan = Plan(
        task=TaskInfo(**info),
        samples=1000,
        training=training,
        seeds=seeds,
        rows=[_row(label, (rows or {}).get(label, {})) for label in errors],
        **{"planned_seeds": len(seeds)} | plan_fields,
    )
    records = {}
    for seed in seeds:
        own = {label: values[seed] for label, values in errors.items()}
        records[seed] = RunRecord(
            seed=seed,
            study=plan,
            violations=plan.violations(),
            dataset_hash=f"data of seed {seed}",
            paths_hash="",
            buckets=[],
            invalid_policy=InvalidPolicy(fallback=[0], penalty=None, relative_scale=1),
            cells={
                label: _cell(label, seed, error, (validation or {}).get(label, error)).model_copy(
                    update=(cells or {}).get(label)
                )
                for label, error in own.items()
            },
            metrics={
                label: _metrics(plan, error, families, (metrics or {}).get(label, {}))
                for label, error in (own | {FALLBACK: 1.0}).items()
                if error != "crashed"
            },
            split=SplitLists(train=[], validation=[], test=[]),
        )
    return Results(Path("toy"), plan, records)


def _row(label, fields):
    name, kind = COMPARATORS.get(label, label), KINDS.get(label, "learned")
    space = {"learning_rate": Range(default=0.01, low=0.001, high=0.05)}
    usual = {"method": label, "name": name, "kind": kind, "source_digest": "", **BUDGET}
    return MethodSpec(label=label, space=space, **usual | fields)


def _cell(label, seed, error, score):
    if isinstance(error, str):
        return Cell(label=label, seed=seed, status=error, cause="the loss became NaN", key={})
    search = Search(
        steps=100,
        batch_size=256,
        epochs=36.6,
        curve_steps=[],
        trials=[Trial(settings={"learning_rate": 0.01}, steps=100, score=score)],
        winner=0,
        engine="torch",
        cohort_size=1,
    )
    capacity = Capacity(parameters=5000, target=5000, tolerance=0.02, widths=[64, 64])
    return Cell(label=label, seed=seed, status="ok", key={}, search=search, capacity=capacity)


def _metrics(plan, error, families, overrides):
    values = {"count": 200, "mse_valid_only": error, "success_rate": 1.0, "mse_filled": error}
    values["false_bottom_rate"] = 0.0
    if error == "diverged":
        # Not the fallback's 1, so that a test can tell which of the two a claim used.
        values |= {"mse_valid_only": None, "success_rate": 0, "mse_filled": 7.0}
        values["false_bottom_rate"] = 1.0
    rollout = {"tracking_error_position": values["mse_filled"], "failure_rate": 0.0}
    rollout |= {"joint_step_max": 12.5, "steps_in_B0": 3}
    slices = ["all", *bucket_names(plan.task.edges), "near"]
    return dict.fromkeys(slices, values | overrides) | dict.fromkeys(families, rollout)
