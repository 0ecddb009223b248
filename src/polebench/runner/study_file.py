"""Reading a study file."""

import tomllib
from pathlib import Path
from typing import Any

from polebench import limits
from polebench.errors import InputError
from polebench.schema.arm_options import PATH_OPTIONS
from polebench.schema.study import Study
from polebench.text import decode_text


def read_study(path: Path) -> dict[str, Any]:
    """The file's keys, checked, with its paths taken from the file's own folder."""
    text = decode_text(limits.read_limited(path, limits.STUDY_BYTES), str(path))
    try:
        keys = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}; correct it there") from None
    if not keys:
        raise InputError(f'{path} is empty; begin it with a line such as task = "planar2r"')
    study = Study.parse(keys, str(path))

    def beside(name: str) -> str:
        return str(path.parent / name) if "." in name else name

    keys["task"] = beside(study.task)
    keys |= {name: str(path.parent / keys[name]) for name in PATH_OPTIONS if name in keys}
    keys["methods"] = study.methods and [beside(name) for name in study.methods]
    keys["extra_methods"] = [beside(name) for name in study.extra_methods]
    keys["variants"] = [v.model_copy(update={"method": beside(v.method)}) for v in study.variants]
    return keys


def make_study(task: str, overrides: dict[str, Any]) -> Study:
    """Return the study of a task or a study file.

    What `overrides` sets wins over the file. A key such as `ground.depth` sets one entry.
    """
    given = {key: value for key, value in overrides.items() if value is not None}
    keys = read_study(Path(task)) if task.lower().endswith(".toml") else {"task": task}
    if {"steps", "epochs"} & given.keys():
        keys = {key: value for key, value in keys.items() if key not in ("steps", "epochs")}
    for key, value in given.items():
        *tables, last = key.removeprefix("study.").split(".")
        table: dict[str, Any] = keys
        for name in tables:
            if not isinstance(inner := table.get(name) or {}, dict):
                raise InputError(f"{key}: {name} has no keys of its own; set {name} as a whole")
            table[name] = dict(inner)
            table = table[name]
        table[last] = value
    return Study.parse(keys, "")
