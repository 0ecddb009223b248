"""The tables of docs/results.md: python studies/summary.py DIR [METRIC:BUCKET ...]

Each entry is the geometric mean over seeds; then its ratio to EpsEnsemble's, with the unadjusted
95% interval. Only the first column, the study's claim, has verdicts: see `polebench report`.
"""

import sys

import polebench
from polebench.schema.comparators import COMPARATORS
from polebench.schema.plan import FALLBACK
from polebench.scoring.statistics import compare, geometric_mean

BASELINE = next(iter(COMPARATORS))


def entry(results: polebench.Results, label: str, column: str) -> str:
    values, baseline = (
        [results.value(seed, row, *column.split(":")) for seed in results.plan.seeds]
        for row in (label, BASELINE)
    )
    if "rate" in column:
        return f"{sum(values) / len(values):.2%}"
    text, paired = f"{geometric_mean(values):.2g}", compare(values, baseline)
    if label in (BASELINE, FALLBACK) or not (paired and paired.interval):
        return text
    low, high = paired.interval
    return f"{text}; ×{paired.ratio:.3g} ({low:.3g}–{high:.3g})"


def main(folder: str, *more: str) -> None:
    results = polebench.load(folder)
    training = results.plan.training
    columns = [f"{training.claim_metric}:{training.claim_bucket}", *more]
    print("| | " + " | ".join("`{}`, {}".format(*c.split(":")) for c in columns) + " |")
    print("|---" * (len(columns) + 1) + "|")
    names = {row.label: row.name for row in results.plan.rows if row.learned}
    for label, name in (names | {FALLBACK: FALLBACK}).items():
        entries = " | ".join(entry(results, label, column) for column in columns)
        print(f"| {name.removeprefix('ZeroProofML-')} | {entries} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
