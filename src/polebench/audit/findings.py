"""The results of `verify`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from polebench.schema.compare import differing

RULES = {
    "files": "The study is finished and complete",
    "R1": "One dataset",
    "R2": "One split",
    "R3": "Matched parameters",
    "R4": "Equal optimizer steps",
    "R5": "Equal search",
    "R6": "Invalid outputs are reported",
    "R7": "Protocol version",
    "rerun": "The results repeat",
}

Basis = Literal["recomputed", "declared"]
Problems = Iterator[str]


@dataclass(frozen=True)
class Check:
    """One statement about a run, with any problems that contradict it.

    Attributes:
        rule: a key of `RULES`.
        fact: what should hold, as a sentence.
        basis: `recomputed` from stored arrays, or only `declared` by the run's own record.
        problems: where the fact does not hold.
        reservation: what could not be confirmed exactly. The summary line repeats it.
    """

    rule: str
    fact: str
    basis: Basis
    problems: list[str] = field(default_factory=list)
    reservation: str | None = None

    @property
    def ok(self) -> bool:
        return not self.problems


@dataclass(frozen=True)
class Verification:
    """All checks of a run. It is true if all of them hold."""

    checks: list[Check]

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks)

    @property
    def reservations(self) -> list[str]:
        """What a rerun did not confirm bit for bit."""
        return [check.reservation for check in self.checks if check.reservation]

    def __bool__(self) -> bool:
        return self.ok


def differences(stated: object, found: object, name: str) -> Problems:
    """Yield a problem for each place where a recorded value is not the recomputed one."""
    for place, old, new in differing(stated, found, name):
        yield f"{place} is recorded as {old!r:.40}, and recomputes to {new!r:.40}"
