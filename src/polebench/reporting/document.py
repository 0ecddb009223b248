"""What a report says about one run, and in which order, whatever the format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from polebench.audit.verify import verify
from polebench.reporting.caveats import Caveat
from polebench.reporting.evidence import Rule, failures, recorded_evidence, rules, without_paths
from polebench.reporting.figures.drawing import Picture
from polebench.reporting.figures.gallery import draw_all
from polebench.reporting.fits import read_fits
from polebench.reporting.sentences import Finding, findings, reservations
from polebench.reporting.setup_paragraph import setup_paragraph
from polebench.reporting.summary import Summary
from polebench.reporting.tables import accuracy, claims, poles, resources, rollouts, settings
from polebench.reporting.tables.model import Table
from polebench.store.results import load


@dataclass(frozen=True)
class Section:
    title: str
    tables: Sequence[Table]
    """The tables that are shown at once."""
    pictures: Sequence[Picture] = ()
    details: Sequence[Table] = ()
    """Tables for look-up, which the page folds away."""


@dataclass(frozen=True)
class Chapter:
    """One run: its verdicts, then its rules, its results and its set-up."""

    prefix: str
    """Starts the name of each of its files and anchors."""
    title: str
    budget: str
    claim: str
    caveats: Sequence[Caveat]
    reservations: Sequence[str]
    findings: Sequence[Finding]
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


def numbered(name: str, number: int | None) -> tuple[str, str]:
    """Return a chapter's prefix and title. `number` tells the runs of one report apart."""
    return (f"run-{number}-", f"{number}. {name}") if number else ("", name)


def chapter(folder: Path, number: int | None) -> Chapter:
    results = load(folder)
    checks = without_paths(verify(folder).checks, folder)
    summary = Summary(results, failures(checks, results.plan.violations()))
    fits = read_fits(summary)
    pictures = draw_all(summary, fits)

    def drawn(*keys: str) -> list[Picture]:
        return [pictures[key] for key in keys if key in pictures]

    fit_keys = [key for key in pictures if key.startswith("fit")]
    sections = [
        Section(
            "Accuracy and coverage",
            [accuracy.first_table(summary), *accuracy.own_tables(summary)],
            drawn("errors", "risk"),
            accuracy.bucket_tables(summary),
        ),
        Section("Fit", poles.pole_tables(summary, fits), drawn(*fit_keys)),
        Section("Rollouts", rollouts.family_tables(summary), drawn("rollouts")),
        Section("Resources", [resources.resource_table(summary)], drawn("cost")),
        Section("Search", settings.settings_tables(summary), drawn("curves")),
    ]
    lead = [rollouts.lead_table(summary)] if summary.plan.rollout_claim else []
    prefix, title = numbered(results.plan.task.name, number)
    return Chapter(
        prefix=prefix,
        title=title,
        budget=summary.budget,
        claim=summary.claim,
        caveats=summary.caveats,
        reservations=reservations(summary),
        findings=findings(summary),
        verdicts=Section(
            "Verdicts",
            [*lead, accuracy.claim_table(summary)],
            drawn("tradeoff", "ratios"),
            [*claims.verdict_tables(summary), *claims.spread_tables(summary)],
        ),
        rules=rules(checks, recorded_evidence(summary)),
        results=[section for section in sections if section.tables or section.pictures],
        setup=setup_paragraph(summary),
    )
