"""The suites that ship with polebench: each is a study file, with reference scores beside it.

A released suite is frozen. A change to its tasks or budgets makes a new suite, with a new number.
"""

import tomllib
from pathlib import Path

from polebench.schema.suite import SuiteKeys

BUILTIN_SUITES = {
    "poles-2": "The benchmark: 27 simulated tasks from many fields, with reference scores",
    "measured-1": "Eight published measurements, each learned from a few of its points",
    "poles-1": "The first benchmark: thirteen tasks, most of them rational functions",
}

_HERE = Path(__file__).parent


def suite_file(name: str) -> Path:
    return _HERE / f"{name}.toml"


def published_families(suite: str) -> dict[str, str | None]:
    """Return the family of each task of a built-in suite, by the task's name."""
    keys = tomllib.loads(suite_file(suite).read_text("utf-8"))
    tasks = SuiteKeys(tasks=keys["tasks"]).tasks or []
    return {task.get("name", task["task"]): task.get("family") for task in tasks}


def references_folder() -> Path:
    """Return the folder of the built-in methods' entries, as SUITE/PRESET/METHOD.json."""
    return _HERE / "references"
