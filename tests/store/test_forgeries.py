"""Folders that were edited with care, and honest ones that merely look odd."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from forging import edit_cells, edit_study, problems, rebuild
from safetensors.numpy import load_file, save_file
from support import REPOSITORY, edit_json, run_in_process, strict_json, write_net

import polebench
from polebench.audit.declaring import unrecorded
from polebench.neural import method as networks
from polebench.reporting.caveats import caveats
from polebench.runner.cells import cell as cells
from polebench.schema.arrays import hash_arrays
from polebench.schema.settings import Range

SMALL = {"samples": 200, "steps": 12, "trials": 2, "parameters": 200, "quiet": True}
STUDY = {"methods": "mlp,eps-ensemble", "seeds": 5, **SMALL}
DATA = REPOSITORY / "tests" / "data"


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    out = tmp_path_factory.mktemp("honest") / "run"
    with pytest.MonkeyPatch.context() as patch:
        run_in_process(patch)
        polebench.run("dose", out=out, **STUDY)
    return out


@pytest.fixture
def run(honest, tmp_path, in_process):
    return shutil.copytree(honest, tmp_path / "run")


def row(study, label):
    return next(each for each in study["rows"] if each["label"] == label)


def claim_another_cpu(run):
    for label in ("mlp", "eps-ensemble"):
        edit_cells(run, label, lambda cell: cell["environment"].update(cpu="another"))


def retrain(run, label):
    for folder in run.glob(f"seed-*/cells/{label}"):
        shutil.rmtree(folder)
    polebench.run("dose", out=run, **STUDY)


def test_the_declarations_of_built_in_methods_are_recorded():
    assert not unrecorded(), "run: python -m polebench.audit.declaring"


def test_a_seed_and_a_rival_left_out_of_the_study(run):
    edit_study(run, lambda study: study.update(seeds=[0, 1, 3, 4], rows=[row(study, "mlp")]))
    found = problems(run)
    assert "seed-2/run.json is in the folder, but not in the study" in found
    assert "seed-0/cells/eps-ensemble/cell.json is in the folder" in found
    assert "planned 5 seeds, and has 4" in found
    assert "between 0 and 4 is left out" in found


def test_the_last_seed_left_out_and_deleted(run):
    shutil.rmtree(run / "seed-4")
    edit_study(run, lambda study: study.update(seeds=[0, 1, 2, 3], planned_seeds=4))
    assert "drawn for a study of 5 seeds" in problems(run)


@pytest.mark.parametrize(
    ("name", "bounds", "problem"),
    [
        ("learning_rate", (1e-7, 1e-5), "other learning rates than the study gives"),
        ("epsilon_scale", (1e3, 1e5), "eps-ensemble/space/epsilon_scale/low is recorded as 1000"),
    ],
)
def test_a_comparator_retrained_with_a_hopeless_space(run, monkeypatch, name, bounds, problem):
    real, hopeless = (
        networks.NetworkMethod.space,
        Range(default=bounds[0], low=bounds[0], high=bounds[1]),
    )

    def space(self, *study):
        return real(self, *study) | ({name: hopeless} if self.id == "eps-ensemble" else {})

    with monkeypatch.context() as patch:
        patch.setattr(networks.NetworkMethod, "space", space)
        retrain(run, "eps-ensemble")
    assert problem in problems(run)


def test_an_honest_folder_from_another_cpu_passes_and_says_how_loosely(run, cli):
    claim_another_cpu(run)
    rebuild(run)
    status, printed, _ = cli("verify", run, "--rerun")
    assert (status, "could miss a shift by a factor of 1.02" in printed) == (0, True)
    assert "only to within a factor of 1.02" in printed.splitlines()[-1]


@pytest.mark.slow
def test_three_times_the_steps_behind_another_cpu(run, monkeypatch):
    real = cells._compute

    def longer(job, *rest):
        return real(replace(job, spec=job.spec.model_copy(update={"steps": 36})), *rest)

    with monkeypatch.context() as patch:
        patch.setattr(cells, "_compute", longer)
        retrain(run, "mlp")

    def shorten(cell):
        search = cell["search"]
        search.update(steps=12, epochs=search["epochs"] / 3, curve_steps=[*range(1, 13)])
        for trial in search["trials"]:
            trial["steps"] = 12

    edit_cells(run, "mlp", shorten)
    edit_study(run, lambda study: None)
    claim_another_cpu(run)
    assert not problems(run)
    assert problems(run, rerun=True).startswith("mlp: its stored scores are 0.")


def test_a_comparator_marked_as_diverged_behind_another_cpu(run):
    def diverge(cell):
        cell.update(status="diverged", cause="the loss was not finite")
        cell["files"] = {"weights": cell["files"]["weights"]}
        cell["search"].update(winner=None, at_edge=[])
        for trial in cell["search"]["trials"]:
            trial.update(score=None, diverged="the loss was not finite")

    edit_cells(run, "eps-ensemble", diverge)
    for file in run.glob("seed-*/cells/eps-ensemble/[pr]*.safetensors"):
        file.unlink()
    claim_another_cpu(run)
    assert not problems(run)
    assert "stored as diverged on 5 seeds, and diverges on 0 here" in problems(run, rerun=True)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"custom": True}, "sources/ does not hold its code"),
        ({"method": "mlp ", "role": "ablation"}, "there is no method 'mlp '"),
        ({"method": "smooth"}, "is not a variant, so its label"),
        ({"outside_r3": "it is special"}, "mlp is not exempt from R3"),
    ],
)
def test_a_row_that_is_passed_off_as_another(run, change, problem):
    edit_study(run, lambda study: row(study, "mlp").update(change))
    assert problem in problems(run)


def test_the_last_line_names_the_rows_that_were_not_rerun(cli, tmp_path):
    folder = shutil.copytree(DATA / "format-1-module", tmp_path / "run")
    status, printed, _ = cli("verify", folder, "--rerun")
    assert (status, "MyNet was not rerun" in printed.splitlines()[-1]) == (0, True)


def test_one_seed_copied_five_times(run):
    for seed in range(1, 5):
        shutil.rmtree(run / f"seed-{seed}")
        shutil.copytree(run / "seed-0", run / f"seed-{seed}")
        for file in run.glob(f"seed-{seed}/cells/*/cell.json"):
            edit_json(file, lambda cell, seed=seed: cell.update(seed=seed))
    found = problems(run)
    assert "seeds 0, 1, 2, 3, 4 have the same dataset" in found
    assert "have the same weights of mlp" in found
    assert "seed 1: the stored split is not the one that the task gives" in found


@pytest.mark.parametrize(
    ("change", "problem"),
    [({"edges": [0.05, 0.15, 0.4, 1.5]}, "task/edges/3"), ({"notes": []}, "note is missing")],
)
def test_a_changed_description_of_the_task(run, change, problem):
    edit_study(run, lambda study: study["task"].update(change))
    assert problem in problems(run)


def test_a_tables_notes_and_split_follow_from_its_stored_rows(tmp_path, in_process):
    x = np.linspace(0, 1, 60)
    table = {"x": x, "y": np.sin(9 * x)}
    polebench.run(table, target="y", split="ordered", out=tmp_path, methods="mlp", **SMALL)
    assert not problems(tmp_path)
    edit_study(tmp_path, lambda study: study["task"].update(notes=[], options={}))
    found = problems(tmp_path)
    assert "note is missing: With 60 rows" in found
    assert "not the one that the task gives" in found


@pytest.mark.slow
def test_settings_that_the_seed_does_not_draw(run, monkeypatch):
    real = Range.at
    with monkeypatch.context() as patch:
        patch.setattr(Range, "at", lambda self, x: self.high if self.high > 1 else real(self, x))
        retrain(run, "eps-ensemble")
    assert not problems(run)
    assert "trial 1 of eps-ensemble has settings that the seed" in problems(run, rerun=True)


def test_data_that_the_seed_does_not_draw(run):
    file = run / "seed-0/dataset.safetensors"
    arrays = load_file(file)
    arrays["inputs"][arrays["distance"].argmax()] = 0.5
    save_file(arrays, file)
    changed = {"dataset": hash_arrays(arrays)}
    edit_json(run / "seed-0/notes.json", lambda notes: notes["hashes"].update(changed))
    for file in run.glob("seed-0/cells/*/cell.json"):
        edit_json(file, lambda cell: cell["key"].update(changed))
    assert "the dataset is not the seed's: 1 rows differ" in problems(run, rerun=True)


def test_a_users_own_files_are_named_and_do_no_harm(run):
    for name in ("notes.txt", "seed-0/.DS_Store", "seed-0/run.json.partial"):
        (run / name).touch()
    verification = polebench.verify(run)
    assert verification.ok
    assert any("were not read: notes.txt" in check.fact for check in verification.checks)
    (run / "seed-0/cells/mlp/second-try.safetensors").touch()
    assert "second-try.safetensors is in the folder" in problems(run)


def test_a_setting_that_format_1_rounded_past_its_bound(tmp_path, in_process, monkeypatch):
    narrow = "Net.space = {'decay': (0.9999, 0.9995, 0.99999)}\n"
    method = write_net(tmp_path)
    source = (tmp_path / "net.py").read_text().replace("width):", "width, decay):")
    (tmp_path / "net.py").write_text(source + narrow)
    real = Range.at
    monkeypatch.setattr(Range, "at", lambda self, x: 1.0 if self.high > 0.9 else real(self, x))
    polebench.run("dose", out=tmp_path / "run", methods=[method, "mlp"], **SMALL)
    monkeypatch.setattr(Range, "at", lambda self, x: 0.99999 if self.high > 0.9 else real(self, x))
    assert not problems(tmp_path / "run", rerun=True)


def test_retuning_is_counted_said_and_cannot_be_dropped(cli, tmp_path):
    def tune(epsilon):
        variant = {"label": "mine", "method": "rational-eps", "settings": {"epsilon": epsilon}}
        keys = {"methods": "mlp", "variants": [variant], **SMALL}
        results = polebench.run("dose", out="run", **keys)
        return {label: len(others) for label, others in results.plan.retuned.items()}

    assert [tune(each) for each in (0.1, 0.1, 0.2, 0.3)] == [{}, {}, {"mine": 1}, {"mine": 2}]
    assert tune(0.1) == {"mine": 2}
    assert polebench.verify("run").ok
    run = tmp_path / "run"
    assert any("same test rows 2 times" in each.text for each in caveats(polebench.load(run)))
    counted = strict_json(run / "study.json")["retuned"]
    edit_study(run, lambda study: study.update(retuned={}))
    assert "shows that mine was retuned" in problems(run)
    edit_study(run, lambda study: study.update(retuned=counted))
    shutil.rmtree(run / "superseded")
    assert tune(0.4) == {"mine": 3}


@pytest.mark.parametrize("edited", [False, True])
def test_a_run_of_format_1_is_retuned_only_by_other_code(tmp_path, in_process, edited):
    run = shutil.copytree(DATA / "format-1-module", tmp_path / "run")
    source = next(run.glob("sources/*/my_net.py")).read_text()
    (tmp_path / "my_net.py").write_text(source + "\nCHANGED = True\n" * edited)
    budget = {"samples": 100, "steps": 30, "trials": 2, "parameters": 400, "seeds": 3}
    methods = ["mlp", f"{tmp_path / 'my_net.py'}:MyNet"]
    results = polebench.run("dose", out=run, methods=methods, quiet=True, **budget)
    assert list(results.plan.retuned) == ["MyNet"] * edited
    assert polebench.verify(run).ok
