"""What a report says about one run, and in which order, whatever the format."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from polebench.reporting.figures.drawing import Picture
from polebench.reporting.figures.gallery import draw_all
from polebench.reporting.setup_paragraph import setup_paragraph
from polebench.reporting.summary import Summary
from polebench.reporting.tables import accuracy, claims, resources, rollouts, settings
from polebench.reporting.tables.model import Table
from polebench.store.results import load
from polebench.store.verify import RULES, Check, verify


@dataclass(frozen=True)
class Section:
    title: str
    tables: Sequence[Table]
    """The tables that are shown at once."""
    pictures: Sequence[Picture] = ()
    details: Sequence[Table] = ()
    """Tables for look-up, which the page folds away."""


@dataclass(frozen=True)
class Rule:
    title: str
    checks: Sequence[Check]

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks)


@dataclass(frozen=True)
class Chapter:
    """One run: its verdicts, then its rules, its results and its set-up."""

    prefix: str
    """Starts the name of each of its files and anchors."""
    title: str
    summary: Summary
    verdicts: Section
    rules: Sequence[Rule]
    results: Sequence[Section]
    setup: str

    @property
    def tables(self) -> list[Table]:
        sections = (self.verdicts, *self.results)
        return [table for section in sections for table in (*section.tables, *section.details)]

    @property
    def pictures(self) -> list[Picture]:
        return [each for section in (self.verdicts, *self.results) for each in section.pictures]


def chapter(folder: Path, number: int | None) -> Chapter:
    """`number` tells the runs of one report apart."""
    results = load(folder)
    checks = [_without_path(check, folder) for check in verify(folder).checks]
    failed = [f"{check.rule} fails verify: {check.problems[0]}" for check in checks if not check.ok]
    summary = Summary(results, failed)
    pictures = draw_all(summary)

    def drawn(*keys: str) -> list[Picture]:
        return [pictures[key] for key in keys if key in pictures]

    sections = [
        Section(
            "Accuracy and coverage",
            [accuracy.first_table(summary), *accuracy.own_tables(summary)],
            drawn("errors", "risk"),
            accuracy.bucket_tables(summary),
        ),
        Section("Rollouts", rollouts.family_tables(summary), drawn("rollouts")),
        Section("Resources", [resources.resource_table(summary)], drawn("cost")),
        Section("Search", settings.settings_tables(summary), drawn("curves")),
    ]
    name = results.plan.task.name
    return Chapter(
        prefix=f"run-{number}-" if number else "",
        title=f"{number}. {name}" if number else name,
        summary=summary,
        verdicts=Section(
            "Verdicts",
            [accuracy.claim_table(summary)],
            drawn("ratios"),
            claims.verdict_tables(summary),
        ),
        rules=[
            Rule(f"{rule}: {title}", own)
            for rule, title in RULES.items()
            if (own := [check for check in checks if check.rule == rule])
        ],
        results=[section for section in sections if section.tables],
        setup=setup_paragraph(summary),
    )


def _without_path(check: Check, folder: Path) -> Check:
    """The check with its files named from the run folder, so that no path is published."""
    start = str(folder / "_")[:-1]
    return replace(check, problems=[problem.replace(start, "") for problem in check.problems])
