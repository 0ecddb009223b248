"""False claims where seeds share one dense sweep: python studies/false_sweep_claims.py [SUITES]

A sweep is a known curve plus measurement errors, and is split as `sapphire` is. Two methods mirror
each other: each interpolates the training points on one half of the sweep, and answers with the
known curve on the other half. They are equally good on average over repeats of the measurement, so
any claim is false. A study has one sweep and five seeds, and a suite has eight such sweeps.
"""

import sys

import numpy as np
from scipy.signal import lfilter

from polebench.schema.arrays import Dataset
from polebench.scoring.blocks import assign_blocks, block_sums, row_variance
from polebench.scoring.statistics import ALPHA, Paired, compare
from polebench.tasks.builtin.measured.sets import Sapphire

TASK, TASKS, SEEDS = Sapphire(), 8, 5
ROWS = np.arange(TASK.fixed_size)
HALVES = [np.sign(ROWS - ROWS.mean()) == side for side in (-1, 1)]
CORRELATIONS = {"Independent": 0.0, "Drifting": 0.95}
"""The correlation between the measurement errors of neighbouring rows."""


def study(correlation: float, rng: np.random.Generator) -> Paired:
    """Measure one sweep, and compare the methods by the test that a study of a table uses."""
    measured = lfilter([1], [1, -correlation], rng.normal(size=2 * len(ROWS)))[len(ROWS) :]
    data = Dataset(ROWS, measured, ROWS, group=ROWS)
    splits = [TASK.split(data, rng) for _ in range(SEEDS)]
    blocks = assign_blocks([split.test for split in splits], data.group)
    sums = []
    for half in HALVES:
        answers = [half * np.interp(ROWS, each.train, measured[each.train]) for each in splits]
        pairs = zip(answers, splits, strict=True)
        sums.append(block_sums(blocks, [np.abs(y - measured)[each.test] for y, each in pairs]))
    return compare(*(each.sum(axis=1) for each in sums), row_variance(*sums))


def claim_rates(correlation: float, suites: int) -> tuple[float, float]:
    """Return the share of false claims among single studies, and among suites."""
    rng = np.random.default_rng(0)
    drawn = [[study(correlation, rng) for _ in range(TASKS)] for _ in range(suites)]
    by_study = [each.p for suite in drawn for each in suite]
    by_suite = [compare([each.ratio for each in suite], [1.0] * TASKS).p for suite in drawn]
    return np.mean(np.array(by_study) <= ALPHA), np.mean(np.array(by_suite) <= ALPHA)


def main(suites: int = 1000) -> None:
    print("| Measurement errors | One study, by seeds and rows | The suite, by tasks |")
    print("|---" * 3 + "|")
    for name, correlation in CORRELATIONS.items():
        by_study, by_suite = claim_rates(correlation, suites)
        print(f"| {name} | {by_study:.1%} | {by_suite:.1%} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
