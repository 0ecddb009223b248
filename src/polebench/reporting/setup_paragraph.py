"""A paper's paragraph on the set-up, with the numbers that the run really used."""

from collections.abc import Iterator, Mapping

from pydantic import JsonValue

from polebench.reporting.summary import Summary
from polebench.reporting.text import counted, given, listed, number, sentence, span
from polebench.scoring.statistics import ALPHA, MIN_SEEDS

_DENOMINATORS = {"squared": "Q = d²", "signed": "Q = d"}
_FALLBACKS = {"zero": "zero", "mean": "the training mean"}


def setup_paragraph(summary: Summary) -> str:
    parts = (_data, _training, _claims, _departures)
    return " ".join(sentence(text) for part in parts for text in part(summary))


def _data(summary: Summary) -> Iterator[str]:
    plan, task = summary.plan, summary.plan.task
    analytic = [row.name for row in plan.rows if not row.searched]
    options = f" ({stated})" if (stated := _scalars(task.details)) else ""
    yield (
        f"We follow Experiment Protocol {plan.protocol_version} on {task.name}{options}, with "
        f"{counted(len(plan.seeds), 'seed')} and {counted(plan.samples, 'sample')} per seed"
    )
    if summary.learned:
        names = listed((row.name for row in summary.learned), most=len(plan.rows))
        references = f", with {listed(analytic)} for analytic reference" if analytic else ""
        yield f"We train {names}{references}"
    if summary.results.records:
        yield (
            f"On each seed all methods share one dataset and one split ({task.split.rstrip('.')}) "
            f"into {summary.split_sizes}"
        )
    edges = listed(map(given, task.edges), most=len(task.edges))
    yield f"Test rows are bucketed by {task.distance_name}, with inclusive upper edges {edges}"
    if summary.families:
        rollouts = task.details.get("rollouts")
        sizes = f" ({_scalars(rollouts)})" if isinstance(rollouts, dict) else ""
        yield f"Closed-loop rollouts follow the same {listed(summary.families)} paths{sizes}"


def _training(summary: Summary) -> Iterator[str]:
    training = summary.plan.training
    searches, counts = summary.searches, summary.parameter_counts
    if not searches or not counts:
        return
    yield (
        f"Learned methods have {counted(training.depth, 'hidden layer')} and "
        f"{span(counts, 'parameter')} (the target is "
        f"{training.parameters:,} ± {training.tolerance:.0%}); denominators have the form "
        f"{_DENOMINATORS[training.denominator]}"
    )
    epochs = dict.fromkeys(
        number(pick(each.epochs or 0 for each in searches)) for pick in (min, max)
    )
    steps = span((each.steps or 0 for each in searches), "Adam step")
    batch = span((each.batch_size or 0 for each in searches), "row")
    yield (
        f"Each gets {span((len(each.trials) for each in searches), 'search trial')} of "
        f"{steps} ({' to '.join(epochs)} epochs) "
        f"in batches of {batch}, with warm-up over "
        f"{training.warmup:.0%} of the steps, cosine decay and the gradient norm clipped to "
        f"{training.clip:g}"
    )
    if training.bounded_start:
        yield f"The first {training.bounded_start:.0%} of the steps use the bounded relative error"
    if training.distance_weight:
        yield (
            f"A loss of weight {training.distance_weight:g} ties each denominator to "
            f"{summary.plan.task.distance_name}"
        )
    for name in dict.fromkeys(name for row in summary.learned for name in row.side):
        users = listed(row.name for row in summary.learned if name in row.side)
        yield f"Side information ({name}) is used in training by {users}"


def _claims(summary: Summary) -> Iterator[str]:
    plan = summary.plan
    yield (
        f"The claim metric, {summary.claim}, was fixed before training; it chooses each winner on "
        "validation rows and is reported on test rows"
    )
    penalty = "" if plan.penalty is None else f", and costs {plan.penalty:g} in mse_with_penalty"
    yield (
        f"An invalid answer (NaN, infinite or ⊥) is scored in mse_filled as the fallback answer, "
        f"{_FALLBACKS[plan.task.fallback]}{penalty}"
    )
    if len(plan.seeds) < MIN_SEEDS:
        yield f"With fewer than {MIN_SEEDS} seeds we make no claims"
    else:
        yield (
            "Methods are paired by seed; we give geometric mean ratios with unadjusted 95% t "
            f"intervals on the log ratios, and decide by two-sided t-tests at {ALPHA}, "
            "Holm-adjusted over the methods"
        )


def _departures(summary: Summary) -> Iterator[str]:
    return (caveat.plain for caveat in summary.caveats if caveat.serious)


def _scalars(details: Mapping[str, JsonValue]) -> str:
    """The numbers and words among a task's details."""
    return ", ".join(
        f"{name.replace('_', ' ')}: {value:{'g' if isinstance(value, float) else ''}}"
        for name, value in details.items()
        if isinstance(value, str | int | float)
    )
