"""Running a suite: all its parts are planned first, and then share the workers."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from polebench.errors import InputError
from polebench.runner.planning.prepare import NothingAppliesError, Prepared
from polebench.runner.planning.request import Request
from polebench.runner.runner import Placed, Runner
from polebench.schema.study import Study
from polebench.schema.suite import Manifest, Part
from polebench.store.files import dump_model, write_whole
from polebench.store.folder import MANIFEST, PLAN, RESULTS, RunFolder, slug
from polebench.store.results import as_csv
from polebench.store.suite import SuiteResults, load_suite, part_folder, read_manifest
from polebench.store.writer import writing

Prepare = Callable[[Study, bool], Prepared]
"""A function that plans a study. Its second argument says whether `--tasks` omits the study."""


@dataclass(frozen=True)
class Suite:
    """A planned suite, and its folder."""

    folder: RunFolder
    manifest: Manifest
    studies: list[Placed]

    @classmethod
    def plan(cls, request: Request, out: Path | None, prepare: Prepare, runner: Runner) -> Self:
        """Plan every part. A part will not run if it is left out or if no method applies to it."""
        asked = zip(request.parts, request.studies, strict=True)
        planned = [_planned(part, study, prepare) for part, study in asked]
        to_run = [each for each in planned if isinstance(each, Prepared)]
        if not to_run:
            wanted = (
                each for part, each in zip(request.parts, planned, strict=True) if not part.left_out
            )
            raise next(each for each in wanted if isinstance(each, NothingAppliesError))
        rehearsed = iter(runner.rehearsed(to_run))
        digests = [p.plan.ground_digest() if isinstance(p, Prepared) else p.digest for p in planned]
        folder = RunFolder(out or _default_folder(request, digests))
        parts, studies = [], []
        for part, prepared, study_digest in zip(request.parts, planned, digests, strict=True):
            if isinstance(prepared, Prepared):
                studies.append((next(rehearsed), part_folder(folder, part)))
                part = part.model_copy(update={"study": study_digest})
            elif part.left_out:
                part = part.model_copy(update={"left_out_study": study_digest})
            parts.append(part)
        tasks = len({part.task for part in parts})
        manifest = Manifest(
            name=request.name, builtin=request.builtin, parts=parts, planned_tasks=tasks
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
        """Return the manifest merged with the folder's stored one. A different suite is refused."""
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
        for part in self.manifest.parts:
            if part.conflicts_with(old.get(part.name, part)):
                raise InputError(
                    f"{root} holds a suite with another task or budget for {part.name}. "
                    "Nothing was changed; give the same options as before, or use another --out"
                )
        parts = [
            part if part.study else self._kept(part, old.get(part.name, part))
            for part in self.manifest.parts
        ]
        kept = {"parts": parts, "planned_tasks": stored.planned_tasks}
        return self.manifest.model_copy(update=kept)

    def _kept(self, asked: Part, stored: Part) -> Part:
        """Keep a task's stored results when it is left out, or no requested method applies."""
        part = stored.model_copy(update={"left_out": asked.left_out and stored.left_out})
        folder, seeds = part_folder(self.folder, part), self.studies[0][0].plan.seeds
        if part.study and not (folder.has(PLAN) and folder.plan().seeds == seeds):
            raise InputError(
                f"{folder.root} lacks some of these seeds, and nothing would run on it. "
                "Nothing was changed; give the suite's earlier methods and tasks too"
            )
        return part


def _planned(part: Part, study: Study, prepare: Prepare) -> Prepared | NothingAppliesError:
    try:
        prepared = prepare(study, part.left_out)
        if "samples" in part.point and prepared.source.task.fixed_size:
            raise InputError("its rows are fixed, so samples cannot be swept; leave that out")
    except NothingAppliesError as error:
        return error
    except InputError as error:
        raise InputError(f"task {part.name}: {error}") from error
    return prepared


def _default_folder(request: Request, digests: list[str]) -> Path:
    """Return a folder that is named after the suite, so that the same command resumes it."""
    digest = hashlib.sha256(json.dumps([digests, request.studies[0].first_seed]).encode())
    return Path("runs", f"{slug(request.name.lower())}-{digest.hexdigest()[:6]}")
