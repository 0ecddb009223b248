"""How often a suite claims a difference: python studies/false_rankings.py [SUITES]

Eleven networks are compared with a baseline on thirteen tasks of five seeds. Each has a strength of
its own on each task, and noise on each seed. In the null suites all are alike over fresh tasks, so
any verdict on any of them is false. In the others, the first has half the error.
"""

import sys

import numpy as np

from polebench.schema.plan import FALLBACK
from polebench.schema.suite import Contestant, Scoresheet, TaskScores
from polebench.scoring.ranking import Ranking
from polebench.scoring.statistics import ALPHA, compare, holm

METHODS, TASKS, SEEDS = 12, 13, 5
SEED_NOISE = 0.3
CASES = {
    "No task effects": lambda rng, shape: np.zeros(shape),
    "Normal task effects": lambda rng, shape: rng.normal(0, 0.5, shape),
    "Heavy tails": lambda rng, shape: 0.3 * rng.standard_t(2, shape),
    "Near-exact fits on a tenth": lambda rng, shape: -12.0 * (rng.random(shape) < 0.1),
    "Related tasks, in pairs": lambda rng, shape: _in_pairs(rng.normal(0, 0.5, shape), rng),
}
"""Each draws every method's log error on every task."""


def _in_pairs(effects: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return effects whose correlation is a half between each task and its partner."""
    shared = rng.normal(0, effects.std(), effects.shape)[:, np.arange(TASKS) // 2]
    return (effects + shared) / np.sqrt(2)


def draw_errors(case: str, real: bool, rng: np.random.Generator) -> np.ndarray:
    """Return errors by method, task and seed. The last method is the baseline."""
    logs = CASES[case](rng, (METHODS, TASKS))[..., None]
    errors = np.exp(logs + rng.normal(0, SEED_NOISE, (METHODS, TASKS, SEEDS)))
    errors[0] /= 2 if real else 1
    return errors


def verdicts(errors: np.ndarray) -> dict[str, str | None]:
    names = [*(f"m{index}" for index in range(METHODS - 1)), "eps-ensemble"]
    tasks = {
        f"t{task}": TaskScores(
            scores={
                **dict(zip(names, errors[:, task].tolist(), strict=True)),
                FALLBACK: [1e9] * SEEDS,
            },
            seeds=[*range(SEEDS)],
        )
        for task in range(TASKS)
    }
    methods = {name: Contestant(name=name, kind="learned", division="matched") for name in names}
    sheet = Scoresheet(environment={}, methods=methods, tasks=tasks)
    return {each.method: each.outcome for each in Ranking(sheet).standings}


def claims_by_pooling(errors: np.ndarray) -> bool:
    """Tell whether a test that takes every seed of every task as a unit claims a difference."""
    p_values = [compare(own.ravel(), errors[-1].ravel()).p for own in errors[:-1]]
    return min(holm(p_values)) <= ALPHA


def claim_rates(case: str, suites: int) -> tuple[float, float, float]:
    """Return the share of false claims by pooled seeds and by tasks, and that of true ones."""
    rng = np.random.default_rng(0)
    null = [draw_errors(case, False, rng) for _ in range(suites)]
    pooled = np.mean([claims_by_pooling(each) for each in null])
    false = np.mean([bool({"better", "worse"} & {*verdicts(each).values()}) for each in null])
    real = [draw_errors(case, True, rng) for _ in range(suites // 5)]
    return pooled, false, np.mean([verdicts(each)["m0"] == "better" for each in real])


def main(suites: int = 2000) -> None:
    print("| Methods differ by | False claims, seeds pooled | By tasks | A halved error is found |")
    print("|---" * 4 + "|")
    for case in CASES:
        pooled, false, found = claim_rates(case, suites)
        print(f"| {case} | {pooled:.1%} | {false:.1%} | {found:.0%} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
