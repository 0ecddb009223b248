"""Adding a suite's shipped reference scores to a run, so that they can be ranked together."""

from dataclasses import dataclass, field

from polebench.schema.suite import Scoresheet
from polebench.suites import BUILTIN_SUITES
from polebench.suites.entries import shipped_references
from polebench.suites.joining import has_same_terms, join, only, other_data


@dataclass(frozen=True)
class Placement:
    """A run's scores, together with the shipped scores of the methods that it did not train.

    Attributes:
        sheet: the scores to rank.
        shipped: the suite's references, by preset.
        preset: the preset that has the same studies and seeds as the run, if any.
        borrowed: the methods whose scores are the shipped ones.
        other_data: for each task whose data differ from the reference data, whether they are
            still similar.
    """

    sheet: Scoresheet
    shipped: dict[str, Scoresheet] = field(default_factory=dict)
    preset: str | None = None
    borrowed: list[str] = field(default_factory=list)
    other_data: dict[str, bool] = field(default_factory=dict)


def place(own: Scoresheet) -> Placement:
    """Add the shipped scores to a run of a built-in suite, if its studies and seeds match."""
    if own.suite not in BUILTIN_SUITES or not own.methods:
        return Placement(own)
    shipped = shipped_references(own.suite)
    preset = next((name for name, sheet in shipped.items() if has_same_terms(own, sheet)), None)
    if preset is None or own.calibrated:
        return Placement(own, shipped)
    references = only(shipped[preset], shipped[preset].methods, own.tasks)
    differing = other_data(own, references)
    if not all(differing.values()):
        return Placement(own, shipped, preset, [], differing)
    borrowed = [key for key in references.methods if key not in own.methods]
    return Placement(join([own, references]), shipped, preset, borrowed, differing)
