"""Turning a command's options and its study file into one study, or the studies of a suite."""

import itertools
import math
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from polebench import limits
from polebench.errors import InputError, choices
from polebench.schema.arm_options import PATH_OPTIONS
from polebench.schema.study import Study
from polebench.schema.suite import Part, SuiteKeys
from polebench.store.suite import RESERVED_NAMES
from polebench.suites import BUILTIN_SUITES, suite_file
from polebench.text import decode_text

Keys = dict[str, Any]

_WHOLE_SUITE = ("methods", "extra_methods", "variants", "preset", "seeds", "first_seed")
"""The keys that must be the same for all tasks of a suite."""
_LAYERED_TABLES = ("ground", "claim", "presets", "presets.quick", "presets.paper")
_ONE_METRIC = {"claim.metric": "relative_error"}
"""A suite's default metric. It is bounded, and so suits true poles and finite peaks alike."""


@dataclass(frozen=True)
class Request:
    """The studies to run. If they form a suite, `parts` has an entry for each."""

    studies: list[Study]
    parts: list[Part] = field(default_factory=list)
    name: str = ""
    builtin: str | None = None


def make_request(task: str, overrides: Keys) -> Request:
    """Return the studies of a task, a suite or a study file.

    A key can be set in five places, and each overrides those before it: the file's `presets`, the
    file's top level, the file's entry for one task, `overrides`, and the sweep.
    """
    given = {key: value for key, value in overrides.items() if value is not None}
    is_file = task.lower().endswith(".toml")
    stated = _read_study(Path(task)) if is_file else {"task": task}
    chosen = given.pop("tasks") if isinstance(given.get("tasks"), str) else None
    keys, builtin = _overridden(stated, given), None
    name = str(keys.get("task"))
    if name in BUILTIN_SUITES:
        chosen = chosen or keys.pop("tasks", None)
        # Whatever the user said now overrides the suite's own file.
        given = _dotted({key: value for key, value in keys.items() if key != "task"})
        builtin, stated = name, _read_study(suite_file(name))
        keys = _overridden(stated, given)
    common, many = _split_keys(keys, "")
    if "sweep" in keys and not many.sweep.model_dump(exclude_none=True):
        raise InputError("the sweep is empty; give it a list, such as steps = [1000, 4000]")
    if chosen is not None and not many.tasks:
        raise InputError(
            f"--tasks chooses among a suite's tasks, and {name} is no suite; leave it out"
        )
    preset = many.presets.get(Study.parse(common, "").preset, {})
    if not (many.tasks or "sweep" in keys):
        return Request([Study.parse(_layered(preset, common), "")])

    flags = {key: value for key, value in given.items() if key.partition(".")[0] in common}
    if many.tasks:
        if not (is_file or builtin or task == Study().task):
            raise InputError("give a task or tasks, not both")
        name = builtin or (Path(task).stem if is_file else "suite")
        tasks = [_task_keys(own, preset, common, flags) for own in many.tasks]
    else:
        name = _name_of(common.get("task", Study().task))
        tasks = [{"name": name} | _layered(preset, common)]
    studies, parts = zip(*_swept(tasks, many, flags), strict=True)
    _check_names(parts)
    return Request(list(studies), _choose(parts, chosen), common.get("name") or name, builtin)


def _cure(text: str, error: str) -> str:
    """Return how to mend a TOML error. Editors put in characters that only look like TOML's own."""
    if place := re.search(r"line (\d+), column (\d+)", error):
        line, column = map(int, place.groups())
        character = text.split("\n")[line - 1][column - 1 : column]
        if not character.isascii():
            name = unicodedata.name(character, "special character").lower()
            return f"that is a {name}, so type a plain space, quote or sign in its place"
    return "correct it there"


def _read_study(path: Path) -> Keys:
    """Return the file's validated keys, with paths resolved against the file's folder."""
    text = decode_text(limits.read_limited(path, limits.STUDY_BYTES), str(path))
    try:
        keys = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}; {_cure(text, str(error))}") from None
    if not keys:
        raise InputError(f'{path} is empty; begin it with a line such as task = "planar2r"')
    common, many = _split_keys(keys, str(path))
    if many.tasks and "task" in keys:
        raise InputError(f"{path}: give task or tasks, not both")
    keys |= _with_paths(common, path.parent, str(path))
    if many.tasks:
        numbered = enumerate(many.tasks, 1)
        keys["tasks"] = [_with_paths(own, path.parent, f"{path}: task {n}") for n, own in numbered]
    for name, own in many.presets.items():
        keys["presets"][name] = _with_paths(own, path.parent, f"{path}: presets.{name}")
    return keys


def _split_keys(keys: Keys, source: str) -> tuple[Keys, SuiteKeys]:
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


def _task_keys(own: Keys, preset: Keys, common: Keys, flags: Keys) -> Keys:
    if not isinstance(own.get("task"), str):
        raise InputError('each entry of tasks needs a task, as in task = "dose"')
    Study.parse(own, f"task {own['task']}")
    name = own.get("name") or _name_of(own["task"])
    if own["task"] in BUILTIN_SUITES:
        raise InputError(f"{own['task']} is a suite, and cannot be one of the tasks; run it alone")
    for key in own.keys() & _WHOLE_SUITE:
        raise InputError(f"task {name}: {key} holds for a whole suite; move it to the file's top")
    return _layered(_ONE_METRIC, preset, common, own, flags, {"name": name, "task": own["task"]})


def _swept(tasks: list[Keys], many: SuiteKeys, flags: Keys) -> Iterator[tuple[Study, Part]]:
    values = many.sweep.model_dump(exclude_none=True)
    for flag in flags:
        if (key := "steps" if flag == "epochs" else flag) in values:
            raise InputError(f"{key} is swept; leave out --{flag}, or use --set sweep.{key}=[…]")
    if (count := len(tasks) * math.prod(map(len, values.values()))) > limits.PARTS:
        raise InputError(f"this makes {count:,} studies, past the limit of {limits.PARTS}")
    for keys, chosen in itertools.product(tasks, itertools.product(*values.values())):
        point = dict(zip(values, chosen, strict=True))
        name = ", ".join([keys["name"], *(f"{key}={value:.10g}" for key, value in point.items())])
        study = Study.parse(_overridden(keys, point | {"name": name}), f"task {keys['name']}")
        yield study, Part(name=name, task=keys["name"], family=study.family, point=point)


def _check_names(parts: tuple[Part, ...]) -> None:
    names = [part.name for part in parts]
    for part in parts:
        if names.count(part.name) > 1 or part.name in RESERVED_NAMES:
            raise InputError(f"the name {part.task!r} is taken; give that task a name of its own")


def _choose(parts: tuple[Part, ...], chosen: Any) -> list[Part]:
    """Mark the parts of the tasks that the user did not choose as left out."""
    known = list(dict.fromkeys(part.task for part in parts))
    chosen = known if chosen is None else chosen
    given = chosen if isinstance(chosen, list) else str(chosen).split(",")
    names = [str(name).strip() for name in given]
    for name in names or [""]:
        if name not in known:
            raise InputError(f"--tasks: the suite has no task {name!r}. {choices(name, known, 40)}")
    return [part.model_copy(update={"left_out": part.task not in names}) for part in parts]


def _name_of(task: str) -> str:
    """Return `lens` for lens.csv, and `Tangent` for my_task.py:Tangent."""
    return Path(task.rpartition(".py:")[2]).stem or "data"


def _overridden(keys: Keys, given: Mapping[str, Any]) -> Keys:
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


def _layered(*layers: Keys) -> Keys:
    keys: Keys = {}
    for layer in layers:
        keys = _overridden(keys, _dotted(layer))
    return keys


def _dotted(keys: Keys) -> Keys:
    """Flatten tables into keys such as `ground.depth`, so that a layer overrides single entries."""
    flat: Keys = {}
    for key, value in keys.items():
        if key in _LAYERED_TABLES and isinstance(value, dict) and value:
            flat |= _dotted({f"{key}.{name}": entry for name, entry in value.items()})
        else:
            flat[key] = value
    return flat
