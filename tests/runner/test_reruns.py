"""Never lose or repeat work."""

import errno

import pytest
from support import TINY, TINY_FLAGS, repeatable_rows, snapshot, strict_json, write_net

import polebench
from polebench.robots import sampling
from polebench.store import files
from polebench.store.writer import locked
from polebench.tasks.builtin.dose import DoseTask

RUN = ["run", "dose", "--out", "run", *TINY_FLAGS]


@pytest.mark.slow
def test_the_same_command_gives_the_same_bits(finished_run, tmp_path, in_process):
    again = polebench.run(out=tmp_path, **TINY).records[0]
    first = polebench.load(finished_run).records[0]
    assert again.dataset_hash == first.dataset_hash
    assert [c.files for c in again.cells.values()] == [c.files for c in first.cells.values()]
    assert repeatable_rows(tmp_path) == repeatable_rows(finished_run)


def test_only_missing_cells_run(cli, in_process, tmp_path):
    cli(*RUN, "--methods", "mlp")
    before = snapshot(tmp_path)
    assert cli(*RUN, "--methods", "mlp")[0] == 0
    assert snapshot(tmp_path) == before
    cli(*RUN, "--methods", "smooth")
    status, printed, _ = cli(*RUN, "--methods", "mlp,smooth", "--seeds", 2)
    assert in_process == [(0, "mlp"), (0, "smooth"), (1, "mlp"), (1, "smooth")]
    assert (status, "exploratory" in printed.lower()) == (0, True)
    assert polebench.verify("run").ok
    polebench.run("dose", out="at-once", methods="mlp,smooth", seeds=2, **TINY)
    assert repeatable_rows("run") == repeatable_rows("at-once")
    first, second = polebench.load("run").records.values()
    assert first.dataset_hash != second.dataset_hash


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (["--steps", 41], "steps is 40 there and 41 here"),
        (["--samples", 900], "samples"),
        (["--seeds", 1], "leaves out seed 1"),
    ],
)
def test_another_study_is_refused_and_nothing_is_touched(cli, tmp_path, change, reason):
    cli(*RUN, "--methods", "mlp", "--seeds", 2)
    before = snapshot(tmp_path)
    status, _, errors = cli(*RUN, "--methods", "mlp", "--seeds", 2, *change)
    assert (status, reason in errors, len(errors.splitlines())) == (2, True, 1)
    assert snapshot(tmp_path) == before


def test_one_changed_value_is_another_study(cli, tmp_path):
    rows = [f"{x},{x * x}" for x in range(40)]
    command = ["run", "t.csv", "--target", "y", "--out", "run", "--methods", "mlp", "--steps", 5]
    (tmp_path / "t.csv").write_text("\n".join(["x,y", *rows]))
    assert cli(*command)[0] == 0
    (tmp_path / "t.csv").write_text("\n".join(["x,y", "0,0.5", *rows[1:]]))
    status, _, errors = cli(*command)
    assert (status, "another study: task content differs" in errors) == (2, True)


def test_a_changed_helper_reruns_its_method_and_keeps_the_old_result(cli, in_process, tmp_path):
    method = write_net(tmp_path, "from helping import GAIN; return GAIN * self.layers(x)")
    scores = []
    for gain in (1, 2):
        (tmp_path / "helping.py").write_text(f"GAIN = {gain}")
        _, _, log = cli(*RUN, "--methods", "mlp", "--method", method)
        scores.append(polebench.load("run").value(0, "Net", "mse_filled"))
    assert "Net reruns on seed 0: the method's source changed." in log
    assert in_process == [(0, "mlp"), (0, "Net"), (0, "Net")]
    assert scores[0] != scores[1]
    assert len(list(tmp_path.glob("run/superseded/seed-0/*/weights.safetensors"))) == 1
    kept = {path.read_text() for path in tmp_path.glob("run/sources/*/helping.py")}
    assert kept == {"GAIN = 1", "GAIN = 2"}
    assert polebench.verify("run").ok
    status, _, errors = cli(*RUN, "--methods", "mlp", "--seeds", 2)
    assert (status, "give it again with --method" in errors) == (2, True)


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("code_digest", lambda patterns: "new", "training code changed"),
        ("torch.__version__", "9", "torch version"),
    ],
)
def test_other_code_is_never_reused(cli, in_process, monkeypatch, name, value, reason):
    cli(*RUN, "--methods", "mlp")
    monkeypatch.setattr(f"polebench.runner.cells.keys.{name}", value)
    assert reason in cli(*RUN, "--methods", "mlp")[2]
    assert len(in_process) == 2


def test_a_damaged_cell_is_made_again(run_copy, finished_run, in_process):
    (run_copy / "seed-0/cells/smooth/weights.safetensors").write_bytes(b"")
    polebench.run(out=run_copy, **TINY)
    assert in_process == [(0, "smooth")]
    assert repeatable_rows(run_copy) == repeatable_rows(finished_run)


def test_a_crash_fails_its_own_cell_and_is_tried_again(cli, in_process, tmp_path):
    body = "assert not os.path.exists('marker'), 'not today'; return self.layers(x)"
    command = [*RUN, "--methods", "mlp", "--method", write_net(tmp_path, body, "import os")]
    (tmp_path / "marker").touch()
    for _ in range(2):
        status, printed, _ = cli(*command)
        assert status == 1
        assert "AssertionError: not today (net.py, line" in " ".join(printed.split())
    assert polebench.load("run").value(0, "mlp", "mse_filled") > 0
    assert not polebench.verify("run").ok
    (tmp_path / "marker").unlink()
    assert cli(*command)[0] == 0
    assert in_process == [(0, "mlp"), *[(0, "Net")] * 3]
    assert polebench.verify("run").ok


@pytest.mark.parametrize(
    "answer", ["self.layers(x) * torch.nan", "x.new_full((len(x), 4), torch.nan)"]
)
def test_a_method_that_always_gives_nan(cli, tmp_path, answer):
    method = write_net(tmp_path, f"return {answer}")
    status, printed, _ = cli(
        "run", "--out", "run", *TINY_FLAGS, "--methods", "mlp", "--method", method
    )
    assert (status, "diverged" in printed) == (0, True)
    record = strict_json(tmp_path / "run/seed-0/run.json")
    cell, metrics = record["cells"]["Net"], record["metrics"]
    assert (cell["search"]["winner"], len(cell["search"]["trials"])) == (None, 2)
    assert "loss was not finite" in cell["cause"]
    assert metrics["Net"]["all"]["mse_valid_only"] is None
    assert metrics["Net"]["all"]["mse_filled"] == metrics["fallback"]["all"]["mse_filled"]
    assert metrics["Net"]["clear"]["failure_rate"] == 1
    assert metrics["mlp"]["all"]["mse_common"] > 0
    assert cli("verify", "run")[0] == 0
    for named in (method, "Net"):
        status, _, errors = cli("export", "run", "--method", named)
        assert (status, "diverged" in errors) == (2, True)


@pytest.mark.parametrize("writes", [0, 3, 7, 11, 13, 14])
def test_a_full_disk_loses_nothing(cli, monkeypatch, tmp_path, writes):
    real, left = files.os.fsync, [writes]

    def sync(descriptor):
        if files.os.fstat(descriptor).st_mode & 0o100000:
            left[0] -= 1
            if left[0] < 0:
                raise OSError(errno.ENOSPC, "No space left on device")
        real(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "fsync", sync)
        status, _, errors = cli(*RUN, "--methods", "mlp,smooth")
    assert (status, "No space left" in errors) == (1, True)
    assert not list(tmp_path.rglob("*.partial"))
    assert cli(*RUN, "--methods", "mlp,smooth")[0] == 0
    polebench.run("dose", out="calm", methods="mlp,smooth", **TINY)
    assert repeatable_rows("run") == repeatable_rows("calm")


def test_a_second_run_on_a_folder_is_refused(cli, tmp_path):
    with locked(tmp_path / "run"):
        status, _, errors = cli(*RUN)
    assert (status, "another run is writing" in errors) == (2, True)


def test_a_dry_run_lists_cells_and_writes_nothing(cli, in_process, tmp_path):
    status, printed, _ = cli(*RUN, "--methods", "mlp,smooth", "--seeds", 3, "--dry-run")
    assert (status, in_process) == (0, [])
    assert "smooth: seeds 0 to 2, about" in printed
    assert "Estimated training time" in printed
    assert not (tmp_path / "run").exists()


def test_undoing_a_change_brings_the_old_cells_back(cli, in_process, monkeypatch):
    cli(*RUN, "--methods", "mlp")
    with monkeypatch.context() as patch:
        patch.setattr("polebench.runner.cells.keys.code_digest", lambda patterns: "new")
        cli(*RUN, "--methods", "mlp")
    assert cli(*RUN, "--methods", "mlp")[0] == 0
    assert len(in_process) == 2
    assert polebench.verify("run").ok


def test_damaged_data_is_never_trained_on(cli, tmp_path):
    cli(*RUN, "--methods", "mlp")
    file = tmp_path / "run/seed-0/dataset.safetensors"
    content = file.read_bytes()
    file.write_bytes(content[:5000] + b"damaged!" + content[5008:])
    status, _, errors = cli(*RUN, "--methods", "mlp")
    assert (status, "dataset.safetensors changed" in errors) == (2, True)


@pytest.mark.parametrize(("factor", "status"), [(1 + 1e-12, 0), (1.01, 2)])
def test_new_seeds_must_be_drawn_like_the_stored_ones(cli, monkeypatch, tmp_path, factor, status):
    cli(*RUN, "--methods", "mlp")
    before, real = snapshot(tmp_path), DoseTask.sample

    def sample(self, count, rng):
        data = real(self, count, rng)
        return polebench.Dataset.from_arrays(data.arrays() | {"inputs": data.inputs * factor})

    monkeypatch.setattr(DoseTask, "sample", sample)
    result, _, errors = cli(*RUN, "--methods", "mlp", "--seeds", 2)
    refused = "draws differently" in errors and snapshot(tmp_path) == before
    assert (result, refused) == (status, status == 2)


@pytest.mark.parametrize(("changed", "status"), [("singular_poses", 0), ("uniform_poses", 2)])
def test_new_seeds_of_an_arm_allow_for_other_singular_poses(cli, monkeypatch, changed, status):
    run = ["run", "planar2r", "--methods", "dls", "--samples", 200, "--out", "run"]
    assert cli(*run)[0] == 0
    real = getattr(sampling, changed)
    monkeypatch.setattr(sampling, changed, lambda *arguments: real(*arguments)[::-1].copy())
    result, _, errors = cli(*run, "--seeds", 2)
    assert (result, "draws differently" in errors) == (status, status == 2)
