"""A study's methods as its cells would get them, in this process and with no run folder."""

from collections.abc import Iterator

from polebench.methods.contract import Method
from polebench.runner.planning.data import TaskSource
from polebench.runner.planning.prepare import prepare
from polebench.schema.study import Study
from polebench.search.searching import Searcher


def searchers(study: Study, methods=None) -> Iterator[tuple[Method, Searcher]]:
    """Yield each network of a study, with its search on the first seed."""
    prepared = prepare(TaskSource.open(study), methods)
    plan, data, split = prepared.plan, prepared.source.first.data, prepared.source.first.split
    train, validation = data.take(split.train), data.take(split.validation)
    for spec in plan.rows:
        if spec.learned:
            searcher = Searcher.in_study(plan, spec, plan.seeds[0], train, validation)
            yield prepared.entrants[spec.label].method, searcher
