"""Many studies as one: a suite of tasks or a sweep, and the scores that rank its methods."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from polebench import limits
from polebench.schema.base import FORMAT_VERSION, Strict
from polebench.schema.plan import Kind
from polebench.schema.sampling_options import Gap, Noise
from polebench.schema.study import Label, Parameters, Samples, Steps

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
    """The digest of its task and budget. There is none if no method applies to it."""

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

    name: str
    kind: Kind
    notes: list[str] = []
    """What a reader must know of it."""
    keeps_rules: bool = True


class TaskScores(Strict):
    """What a ranking needs of one study."""

    study: str
    """As in `Part`."""
    budget: str
    claim: str
    seeds: list[int]
    datasets: list[str]
    """The dataset's hash on each seed."""
    scores: dict[str, list[float | None]]
    """By method and seed, with the fallback. A failed cell has the fallback's score."""
    refusing: list[str] = []
    """The methods that refuse too many finite truths to count as better."""


class Scoresheet(Strict):
    """The scores of a suite's run. A built-in suite ships one for each preset."""

    format_version: int = FORMAT_VERSION
    environment: dict[str, str]
    methods: dict[str, Contestant]
    tasks: dict[str, TaskScores]
