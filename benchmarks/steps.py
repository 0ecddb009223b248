"""Time per model-step on one thread: batches of 256, and cohorts of eight trials.

    python benchmarks/steps.py [--zeroproof FOLDER [--dataset ds.json]]

All are timed in turn, round after round, so that a noisy machine slows them alike. Each figure is
the median over rounds. An ensemble's three members count as one model.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import networks
import numpy as np
import torch
from torch import nn
from zeroproof_runs import print_zeroproof, run_zeroproof

from polebench.methods.encoding import fitted_encoder
from polebench.neural.batches import TrainingRows
from polebench.runner.cells.environment import repeatable
from polebench.runner.planning.data import TaskSource
from polebench.runner.planning.prepare import prepare
from polebench.runner.workers.local import LocalPool
from polebench.schema.study import Study
from polebench.search.searching import Searcher

TRIALS, ROUNDS, ROUND_SECONDS = 8, 21, 0.06
USERS = (networks.Mlp, networks.Siren, networks.Rational, networks.Residual)
LARGE = {"parameters": 20_000, "ground": {"depth": 4}}
Step = Callable[[], float]
"""Does some work, and says how many model-steps it was."""


def cohort_steps(engine: str, methods=None, **keys) -> dict[str, Step]:
    """Return a step of each network, by label. It includes gathering the batch and the update."""
    study = Study(trials=TRIALS, **keys)
    with LocalPool(1) as pool:
        prepared = prepare(study, TaskSource.open(study), methods, [], pool)
    train = prepared.first.data.take(prepared.first.split.train)

    def stepper(spec) -> Step:
        method = prepared.entrants[spec.label].method
        searcher = Searcher(prepared.plan, spec, 0, train, train)
        problem = searcher.problem(torch.device("cpu"), engine, print)
        encoder, points = fitted_encoder(problem), dict(enumerate(searcher.points))
        rows_in = cache(partial(TrainingRows, problem, encoder))
        running, rows, notices = method.engine(problem, encoder, points, rows_in)
        assert engine != "fused" or not notices, notices
        optimizer = method.optimizer(problem, running)
        batches = rows.batches(10**7, np.random.default_rng(0))

        def step() -> float:
            optimizer.step(partial(running.gradient, next(batches)), 0.1)
            return TRIALS

        return step

    return {spec.label: stepper(spec) for spec in prepared.plan.rows if spec.learned}


def plain_step() -> Step:
    model = networks.Mlp(6, 2, 64)
    optimizer, x, y = torch.optim.Adam(model.parameters()), torch.randn(256, 6), torch.randn(256, 2)

    def step() -> float:
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x), y).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return 1

    return step


def floor_step(width: int, depth: int) -> Step:
    """Return only the three products of each inner layer: forward, by input and by weights."""
    weights, by_weights = torch.randn(2, width, width)
    before, after, result = torch.randn(3, width, 256)
    weights_t, before_t = weights.T, before.T

    def step() -> float:
        for _ in range(depth - 1):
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


def medians(groups: dict[str, dict[str, Step]]) -> dict[str, dict[str, float]]:
    steps = {(group, name): step for group, each in groups.items() for name, step in each.items()}
    rounds = [{key: microseconds(step) for key, step in steps.items()} for _ in range(ROUNDS)]
    return {
        group: {name: statistics.median(each[group, name] for each in rounds) for name in names}
        for group, names in groups.items()
    }


def main(zeroproof: Path | None, dataset: Path | None) -> None:
    with repeatable():
        times = medians(
            {
                "fused": cohort_steps("fused"),
                "torch": cohort_steps("torch"),
                "users, fused": cohort_steps("fused", USERS),
                "users, torch": cohort_steps("torch", USERS),
                "large": cohort_steps("fused", **LARGE),
                "soap": cohort_steps("fused", ["mlp"], ground={"optimizer": "soap"}),
                "floor": {"5,000": floor_step(64, 2), "large": floor_step(80, 4)},
                "plain loop": {"mlp": plain_step()},
            }
        )
    if zeroproof:
        print_zeroproof(results := run_zeroproof(zeroproof, dataset, epochs=50))
        times["ZeroProofML"] = {name: r.seconds_per_step * 1e6 for name, r in results.items()}
    mean = {group: statistics.mean(each.values()) for group, each in times.items()}
    for group, each in times.items():
        print(f"{group}: mean {mean[group]:.0f} µs, {mean[group] / mean['fused']:.2f} × fused")
        for name, value in each.items():
            print(
                f"  {name:16}{value:7.0f} µs {value / times['fused']['mlp']:7.2f} × the fused MLP"
            )
    print(f"fused ÷ floor: {mean['fused'] / times['floor']['5,000']:.2f}")
    print(f"large ÷ its floor: {mean['large'] / times['floor']['large']:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zeroproof", "--peer", type=Path, help="its unpacked source package")
    parser.add_argument("--dataset", type=Path, help="its ds.json; made there if absent")
    main(**vars(parser.parse_args()))
