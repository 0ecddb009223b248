"""Running a suite: all its parts are planned first, and then share the workers."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from polebench.errors import InputError
from polebench.runner.planning import NothingAppliesError, Prepared
from polebench.runner.request import Request
from polebench.runner.runner import Placed, Runner
from polebench.schema.study import Study
from polebench.schema.suite import Manifest, Part
from polebench.store.files import dump_model, write_whole
from polebench.store.folder import MANIFEST, PLAN, RESULTS, RunFolder, slug
from polebench.store.results import as_csv
from polebench.store.suite import SuiteResults, load_suite, part_folder, read_manifest
from polebench.store.writer import writing

_ADDED_LATER = {"methods", "extra_methods", "variants", "seeds", "refusal", "allow_violations"}
"""A folder can be resumed with other values of these, so they are no part of its name."""


@dataclass(frozen=True)
class Suite:
    """A planned suite, and its folder."""

    folder: RunFolder
    manifest: Manifest
    studies: list[Placed]

    @classmethod
    def plan(cls, request: Request, out: Path | None, prepare: Callable[[Study], Prepared]) -> Self:
        folder = RunFolder(out or _default_folder(request))
        parts, studies, refusals = [], [], []
        for part, study in zip(request.parts, request.studies, strict=True):
            try:
                prepared = prepare(study)
                _check_point(part, prepared)
            except NothingAppliesError as error:
                parts.append(part)
                refusals.append(error)
            except InputError as error:
                raise InputError(f"task {part.name}: {error}") from error
            else:
                parts.append(part.model_copy(update={"study": prepared.plan.ground_digest()}))
                studies.append((prepared, part_folder(folder, part)))
        if not studies:
            raise refusals[0]
        tasks = len({part.task for part in parts})
        manifest = Manifest.parse(
            {"name": request.name, "builtin": request.builtin, "parts": parts}
            | {"planned_tasks": tasks},
            "the suite",
        )
        return cls(folder, manifest, studies)

    def preview(self, runner: Runner) -> SuiteResults:
        manifest = self._merged()
        runner.preview(self.studies, manifest.name, self.folder)
        return SuiteResults(self.folder.root, manifest, {})

    def execute(self, runner: Runner) -> SuiteResults:
        with writing(self.folder.root):
            manifest = self._merged()

            def begin() -> None:
                self.folder.path(RESULTS).unlink(missing_ok=True)
                write_whole(self.folder.path(MANIFEST), dump_model(manifest))

            runner.execute(self.studies, manifest.name, self.folder, begin)
            results = load_suite(self.folder.root)
            write_whole(self.folder.path(RESULTS), as_csv(results))
        return results

    def _merged(self) -> Manifest:
        """Return the manifest, together with what the folder holds of the same suite."""
        root = self.folder.root
        if not self.folder.has(MANIFEST):
            if self.folder.has(PLAN) or self.folder.has(RESULTS):
                raise InputError(f"{root} holds other results than a suite's; use another --out")
            return self.manifest
        stored = read_manifest(self.folder)
        old = {part.name: part for part in stored.parts}
        if dropped := [name for name in old if name not in {p.name for p in self.manifest.parts}]:
            raise InputError(
                f"{root} holds a suite with {dropped[0]}, which this one leaves out. "
                "Nothing was changed; use another --out"
            )
        # A part to which none of today's methods applies may hold the cells of earlier ones.
        parts: list[Part] = [p if p.study else old.get(p.name, p) for p in self.manifest.parts]
        kept = {"parts": parts, "planned_tasks": stored.planned_tasks}
        return self.manifest.model_copy(update=kept)


def _check_point(part: Part, prepared: Prepared) -> None:
    if "samples" in part.point and prepared.source.task.fixed_size:
        raise InputError("its number of rows is fixed, so samples cannot be swept; leave that out")


def _default_folder(request: Request) -> Path:
    """Return a folder that is named after the suite, so that the same command resumes it."""
    asked = [
        study.model_dump(mode="json", exclude=_ADDED_LATER, exclude_defaults=True)
        | {"task": Path(study.task).name}
        for study in request.studies
    ]
    digest = hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()
    return Path("runs", f"{slug(request.name.lower())}-{digest[:6]}")
