"""The suites that ship with polebench: each is a study file, with reference scores beside it.

A released suite is frozen. A change to its tasks or budgets makes a new suite, with a new number.
"""

from pathlib import Path

BUILTIN_SUITES = {"poles-1": "The benchmark: thirteen tasks, with reference scores"}

_HERE = Path(__file__).parent


def suite_file(name: str) -> Path:
    return _HERE / f"{name}.toml"


def references_folder() -> Path:
    """Return the folder of the built-in methods' entries, as SUITE/PRESET/METHOD.json."""
    return _HERE / "references"
