"""Telling the user what is about to run, and why."""

import collections
from collections.abc import Iterator, Mapping, Sequence

from polebench.runner.execution import duration
from polebench.runner.resume import NEW, Pending
from polebench.schema.plan import Plan


def rerun_reasons(pending: Sequence[Pending]) -> Iterator[str]:
    seeds = collections.defaultdict(list)
    for each in pending:
        if each.reason != NEW:
            seeds[each.job.row.label, each.reason].append(each.job.seed)
    for (label, reason), numbers in seeds.items():
        yield f"{label} reruns on {_seeds(numbers)}: {reason}."


def estimate(
    plan: Plan, pending: Sequence[Pending], cell_seconds: Mapping[str, float | None], workers: int
) -> Iterator[str]:
    """A line on each row's cells, and one on the whole."""
    total = 0.0
    for row in plan.rows:
        if seeds := [each.job.seed for each in pending if each.job.row.label == row.label]:
            seconds = cell_seconds[row.label]
            total += (seconds or 0.0) * len(seeds)
            cost = "time unknown" if seconds is None else f"about {duration(seconds)} each"
            yield f"  {row.label}: {_seeds(seeds)}, {cost}"
    workers = max(1, min(workers, len(pending)))
    yield (
        f"Estimated training time: about {duration(total / workers)} on {workers} "
        "worker(s) like this machine's. Nothing was written."
    )


def _seeds(seeds: Sequence[int]) -> str:
    if len(seeds) > 2 and list(seeds) == list(range(seeds[0], seeds[-1] + 1)):
        return f"seeds {seeds[0]} to {seeds[-1]}"
    return f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}"
