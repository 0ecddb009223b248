"""Telling the user what is about to run, and why."""

import collections
from collections.abc import Iterator, Sequence

from polebench.runner.cells.cell import Job
from polebench.runner.resume import NEW, Pending
from polebench.runner.run import Run
from polebench.runner.workers.execution import duration


def engine_names(runs: Sequence[Run], usual: str) -> list[str]:
    """Return a phrase for each engine in use.

    If there are several engines, the phrases say which methods use which engine.
    """
    labels: dict[str, dict[str, None]] = collections.defaultdict(dict)
    rehearsed = {key: each for run in runs for key, each in run.prepared.engines.items() if each}
    for run in runs:
        for spec in (each.job.spec for each in run.pending if each.job.spec.learned):
            for engine in rehearsed.get(spec.label, [usual]):
                labels[engine][spec.label] = None
    if list(labels) == [usual]:
        return [f"{usual} engine"]
    others = [f"{name} engine for {', '.join(labels[name])}" for name in labels if name != usual]
    return [*others, *([f"{usual} engine for the rest"] if usual in labels else [])]


def rerun_reasons(pending: Sequence[Pending]) -> Iterator[str]:
    seeds = collections.defaultdict(list)
    for each in pending:
        if each.reason != NEW:
            seeds[each.job.spec.label, each.reason].append(each.job.seed)
    for (label, reason), numbers in seeds.items():
        yield f"{label} reruns on {_seeds(numbers)}: {reason}."


def estimate(timed: Sequence[tuple[Job, float | None]], workers: int) -> Iterator[str]:
    """Yield lines that give the estimated time of each method and of the whole run.

    `timed` pairs each cell with its estimated seconds.
    """
    by_label = collections.defaultdict(list)
    for job, seconds in timed:
        by_label[job.spec.label].append((job, seconds))
    for label, cells in by_label.items():
        seeds = _seeds(sorted({job.seed for job, _ in cells}))
        if (tasks := len({job.plan.task.name for job, _ in cells})) > 1:
            seeds += f" of {tasks} studies"
        known = [seconds for _, seconds in cells if seconds is not None]
        cost = f"about {duration(sum(known) / len(known))} each" if known else "time unknown"
        yield f"  {label}: {seeds}, {cost}"
    total = sum(seconds or 0.0 for _, seconds in timed)
    workers = max(1, min(workers, len(timed)))
    yield (
        f"Estimated training time: about {duration(total / workers)} on {workers} "
        "worker(s) like this machine's. Nothing was written."
    )


def _seeds(seeds: Sequence[int]) -> str:
    if len(seeds) > 2 and list(seeds) == list(range(seeds[0], seeds[-1] + 1)):
        return f"seeds {seeds[0]} to {seeds[-1]}"
    return f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}"
