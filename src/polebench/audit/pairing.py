"""The findings on rows that were retrained with other code, or on another kind of machine."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from polebench.audit import agreement
from polebench.audit.findings import Check, Problems
from polebench.schema.plan import MethodSpec
from polebench.schema.record import Cell


@dataclass(frozen=True)
class Scored:
    """A cell with its claim metric on test rows. One without a winner answers nothing."""

    cell: Cell
    score: float | None


@dataclass(frozen=True)
class RerunScore:
    """A row's stored and retrained cell on one seed."""

    spec: MethodSpec
    stored: Scored
    retrained: Scored
    nudged: Scored | None = None
    """A second retraining, which differs from the first by rounding alone."""

    @property
    def gap(self) -> float:
        return agreement.log_gap(self.stored.score, self.retrained.score)

    @property
    def is_close(self) -> bool:
        same_status = self.stored.cell.status == self.retrained.cell.status
        return same_status and abs(self.gap) <= agreement.CLOSE_SCORE


def paired_checks(
    by_label: Mapping[str, Sequence[RerunScore]], studies: int = 1
) -> Iterator[Check]:
    alpha = agreement.level(len(by_label) * studies)
    problems: list[str] = []
    limits, unjudged = {}, []
    for label, pairs in by_label.items():
        problems += _check_cells(pairs, alpha)
        if all(pair.is_close for pair in pairs):
            limits[label] = agreement.CLOSE_SCORE
        elif len(pairs) < agreement.LEAST_SEEDS:
            unjudged.append(label)
        else:
            shifts = agreement.shifts([pair.gap for pair in pairs], _noise(pairs), alpha)
            limits[label] = min(shift.limit for shift in shifts)
            problems += [
                f"{label}: its stored scores are {_factor(shift.size)} times its retrained ones"
                for shift in shifts
                if shift.is_too_large
            ][:1]
    everything = [pair for pairs in by_label.values() for pair in pairs]
    fact = (
        "With other code or on another CPU, stored and retrained scores and statuses agree in "
        f"pairs ({len(everything)} cells); rollouts are not compared."
    )
    reservation = None
    if limits:
        loosest = max(limits, key=lambda label: limits[label])
        widest = _factor(max(abs(pair.gap) for pair in everything))
        factor = _factor(limits[loosest])
        fact += (
            f" This could miss a shift by a factor of {factor} ({loosest}), or a larger one on a "
            f"few seeds; the widest gap on one seed is a factor of {widest}."
        )
        reservation = f"scores were repeated only to within a factor of {factor}"
    yield Check("rerun", fact, "recomputed", problems, reservation)
    if unjudged:
        said = f"the retrained scores of {', '.join(unjudged)} differ, on too few seeds to judge"
        fact = f"That comparison needs {agreement.LEAST_SEEDS} seeds: {said}."
        yield Check("rerun", fact, "declared", reservation=said)


def _check_cells(pairs: Sequence[RerunScore], alpha: float) -> Problems:
    """Yield what differs besides the scores: the sizes, and which cells diverged."""
    label = pairs[0].spec.label
    for pair in pairs:
        old, new = pair.stored.cell, pair.retrained.cell
        same_winner = old.search and new.search and old.search.winner == new.search.winner
        is_sized = same_winner and old.capacity and new.capacity
        if is_sized and _size(old) != _size(new):
            yield f"seed {old.seed}: {label} is stored with another size than retraining gives it"
    cells = [(p.stored.cell, p.retrained.cell, p.nudged.cell) for p in pairs if p.nudged]
    if agreement.chance_of_statuses(cells) < alpha / 2:  # It can differ in either direction.
        stored, again = (sum(each[k].status == "diverged" for each in cells) for k in (0, 1))
        yield f"{label} is stored as diverged on {stored} seeds, and diverges on {again} here"


def _size(cell: Cell) -> object:
    return cell.capacity and cell.capacity.model_dump(include={"parameters", "widths", "members"})


def _noise(pairs: Sequence[RerunScore]) -> list[float]:
    """Return the gaps between two retrainings, if rounding is all that can set the row apart."""
    spec = pairs[0].spec
    # A user's module may draw at random, and a GPU draws other numbers.
    on_gpu = any(pair.stored.cell.environment.get("device") != "cpu" for pair in pairs)
    if not spec.learned or (spec.custom and on_gpu):
        return []
    return [agreement.log_gap(p.nudged.score, p.retrained.score) for p in pairs if p.nudged]


def _factor(log: float) -> str:
    return f"{math.exp(min(log, 700)):.3g}"
