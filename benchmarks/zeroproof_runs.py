"""Runs the benchmark commands of ZeroProofML, from its unpacked source, for times and scores."""

import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

SAMPLES = 20_000
STEPS_PER_EPOCH = math.ceil(0.8 * SAMPLES / 256)
ON_CPU_TIME = """
import os, runpy, sys, time
time.time = time.perf_counter = time.process_time
name = sys.argv[0] = sys.argv.pop(1)
if name.endswith(".py"):
    sys.path.insert(0, os.path.dirname(name))
    runpy.run_path(name, run_name="__main__")
else:
    runpy.run_module(name, run_name="__main__", alter_sys=True)
"""
"""Runs a script or a module with clocks that other work on the machine does not advance."""


class TheirResult(NamedTuple):
    seconds_per_step: float
    test_mse: float
    parameters: int


def run_zeroproof(folder: Path, dataset: Path | None, epochs: int) -> dict[str, TheirResult]:
    """Its eight learned methods on one thread, timed where it times itself, but in CPU time."""

    def call(*arguments: object) -> None:
        env = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(folder.resolve())}
        command = [sys.executable, "-c", ON_CPU_TIME, *map(str, arguments), "--seed", "1"]
        subprocess.run(command, cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL)

    with tempfile.TemporaryDirectory() as out:
        dataset = dataset.resolve() if dataset else Path(out, "ds.json")
        if not dataset.exists():
            flags = "--stratify_by_detj --force_exact_singularities --ensure_buckets_nonzero"
            flags += f" --n_samples {SAMPLES} --train_ratio 0.8 --format json"
            call(
                "zeroproofml.benchmarks.domains.rr_ik_dataset",
                *flags.split(),
                "--output",
                dataset,
            )
        common = ["--dataset", dataset, "--output_dir", out, "--no-microbench"]
        lengths = ["--mlp_epochs", epochs, "--rat_epochs", epochs, "--eval-dls-predictive"]
        call("examples/torch_baselines/compare_rr.py", *common, *lengths)
        compared = json.loads(Path(out, "comprehensive_comparison.json").read_text())
        found = {k: v for k, v in compared["individual_results"].items() if "DLS" not in k}
        for preset in ("basic", "full"):
            flags = f"--preset {preset} --epochs {epochs} --out_file scm.json"
            call("zeroproofml.benchmarks.domains.rr_scm", *common, *flags.split())
            found[f"SCM-{preset.title()}"] = json.loads(Path(out, "scm.json").read_text())
    steps = epochs * STEPS_PER_EPOCH
    return {
        name: TheirResult(r["training_time"] / steps, r["test_metrics"]["mse"], r["n_parameters"])
        for name, r in found.items()
    }


def print_zeroproof(results: dict[str, TheirResult]) -> None:
    for name, result in results.items():
        print(
            f"ZeroProofML {name:16}{result.seconds_per_step * 1e6:8.0f} µs   "
            f"test MSE {result.test_mse:.3f}   {result.parameters:,} parameters"
        )
