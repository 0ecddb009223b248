"""Many studies as one: a suite of tasks or a sweep, and the scores that rank its methods."""

import hashlib
import json
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from polebench import limits
from polebench.schema.base import FORMAT_VERSION, Strict
from polebench.schema.plan import Division, Kind
from polebench.schema.study import Label, Parameters, Samples, Steps
from polebench.schema.table_options import Gap, Noise

Number = TypeVar("Number")


def _ascending(values: list[float]) -> list[float]:
    if len(set(values)) < len(values):
        raise ValueError("a value stands twice; give each once")
    return sorted(values)


def _as_table(given: Any) -> Any:
    return {"task": given} if isinstance(given, str) else given


Values = Annotated[list[Number], Field(min_length=1), AfterValidator(_ascending)]


class Sweep(Strict):
    """Lists of values. Each combination of them is a study."""

    parameters: Values[Parameters] | None = None
    samples: Values[Samples] | None = None
    steps: Values[Steps] | None = None
    noise: Values[Noise] | None = None
    gap: Values[Gap] | None = None


class SuiteKeys(Strict):
    """The keys of a study file that make many studies of it."""

    tasks: list[Annotated[dict[str, Any], BeforeValidator(_as_table)]] | None = Field(
        default=None, min_length=1, max_length=limits.PARTS
    )
    """Each is a task's name, or a table of the study keys that hold for that task alone."""
    sweep: Sweep = Sweep()
    presets: dict[Literal["quick", "paper"], dict[str, Any]] = {}
    """Study keys by preset, in place of the usual budgets."""


class Part(Strict):
    """One study of a suite, whose run folder is named after it."""

    name: Label
    task: Label
    """What the parts of one sweep have in common."""
    point: dict[str, int | float] = {}
    """The swept values."""
    study: str | None = None
    """The digest of its task and budget. There is none if nothing has run on it."""
    left_out: bool = False
    """Whether the user asked for other tasks only. Since format 4."""
    left_out_study: str | None = None
    """The digest that it would have had then, so that it joins no run on other terms."""

    def conflicts_with(self, other: "Part") -> bool:
        """Tell whether one of the two was left out of a suite with other terms than the other's."""
        digests = {part.study or part.left_out_study for part in (self, other)} - {None}
        return len(digests) > 1 and not (self.study and other.study)

    @model_validator(mode="after")
    def _can_be_swept(self) -> Self:
        Sweep.model_validate({key: [value] for key, value in self.point.items()})
        return self


class Manifest(Strict):
    """What `suite.json` holds."""

    format_version: int = FORMAT_VERSION
    name: Label
    builtin: str | None = None
    """The built-in suite that it was made from, whatever was overridden."""
    parts: list[Part] = Field(min_length=1, max_length=limits.PARTS)
    planned_tasks: int
    """How many tasks it began with."""

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({part.name for part in self.parts}) < len(self.parts):
            raise ValueError("each part must stand once")
        if len({tuple(part.point) for part in self.parts}) > 1:
            raise ValueError("all parts must sweep the same keys")
        return self

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(part.task for part in self.parts))

    @property
    def swept(self) -> list[str]:
        return list(self.parts[0].point)


class Contestant(Strict):
    """A method in a ranking."""

    name: Label
    kind: Kind
    division: Division | None
    is_own: bool = False
    """Whether it is a user's method or a variant, and not a built-in method."""
    parent: str | None = None
    """For a variant, the key of the method that it varies."""
    notes: list[str] = []
    """What a reader must know of it, in words that follow its name."""


Score = Annotated[float, Field(ge=0)] | None


class TaskScores(Strict):
    """What a ranking needs to know of one task. It is empty if no method ran on the task."""

    study: str = ""
    """The digest of the task and its budget, as in `Part`."""
    budget: str = ""
    metric: str = ""
    bucket: str = ""
    """The slice of the test rows on which the metric is taken."""
    seeds: list[int] = []
    datasets: list[str] = []
    """The dataset's hash on each seed."""
    rows_hash: str | None = None
    """The hash of the first seed's rows before noise, which shows two tasks to be the same."""
    no_verdict: str | None = None
    """Why the task supports no verdict."""
    unfinished: bool = False
    scores: dict[str, list[Score]] = {}
    """By method and seed, with the fallback. A failed cell has the fallback's score."""
    by_bucket: dict[str, dict[str, list[Score]]] = {}
    """The same metric by method, bucket and seed."""
    refusing: list[str] = []
    """The methods that refuse too many finite truths to count as better."""
    seconds: dict[str, Score] = {}
    """By method, the median time of a whole search."""
    numbers: dict[str, Score] = {}
    """By method, the median size of the stored model."""


class Scoresheet(Strict):
    """The scores of some methods on the tasks of a suite."""

    suite: str | None = None
    """The built-in suite that it was made from."""
    environment: dict[str, str]
    calibrated: bool = False
    """Whether the methods' refusals were calibrated, as those of the shipped scores are not."""
    methods: dict[str, Contestant]
    tasks: dict[str, TaskScores]
    left_out: list[str] = []
    """The tasks of the suite that the user did not ask for."""


SourceName = Annotated[str, Field(max_length=200, pattern=r"^(\w+/)*\w[\w .-]*\.py$")]
"""A Python file's path below a folder. It has no way to lead out of that folder."""


class MethodSource(Strict):
    """The code of a user's method, as text. `file:name` runs it."""

    file: SourceName
    name: Label
    files: dict[SourceName, Annotated[str, Field(max_length=limits.STUDY_BYTES)]] = Field(
        max_length=100
    )

    def digest(self) -> str:
        """Return the SHA-256 of the files, and of which class in them is meant."""
        return hashlib.sha256(json.dumps(self.model_dump(), sort_keys=True).encode()).hexdigest()


class Repetition(Strict):
    """What a maintainer found on running an entry again."""

    seeds: list[int] = Field(min_length=1, max_length=limits.SEEDS)
    ratio: float = Field(gt=0)
    """The method's error relative to EpsEnsemble's, on those seeds."""


class LeaderboardEntry(Strict):
    """One method's scores on a built-in suite at one preset. It is one file of the leaderboard."""

    format_version: int = FORMAT_VERSION
    preset: Literal["quick", "paper"]
    scores: Scoresheet
    source: MethodSource | None = None
    """A built-in method has none: its source is that of the polebench version in `scores`."""
    source_hash: str | None = None
    packages: dict[str, str] = {}
    """The versions of the other packages that the method imports."""
    retuned: bool = False
    """Whether the run's folder had scored other code or settings on the same test rows."""
    repeated: Repetition | None = None

    @property
    def key(self) -> str:
        """What identifies its method in `scores`."""
        return next(iter(self.scores.methods), "")

    @property
    def identity(self) -> tuple[str | None, str, str]:
        """Its suite, preset and method, which no two entries share."""
        return self.scores.suite, self.preset, self.key
