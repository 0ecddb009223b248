"""The split `near` and noisy labels, on every kind of task."""

import numpy as np
import pytest
from forging import rebuild
from support import REPOSITORY, edit_json

import polebench
from polebench.reporting.summary import Summary
from polebench.runner.planning.data import TaskSource
from polebench.schema.study import Study
from polebench.store.folder import RunFolder
from polebench.tasks.builtin.measured.sets import MEASURED
from polebench.tasks.catalog import BUILTIN_TASKS

EXAMPLES = REPOSITORY / "examples"
LENS = {"task": f"{EXAMPLES}/lens.csv", "target": "image_mm", "bottom": "inf", "group": "lens"}
OWN = [LENS, {"task": f"{EXAMPLES}/filter.s2p"}, {"task": f"{EXAMPLES}/my_task.py:Tangent"}]
SIMULATED = [name for name in BUILTIN_TASKS if name not in {task.name for task in MEASURED}]
SMALL = {"steps": 4, "trials": 1, "parameters": 300, "engine": "torch", "quiet": True}


def draw(**keys):
    source = TaskSource.open(Study(**keys))
    return source.sampling.gap, source.draw(0, 2000)


@pytest.mark.parametrize("keys", [*({"task": name} for name in SIMULATED), *OWN], ids=str)
def test_every_task_trains_only_beyond_its_gap_and_tests_on_both_sides(keys):
    gap, drawn = draw(split="near", **keys)
    train, validation, test = (drawn.data.distance[rows] for rows in drawn.split.arrays().values())
    assert min(train.min(), validation.min()) > gap >= test.min()
    assert len(train) + len(validation) + len(test) == len(drawn.data)
    assert 0.1 < (test > gap).sum() / (drawn.data.distance > gap).sum() < 0.35


@pytest.mark.parametrize(("task", "gap"), [("lennard-jones", 0.8), ("high-q", 1 / 30)])
def test_the_default_gaps_are_those_of_the_original_experiments(task, gap):
    assert draw(task=task, split="near")[0] == gap


def test_noise_spares_the_test_rows_and_changes_nothing_else():
    (_, clean), (_, noisy) = draw(task="stub"), draw(task="stub", noise=0.2)
    factors = (noisy.data.targets / clean.data.targets)[:, 0]
    assert (factors[clean.split.test] == 1).all()
    for rows in (clean.split.train, clean.split.validation):
        assert (factors[rows].mean(), factors[rows].std()) == pytest.approx((1, 0.2), abs=0.03)
    np.testing.assert_array_equal(noisy.data.inputs, clean.data.inputs)
    np.testing.assert_array_equal(noisy.split.test, clean.split.test)


@pytest.mark.slow
def test_a_noisy_table_still_counts_as_one_dataset_and_reruns(tmp_path, in_process):
    keys = {"split": "near", "noise": 0.1, "seeds": 5, "methods": "mlp,eps-ensemble"}
    results = polebench.run(out=tmp_path, **LENS, **keys, **SMALL)
    assert polebench.verify(tmp_path, rerun=True).ok
    summary = Summary(results)
    assert (summary.scores.shares_rows, summary.claims.obstacle) == (True, None)
    assert summary.claim == "relative error on rows inside the gap"
    counts = [results.value(0, "mlp", "count", side) for side in ("inside", "far", "all")]
    assert counts[0] + counts[1] == counts[2] > counts[0] > 0


@pytest.mark.parametrize(("key", "value"), [("gap", 0.3), ("noise", 0.0), ("gap", None)])
def test_a_study_cannot_be_said_to_be_harder_or_cleaner_than_it_was(
    tmp_path, in_process, key, value
):
    task = f"{EXAMPLES}/my_task.py:Tangent"  # Whose code `verify` cannot ask.
    polebench.run(task, out=tmp_path, gap=0.1, noise=0.1, samples=300, methods="mlp", **SMALL)
    assert polebench.verify(tmp_path).ok
    edit_json(tmp_path / "study.json", lambda plan: plan["task"].update({key: value}))
    seal = RunFolder(tmp_path).plan().task.seal()
    edit_json(tmp_path / "seed-0/notes.json", lambda notes: notes.update(task=seal))
    rebuild(tmp_path)
    assert not polebench.verify(tmp_path).ok


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        (["thin-lens", "--gap", "5"], "smaller --gap"),
        (["lennard-jones", "--gap", "0.1"], "runs from 0.2 to 3; give a larger --gap"),
        (["stub", "--gap", "0.1", "--split", "random"], "leave one out"),
        (["stub", "--split", "ordered"], "does not apply to stub"),
        (["dose", "--split", "near", "--set", "refusal.false_finite_rate=0.1"], "refusal.coverage"),
        ([OWN[1]["task"], "--edges", "0", "--split", "near"], "give one with --gap"),
        (["stub", "--gap", "-1"], "gap: should be greater than 0"),
        (["stub", "--set", "prior=true"], "'prior' does not apply"),
        (["stub", "--set", "claim.bucket=inside"], "no bucket 'inside'"),
    ],
)
def test_bad_sampling_names_its_cure(cli, tmp_path, flags, cure):
    status, _, errors = cli("run", *flags)
    assert (status, cure in errors, list(tmp_path.iterdir())) == (2, True, [])


def test_a_strict_refusal_keeps_its_direction(tmp_path, in_process):
    strict = {"label": "strict", "method": "scm-basic", "settings": {"tau_infer": 2.0}}
    keys = SMALL | {"samples": 600, "steps": 60, "methods": "scm-basic", "variants": [strict]}
    results = polebench.run("dose", out=tmp_path, **keys)
    assert results.value(0, "strict", "success_rate") == 0
    assert results.value(0, "strict", "right_direction_rate") > 0.95
