"""Leaderboard entries as files. The scores that ship with a suite are entries like any other."""

from pathlib import Path

from polebench import limits
from polebench.schema.comparators import COMPARATORS
from polebench.schema.study import PRESETS
from polebench.schema.suite import LeaderboardEntry, Scoresheet
from polebench.store.files import parse_model
from polebench.suites import references_folder
from polebench.suites.joining import first_seed, join

BASELINE = next(iter(COMPARATORS))
"""The method to which the leaderboard compares every entry."""


def read_entry(file: Path) -> LeaderboardEntry:
    """Return the entry in a file. Its method's source is only text, and is never run here."""
    return parse_model(LeaderboardEntry, limits.read_limited(file, limits.STUDY_BYTES), str(file))


def shipped_entries(suite: str) -> dict[str, list[LeaderboardEntry]]:
    """Return the built-in methods' entries, for each preset at which the baseline has one.

    If a suite has no entries at `quick`, they are the first seed of its entries at `paper`. The two
    presets of such a suite differ only in their seeds, so its scores ship once.
    """
    found = {}
    for preset in PRESETS:
        files = sorted((references_folder() / suite / preset).glob("*.json"))
        found[preset] = [read_entry(file) for file in files]
    found["quick"] = found["quick"] or [
        entry.model_copy(update={"preset": "quick", "scores": first_seed(entry.scores)})
        for entry in found["paper"]
    ]
    return {
        preset: entries
        for preset, entries in found.items()
        if any(BASELINE in entry.scores.methods for entry in entries)
    }


def shipped_references(suite: str) -> dict[str, Scoresheet]:
    """Return the scores of the built-in methods on a built-in suite, by preset."""
    shipped = shipped_entries(suite)
    return {preset: join([entry.scores for entry in each]) for preset, each in shipped.items()}
