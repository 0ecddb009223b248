"""Time per model-step on one thread: batch 256, about 5,000 parameters, cohorts of eight.

    python benchmarks/steps.py [--peer PEER_FOLDER [--dataset ds.json]]

All of ours are timed in turn, round after round, so that a noisy machine slows them alike. Each
figure is the median over rounds. An ensemble's three members count as one model.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from peer import print_peer, run_peer
from torch import nn

from polebench.runner.data import TaskSource
from polebench.runner.environment import repeatable
from polebench.runner.planning import prepare
from polebench.runner.probing import probe_cohort
from polebench.schema.study import Study

TRIALS, ROUNDS, ROUND_SECONDS = 8, 15, 0.08
Step = Callable[[], float]
"""Does some work, and says how many model-steps it was."""


def cohort_steps(engine: str) -> dict[str, Step]:
    study = Study(trials=TRIALS)
    prepared = prepare(study, TaskSource.open(study), None, [])

    def stepper(row) -> Step:
        cohort, rows = probe_cohort(prepared, row, "cpu", engine)
        optimizer, batches = cohort.optimizer(1.0), rows.batches(10**7, np.random.default_rng(0))

        def step() -> float:
            optimizer.step(cohort.gradient(next(batches))[1], 0.1)
            return TRIALS

        return step

    return {row.label: stepper(row) for row in prepared.plan.rows if row.learned}


def plain_step() -> Step:
    model = nn.Sequential(
        nn.Linear(6, 64), nn.SiLU(), nn.Linear(64, 64), nn.SiLU(), nn.Linear(64, 2)
    )
    optimizer, x, y = torch.optim.Adam(model.parameters()), torch.randn(256, 6), torch.randn(256, 2)

    def step() -> float:
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x), y).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return 1

    return step


def floor_step() -> Step:
    """The hidden layer's three products: forward, by its input and by its weights."""
    weights, by_weights = torch.randn(2, 64, 64)
    before, after, result = torch.randn(3, 64, 256)
    weights_t, before_t = weights.T, before.T

    def step() -> float:
        torch.mm(weights, before, out=result)
        torch.mm(weights_t, after, out=result)
        torch.mm(after, before_t, out=by_weights)
        return 1

    return step


def microseconds(step: Step) -> float:
    done, start = 0.0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < ROUND_SECONDS:
        done += step()
    return elapsed / done * 1e6


def main(peer: Path | None, dataset: Path | None) -> None:
    with repeatable():
        engines = {engine: cohort_steps(engine) for engine in ("fused", "torch")}
        steps = {(e, name): step for e, each in engines.items() for name, step in each.items()}
        steps |= {("plain", ""): plain_step(), ("floor", ""): floor_step()}
        rounds = [{key: microseconds(step) for key, step in steps.items()} for _ in range(ROUNDS)]
    median = {key: statistics.median(each[key] for each in rounds) for key in steps}
    print(f"{'µs per model-step':20}{'fused':>8}{'torch':>8}")
    for name in engines["fused"]:
        print(f"{name:20}{median['fused', name]:8.0f}{median['torch', name]:8.0f}")
    mean = {e: statistics.mean(median[e, name] for name in each) for e, each in engines.items()}
    mean |= {name: median[name, ""] for name in ("plain", "floor")}
    if peer:
        print_peer(results := run_peer(peer, dataset, epochs=50))
        mean["peer"] = statistics.mean(r.seconds_per_step for r in results.values()) * 1e6
    for name, value in mean.items():
        print(f"{name:20}{value:8.0f} µs   {value / mean['fused']:6.2f} × fused")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--dataset", type=Path, help="its ds.json; made there if absent")
    main(**vars(parser.parse_args()))
