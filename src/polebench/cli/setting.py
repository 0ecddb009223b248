"""`--set key=value`: any key of a study file, from the command line."""

import tomllib
from collections.abc import Sequence
from typing import Any

from polebench.errors import InputError, choices


def study_keys(assignments: Sequence[str]) -> dict[str, Any]:
    """Parse `key=value` assignments into a dict. A value that is not valid TOML stays text."""
    from polebench.schema.study import Study  # Late, so that `--help` is quick.
    from polebench.schema.suite import SuiteKeys

    known = [*Study.model_fields, *SuiteKeys.model_fields]
    keys = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise InputError(f"--set {assignment}: write it as key=value, such as ground.depth=3")
        key = key.replace("-", "_")
        if (table := key.partition(".")[0]) not in known:
            valid = choices(table, known, most=50)
            raise InputError(f"--set {assignment}: a study has no key {table!r}. {valid}")
        key = f"study.{key}" if key == "task" else key  # The command's TASK may be a study file.
        try:
            keys[key] = tomllib.loads(f"value = {text}")["value"]
        except (ValueError, RecursionError):
            keys[key] = text
    return keys
