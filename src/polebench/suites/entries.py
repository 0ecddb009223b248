"""Leaderboard entries as files. The scores that ship with a suite are entries like any other."""

from collections.abc import Iterable
from pathlib import Path

from polebench import limits
from polebench.schema.study import PRESETS
from polebench.schema.suite import LeaderboardEntry, Scoresheet
from polebench.store.files import parse_model
from polebench.suites import references_folder
from polebench.suites.joining import join


def read_entry(file: Path) -> LeaderboardEntry:
    """Return the entry in a file. Its method's source is only text, and is never run here."""
    return parse_model(LeaderboardEntry, limits.read_limited(file, limits.STUDY_BYTES), str(file))


def read_entries(folder: Path) -> dict[Path, LeaderboardEntry]:
    """Return the entries anywhere below a folder, by file."""
    return {file: read_entry(file) for file in sorted(folder.rglob("*.json"))}


def shipped_entries(suite: str, preset: str) -> list[LeaderboardEntry]:
    return list(read_entries(references_folder() / suite / preset).values())


def scoresheet_of(entries: Iterable[LeaderboardEntry]) -> Scoresheet:
    return join([entry.scores for entry in entries])


def shipped_references(suite: str) -> dict[str, Scoresheet]:
    """Return the scores of the built-in methods on a built-in suite, by preset."""
    found = {preset: shipped_entries(suite, preset) for preset in PRESETS}
    return {preset: scoresheet_of(entries) for preset, entries in found.items() if entries}
