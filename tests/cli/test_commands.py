import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import REPOSITORY, SHARED, TINY_FLAGS, needs_shared, strict_json

import polebench
from polebench.runner.planning.request import make_request

ARMS = ["ur5", "panda", "iiwa14", "kinova", "pr2", "solo12"]
DATA = {
    "tables/thurber.csv": "y",
    "tables/hahn1.csv": "y",
    "tables/kirby2.csv": "y",
    "tables/ryegrass.csv": "rootl",
    "tables/tiago_arm.csv": "- arm_2_joint_effort",
    "touchstone/resonator_36mm.s2p": "S21",
    "touchstone/ring_slot_measured.s1p": "S11",
}


def two_joint_urdf(limit='lower="-3.14159" upper="3.14159"', offset=1):
    links = "".join(f'<link name="{name}"/>' for name in "abcd")
    joints = "".join(
        f'<joint name="{child}j" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{x} 0 0"/><axis xyz="0 0 1"/><limit {limit}/></joint>'
        for parent, child, kind, x in [
            ("a", "b", "revolute", 0),
            ("b", "c", "revolute", offset),
            ("c", "d", "fixed", 1),
        ]
    )
    return f'<robot name="r">{links}{joints}</robot>'


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--methods", "mlp,scm-ful"], "Did you mean 'scm-full'?"),
        (["--methods", ""], "no method applies"),
        (["--steps", 0], "steps: should be greater than or equal to 1, not 0"),
        (["--steps", 5, "--epochs", 5], "not both"),
        (["--epochs", "nan"], "epochs"),
        (["--workers", 0], "workers"),
        (["--preset", "huge"], "'quick' or 'paper'"),
        (["--device", "cuda:63"], "CUDA"),
        (["--device", "tpu"], "Choose from"),
        (["--samples", 10**9], "samples"),
        (["ur5", "--samples", 20_000_000], "past the limit"),
        (["--target", "y"], "does not apply"),
        (["--out", "broken.urdf"], "cannot be a run folder"),
        (["--method", "absent.py:Net"], "absent.py does not exist"),
        (["planar2"], "Did you mean 'planar2r'?"),
        (["broken.urdf"], "broken.urdf"),
        (["stuck.urdf"], "'bj'"),
        (["coaxial.urdf"], "would work"),
        (["absent.toml"], "does not exist"),
        (["misspelt.toml"], "misspelt.toml: ground: unknown key 'dept'. Did you mean 'depth'?"),
        (["notes.docx"], "does not exist"),
    ],
)
def test_bad_input_gets_one_line_before_any_training(cli, in_process, tmp_path, arguments, message):
    (tmp_path / "broken.urdf").write_text("<robot><link")
    (tmp_path / "stuck.urdf").write_text(two_joint_urdf('lower="0" upper="0"'))
    (tmp_path / "coaxial.urdf").write_text(two_joint_urdf(offset=0))
    (tmp_path / "misspelt.toml").write_text("[ground]\ndept = 3")
    status, _, errors = cli("run", *arguments)
    assert (status, len(errors.splitlines()), in_process) == (2, 1, [])
    assert message in errors
    assert not (tmp_path / "runs").exists()


def test_a_run_ends_with_a_table_that_fits_100_columns(cli):
    status, printed, _ = cli("run", "--samples", 1000, "--epochs", 2, "--trials", 1, "--penalty", 9)
    assert status == 0
    assert max(map(len, printed.splitlines())) <= 100
    (folder,) = Path("runs").iterdir()
    *lines, _, _, report, _, _ = printed.splitlines()
    assert len(lines) < 35
    assert " is in place 1 of 8 by MSE" in " ".join(lines[-2:])
    assert report.split()[:3] == ["polebench", "report", str(folder)]
    results = polebench.load(folder)
    assert results.value(0, "mlp", "steps") == 6  # Two passes over 700 rows, 256 at a time.
    assert results.value(0, "dls", "mse_with_penalty") < 1e-20
    assert cli("verify", folder)[0] == 0


def test_inspect_only_warns_of_a_rank_deficient_arm(cli, tmp_path):
    (tmp_path / "coaxial.urdf").write_text(two_joint_urdf(offset=0))
    status, printed, errors = cli("inspect", "coaxial.urdf", "--json")
    assert (status, json.loads(printed)["joints"]) == (0, ["bj", "cj"])
    assert "rank-deficient" in errors
    assert cli("inspect", "coaxial.urdf", "--at=1")[0] == 2


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize("arm", ARMS)
def test_inspect_matches_the_references_and_the_arm_runs(cli, arm):
    reference = strict_json(SHARED / f"urdf/{arm}.reference.json")
    named, case = [SHARED / f"urdf/{arm}.urdf", "--tip", reference["tip"]], reference["cases"][1]
    found = json.loads(cli("inspect", *named, "--json", f"--at={','.join(map(str, case['q']))}")[1])
    assert found["joints"] == reference["joints"]
    for name in ("position", "jacobian"):
        np.testing.assert_allclose(found[name], case[name], rtol=0, atol=1e-9)
    assert cli("run", *named, *TINY_FLAGS, "--methods", "dls,scm-full", "--out", "run")[0] == 0
    assert polebench.verify("run").ok


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize("file", DATA)
def test_every_shared_table_runs_and_verifies(cli, file):
    flags = [
        f"--target={DATA[file]}",
        "--steps",
        30,
        "--trials",
        1,
        "--methods",
        "dls,smooth,scm-full",
    ]
    assert cli("run", SHARED / file, *flags, "--out", "run")[0] == 0
    assert polebench.verify("run").ok
    assert (
        json.loads(cli("inspect", SHARED / file, "--json")[1])["rows"]
        == polebench.load("run").plan.samples
    )


def test_a_zeroproofml_dataset_keeps_its_split_and_edges(cli, tmp_path):
    rng = np.random.default_rng(0)
    names = ["theta1", "theta2", "dx", "dy", "dtheta1", "dtheta2", "det_J"]
    samples = [dict(zip(names, row, strict=True)) for row in rng.normal(size=(100, 7)).tolist()]
    metadata = {"bucket_edges": [0, 0.1, 1, "inf"], "train_ratio": 0.7}
    content = {"config": {"L1": 1, "L2": 0.5}, "samples": samples, "metadata": metadata}
    (tmp_path / "ds.json").write_text(json.dumps(content))
    assert cli("run", "ds.json", "--steps", 5, "--methods", "dls,mlp", "--out", "run")[0] == 0
    record = polebench.load("run").records[0]
    assert record.split.test == list(range(70, 100))
    assert [bucket.upper for bucket in record.buckets] == [0.1, 1, None]
    assert polebench.verify("run").ok


def test_a_study_file_finds_its_files_and_flags_win(tmp_path):
    text = 'task = "arm.urdf"\r\nsteps = 7\r\nmethods = ["mlp", "my.py:Net"]\r\n'
    (tmp_path / "study.toml").write_text(text, encoding="utf-16", newline="")
    [study] = make_request(str(tmp_path / "study.toml"), {"epochs": 2.0}).studies
    assert (study.task, study.steps, study.epochs) == (str(tmp_path / "arm.urdf"), None, 2)
    assert study.methods == ["mlp", f"{tmp_path / 'my.py'}:Net"]


def test_fuzzed_study_files_give_a_study_or_a_clear_error(tmp_path):
    original = (REPOSITORY / "studies" / "planar2r-ablations.toml").read_bytes()
    rng, outcomes = random.Random(0), set()
    for _ in range(400):
        at = rng.randrange(len(original))
        noise = rng.choice(
            [b"", b"\xff", b"\0", b"[" * 900, b"-", b"9" * 5000, b"nan", b'"', b"\n"]
        )
        (tmp_path / "s.toml").write_bytes(original[:at] + noise + original[at + rng.randrange(4) :])
        try:
            outcomes.add(type(make_request(str(tmp_path / "s.toml"), {}).studies[0]).__name__)
        except polebench.InputError as error:
            assert "s.toml" in str(error)
            outcomes.add("error")
    assert outcomes == {"Study", "error"}


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("distributed", ["run", *TINY_FLAGS, "--scheduler", "tcp://127.0.0.1:1"], "dask"),
        ("onnxscript", [], "onnx"),
    ],
)
def test_a_missing_extra_names_the_install_command(
    cli, monkeypatch, run_copy, module, arguments, extra
):
    monkeypatch.setitem(sys.modules, module, None)
    status, _, errors = cli(*(arguments or ["export", run_copy, "--method", "mlp"]))
    assert (status, f'pip install ".[{extra}]"' in errors) == (2, True)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "polebench", "run", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--preset" in done.stdout
    assert not imported & {"torch", "numpy", "pydantic", "matplotlib"}


def test_the_public_api_is_what_was_released():
    released = (
        "Dataset InputError Results Task Verification export load load_model report run scm verify"
    )
    added = {"__version__", "methods", "predict", "submit", "PoleRegressor", "SuiteResults"}
    assert {*released.split(), *added} == set(polebench.__all__)
    assert all(getattr(polebench, name) for name in polebench.__all__)
