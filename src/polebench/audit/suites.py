"""Verifying a suite: each part is an ordinary run, and the manifest must list them all."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from polebench.audit.findings import RULES, Check, Problems, Verification
from polebench.audit.study_checks import check_table
from polebench.audit.verify import attempt, interrupted, verify
from polebench.errors import InputError
from polebench.schema.suite import Manifest
from polebench.store.files import NewerFormatError
from polebench.store.folder import MANIFEST, PLAN, RESULTS, RunFolder, slug
from polebench.store.suite import load_suite, part_folder, read_manifest
from polebench.suites import BUILTIN_SUITES, published_families


def verify_suite(path: str | Path) -> Verification:
    """Check every part of a suite, and the suite itself, without running any code from it."""
    folder = RunFolder(Path(path))
    try:
        manifest = read_manifest(folder)
    except NewerFormatError:
        raise
    except InputError as error:
        return Verification([Check("files", "The suite can be read.", "recomputed", [str(error)])])
    if not folder.has(RESULTS):
        return interrupted(folder)
    parts = {name: own for name, own in part_folders(folder).items() if own.has(PLAN)}
    checks = joined({name: verify(own.root).checks for name, own in parts.items()})
    listed = attempt(lambda: _check_parts(folder, manifest), [])
    fact = f"The folder holds the parts that {MANIFEST} lists, and no others."
    checks.append(Check("files", fact, "recomputed", listed))
    table = attempt(lambda: check_table(folder, load_suite(path)), [])
    checks.append(Check("R6", f"The suite's {RESULTS} holds its parts' rows.", "recomputed", table))
    for left_out, fact in ((False, "No method applies to"), (True, "The user left out")):
        if absent := [p.name for p in manifest.parts if not p.study and p.left_out == left_out]:
            checks.append(Check("files", f"{fact} {', '.join(absent)}.", "declared"))
    return Verification(sorted(checks, key=lambda check: list(RULES).index(check.rule)))


def part_folders(folder: RunFolder) -> dict[str, RunFolder]:
    """Return the folders of the parts that have a study, by name."""
    parts = read_manifest(folder).parts
    return {part.name: part_folder(folder, part) for part in parts if part.study}


def joined(by_part: Mapping[str, Sequence[Check]]) -> list[Check]:
    """Merge identical checks across studies.

    If a check applies to only some of the studies, their names are put before its fact.
    """
    found: dict[tuple[str, str], dict[str, Check]] = {}
    for name, checks in by_part.items():
        for check in checks:
            found.setdefault((check.rule, check.fact), {})[name] = check
    merged = []
    for same in found.values():
        problems = [f"{name}, {each}" for name, check in same.items() for each in check.problems]
        first = next(iter(same.values()))
        fact = first.fact if len(same) == len(by_part) else f"{', '.join(same)}: {first.fact}"
        merged.append(replace(first, fact=fact, problems=problems))
    return merged


def _check_parts(folder: RunFolder, manifest: Manifest) -> Problems:
    begun = [part for part in manifest.parts if part.study]
    seeds = set()
    for part in begun:
        plan = part_folder(folder, part).plan()
        seeds.add(tuple(plan.seeds))
        if part.left_out:
            yield f"{part.name} is said to be left out, but it has run"
        if (plan.task.name, plan.ground_digest()) != (part.name, part.study):
            yield f"{slug(part.name)} holds another study than {MANIFEST} names"
        actual = {"samples": plan.samples, **plan.training.model_dump(), **plan.task.model_dump()}
        if any(actual.get(key) != value for key, value in part.point.items()):
            yield f"{part.name} was not run with the values that the sweep gives it"
    if len(seeds) > 1:
        yield "the parts have different seeds"
    for file in folder.root.glob(f"*/{PLAN}"):
        if file.parent.name not in {slug(part.name) for part in begun}:
            yield f"{file.parent.name} is in the folder, but not in the suite"
    if not 1 <= manifest.planned_tasks <= len(manifest.tasks):
        yield f"the suite planned {manifest.planned_tasks} tasks, and has {len(manifest.tasks)}"
    builtin = manifest.builtin
    if builtin in BUILTIN_SUITES and manifest.tasks != list(published_families(builtin)):
        yield f"its tasks are not those of {builtin}"
