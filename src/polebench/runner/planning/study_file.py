"""Reading a study file, and overriding its keys."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polebench import limits
from polebench.errors import InputError, choices
from polebench.schema.arm_options import PATH_OPTIONS
from polebench.schema.study import Study
from polebench.schema.suite import SuiteKeys
from polebench.text import decode_text

Keys = dict[str, Any]


def read_study(path: Path) -> Keys:
    """Return the file's validated keys, with paths resolved against the file's folder."""
    text = decode_text(limits.read_limited(path, limits.STUDY_BYTES), str(path))
    try:
        keys = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}; correct it there") from None
    if not keys:
        raise InputError(f'{path} is empty; begin it with a line such as task = "planar2r"')
    common, many = split_keys(keys, str(path))
    if many.tasks and "task" in keys:
        raise InputError(f"{path}: give task or tasks, not both")
    keys |= _with_paths(common, path.parent, str(path))
    if many.tasks:
        numbered = enumerate(many.tasks, 1)
        keys["tasks"] = [_with_paths(own, path.parent, f"{path}: task {n}") for n, own in numbered]
    for name, own in many.presets.items():
        keys["presets"][name] = _with_paths(own, path.parent, f"{path}: presets.{name}")
    return keys


def split_keys(keys: Keys, source: str) -> tuple[Keys, SuiteKeys]:
    """Separate the keys of a single study from those that make a suite or a sweep."""
    known = [*Study.model_fields, *SuiteKeys.model_fields]
    for key in keys.keys() - known:
        problem = f"unknown key {key!r}. {choices(key, known, most=50)}"
        raise InputError(": ".join(filter(None, [source, problem])))
    many = {key: value for key, value in keys.items() if key in SuiteKeys.model_fields}
    common = {key: value for key, value in keys.items() if key not in many}
    return common, SuiteKeys.parse(many, source)


def _with_paths(keys: Keys, folder: Path, source: str) -> Keys:
    """Validate a study's keys, and return them with file names resolved against `folder`."""
    study = Study.parse(keys, source)

    def beside(name: str) -> str:
        return str(folder / name) if "." in name else name

    placed = {
        "task": beside(study.task),
        "methods": [beside(name) for name in study.methods or []],
        "extra_methods": [beside(name) for name in study.extra_methods],
        "variants": [v.model_copy(update={"method": beside(v.method)}) for v in study.variants],
        **{
            name: str(folder / keys[name])
            for name in PATH_OPTIONS
            if isinstance(keys.get(name), str)
        },
    }
    return {key: placed.get(key, value) for key, value in keys.items()}


def overridden(keys: Keys, given: Mapping[str, Any]) -> Keys:
    """Return `keys` overridden by `given`. A key such as `ground.depth` sets one table entry."""
    keys = dict(keys)
    if {"steps", "epochs"} & given.keys():
        keys = {key: value for key, value in keys.items() if key not in ("steps", "epochs")}
    for key, value in given.items():
        *tables, last = key.removeprefix("study.").split(".")
        table: Keys = keys
        for name in tables:
            if not isinstance(inner := table.get(name) or {}, dict):
                raise InputError(f"{key}: {name} has no keys of its own; set {name} as a whole")
            table[name] = dict(inner)
            table = table[name]
        table[last] = value
    return keys
