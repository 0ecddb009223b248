"""For each rule, tamper with a finished run and see `verify` name that rule."""

import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import TINY, edit_json, strict_json

import polebench
from polebench.schema.arrays import hash_arrays

RECORD, CELL = "seed-0/run.json", "seed-0/cells/mlp/cell.json"


def failed(folder, **options):
    return {check.rule for check in polebench.verify(folder, **options).checks if not check.ok}


def edit_cell(folder, change):
    """Change both copies of a cell, as a careful cheat would."""
    edit_json(folder / CELL, change)
    edit_json(folder / RECORD, lambda record: change(record["cells"]["mlp"]))


def edit_arrays(path, change):
    arrays = load_file(path)
    change(arrays)
    save_file(arrays, path)
    return hash_arrays(arrays)


def edit_cell_arrays(folder, name, change):
    new_hash = edit_arrays(folder / f"seed-0/cells/mlp/{name}.safetensors", change)
    edit_cell(folder, lambda cell: cell["files"].update({name: new_hash}))


def test_an_untouched_copy_passes_and_labels_its_facts(run_copy):
    verification = polebench.verify(run_copy)
    assert verification.ok
    assert {check.rule for check in verification.checks} >= {f"R{n}" for n in range(1, 8)}
    assert {check.basis for check in verification.checks} == {"recomputed", "declared"}


def test_r1_a_changed_input(run_copy):
    edit_arrays(run_copy / "seed-0/dataset.safetensors", lambda a: np.put(a["inputs"], 0, 9))
    assert failed(run_copy) == {"R1"}


def test_r1_a_method_that_saw_other_data(run_copy):
    edit_cell(run_copy, lambda cell: cell["key"].update(dataset="0" * 64))
    assert failed(run_copy) == {"R1"}


@pytest.mark.parametrize(
    "change",
    [
        lambda split: split["train"].append(split["test"][0]),
        lambda split: split["test"].pop(),
        lambda split: split["train"].append(split["test"].pop()),
    ],
)
def test_r2_a_changed_split(run_copy, change):
    edit_json(run_copy / RECORD, lambda record: change(record["split"]))
    assert failed(run_copy) == {"R2"}


def test_r3_more_weights_than_recorded(run_copy):
    edit_cell_arrays(run_copy, "weights", lambda a: a.update({"parameter.more": np.ones(900)}))
    assert "R3" in failed(run_copy)


def test_r4_more_steps_for_one_trial(run_copy):
    edit_cell(run_copy, lambda cell: cell["search"]["trials"][1].update(steps=41))
    assert failed(run_copy) == {"R4"}


def test_r4_epochs_that_do_not_fit(run_copy):
    edit_cell(run_copy, lambda cell: cell["search"].update(epochs=1))
    assert "R4" in failed(run_copy)


@pytest.mark.parametrize(
    "change",
    [
        lambda search: search["trials"].append(search["trials"][1]),
        lambda search: search.update(winner=1 - search["winner"]),
        lambda search: search["trials"][search["winner"]].update(score=1e-9),
        lambda search: search["trials"][1]["settings"].update(learning_rate=0.5),
    ],
)
def test_r5_an_unfair_search(run_copy, change):
    edit_cell(run_copy, lambda cell: change(cell["search"]))
    assert "R5" in failed(run_copy)


@pytest.mark.parametrize(
    ("bucket", "metric"),
    [("B1", "mse_valid_only"), ("all", "success_rate"), ("clear", "joint_step_max")],
)
def test_r6_a_changed_metric(run_copy, bucket, metric):
    edit_json(run_copy / RECORD, lambda r: r["metrics"]["mlp"][bucket].update({metric: 1e-14}))
    problems = [p for check in polebench.verify(run_copy).checks for p in check.problems]
    assert failed(run_copy) == {"R6"}
    assert f"metrics/mlp/{bucket}/{metric}" in problems[0]


def test_r6_a_hidden_invalid_output(run_copy):
    edit_cell_arrays(run_copy, "predictions", lambda a: np.put(a["test.value"], 0, np.nan))
    assert failed(run_copy) == {"R6"}


def test_r6_a_changed_table(run_copy):
    table = run_copy / "results.csv"
    table.write_text(table.read_text().replace("mlp,steps,all,40", "mlp,steps,all,4"))
    assert failed(run_copy) == {"R6"}


def test_r7_another_protocol(run_copy):
    edit_json(run_copy / RECORD, lambda record: record.update(protocol_version="v0"))
    assert failed(run_copy) == {"R7"}


def test_a_dropped_cell_is_noticed(run_copy):
    shutil.rmtree(run_copy / "seed-0/cells/smooth")
    assert "files" in failed(run_copy)


def test_a_rerun_repeats_every_cell_bit_for_bit(run_copy, in_process):
    verification = polebench.verify(run_copy, rerun=True)
    assert (verification.ok, verification.reservations) == (True, [])
    assert sum("bit for bit (10 cells)" in check.fact for check in verification.checks) == 2
    assert len(in_process) == 10


def test_only_a_rerun_catches_weights_that_were_swapped_with_care(tmp_path, in_process):
    polebench.run(out=tmp_path, methods="mlp", **TINY)
    assert failed(tmp_path, rerun=True) == set()
    edit_cell_arrays(tmp_path, "weights", lambda a: np.put(a["parameter.network.weights"], 0, 5))
    assert failed(tmp_path) == set()
    assert failed(tmp_path, rerun=True) == {"rerun"}


def test_a_rule_is_broken_only_on_request_and_then_said(cli, tmp_path):
    study = 'samples = 500\nsteps = 10\ntrials = 1\nmethods = ["mlp"]\n'
    variant = '[[variants]]\nlabel = "longer"\nmethod = "mlp"\nsteps = 20\n'
    (tmp_path / "study.toml").write_text(study + variant)
    status, _, errors = cli("run", "study.toml", "--out", "run")
    assert (status, "allow_violations" in errors) == (2, True)
    (tmp_path / "study.toml").write_text(f"{study}allow_violations = true\n{variant}")
    status, printed, _ = cli("run", "study.toml", "--out", "run")
    assert (status, "R4 is broken" in printed) == (0, True)
    assert strict_json(tmp_path / "run" / RECORD)["violations"]
    status, printed, _ = cli("verify", "run")
    assert (status, printed.splitlines()[-1]) == (1, "Failed: R4.")


def test_a_study_that_states_other_settings_than_were_used(run_copy):
    for file in ("study.json", RECORD):
        (run_copy / file).write_text((run_copy / file).read_text().replace('"squared"', '"signed"'))
    assert failed(run_copy) == {"files"}
