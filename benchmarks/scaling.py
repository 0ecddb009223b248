"""How whole runs scale: with samples, and with workers.

    python benchmarks/scaling.py
    python benchmarks/scaling.py --finished DIR --workers 2 --wall SECONDS

The second form gives the share of a finished run's worker time that was not training.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import polebench
from polebench.schema.study import TaskOptions
from polebench.tasks.catalog import open_task

MIB = 2**20
BUSY = """
import time, torch
torch.set_num_threads(1)
a, b, count, end = torch.rand(64, 64), torch.rand(64, 256), 0, time.time() + 4
while time.time() < end:
    a @ b
    count += 1
print(count)
"""


def timed_run(**study: object) -> tuple[float, polebench.Results]:
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        results = polebench.run(out=out, quiet=True, **study)
        return time.perf_counter() - start, results


def total(results: polebench.Results, metric: str, combine=sum) -> float:
    return combine(row["value"] or 0 for row in results if row["metric"] == metric)


def products(processes: int) -> int:
    """How many matrix products unrelated processes get through: the machine's own ceiling."""
    command = [sys.executable, "-c", BUSY]
    running = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(processes)]
    return sum(int(process.communicate()[0]) for process in running)


def scaling() -> None:
    for name in ("planar2r", "ur5"):
        task, start = open_task(name, TaskOptions()), time.perf_counter()
        task.sample(200_000, np.random.default_rng(0))
        print(f"200,000 samples of {name}: {time.perf_counter() - start:.2f} s")
    timed_run(methods="dls", samples=100)  # Pays for imports and compiling, once.
    for samples in (200_000, 2_000_000):
        seconds, results = timed_run(methods="mlp", samples=samples, steps=500)
        peak = total(results, "peak_rss_bytes", max) / MIB
        print(f"{samples:,} samples: {seconds:.1f} s, worker peak {peak:.0f} MiB")
    study = {"preset": "paper", "methods": "smooth,scm-full", "seeds": 4}
    one, two = (timed_run(workers=workers, **study)[0] for workers in (1, 2))
    print(f"one worker {one:.0f} s, two {two:.0f} s: {one / two:.2f} ×")
    print(f"two unrelated processes on this machine: {products(2) / products(1):.2f} ×")


def overhead(folder: Path, workers: int, wall: float) -> None:
    results = polebench.load(folder)
    print(f"not training: {1 - total(results, 'train_seconds') / (workers * wall):.1%}")
    print(f"largest worker peak: {total(results, 'peak_rss_bytes', max) / MIB:.0f} MiB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--finished", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--wall", type=float)
    given = parser.parse_args()
    overhead(given.finished, given.workers, given.wall) if given.finished else scaling()
