"""What a run stores: one `Cell` per method and seed, and one `RunRecord` per seed."""

from typing import Literal

from polebench.schema.base import FORMAT_VERSION, PROTOCOL_VERSION, Strict
from polebench.schema.plan import Plan, Start
from polebench.schema.settings import Value

Metrics = dict[str, dict[str, float | None]]
"""Values by bucket (or rollout family), then by metric."""
Layers = Literal["trunk", "study depth", "own"]
"""A head is on the shared trunk. A module is built with the study's depth, or as it likes."""


class Trial(Strict):
    """One point of the search."""

    settings: dict[str, Value]
    steps: int | None
    """Optimizer steps really taken; null for an estimator."""
    score: float | None
    """The claim metric on validation rows; null stands for infinity."""
    diverged: str | None = None
    """The cause, if the trial diverged."""
    loss_curve: list[float | None] = []
    """The method's own training loss, averaged between the cell's `curve_steps`."""
    validation_curve: list[float | None] = []
    """The claim metric on a fixed sample of validation rows, at the cell's `curve_steps`."""
    same_as: int | None = None
    """An earlier trial with the same settings, whose fit was reused. Since format 4."""


class Capacity(Strict):
    """The evidence for R3."""

    parameters: int
    target: int
    tolerance: float
    widths: list[int]
    members: int = 1
    infeasible: str | None = None
    """Why the count cannot be brought within the tolerance."""
    start: Start | None = None
    """The start that the winner had."""
    layers: Layers | None = None
    """Format 1 has none: there built-in methods had the trunk, and users' modules their own."""


class Search(Strict):
    """The evidence for R4 and R5."""

    steps: int | None = None
    """Per trial. This and the other facts of training in steps are null for an estimator."""
    batch_size: int | None = None
    epochs: float | None = None
    curve_steps: list[int] = []
    trials: list[Trial]
    winner: int | None
    at_edge: list[str] = []
    """The winner's settings that lie at the edge of their range."""
    threshold: float | None = None
    """The calibrated confidence below which the winner refuses."""
    engine: str | None = None
    """`fused`, `torch`, `vmap` or `loop`."""
    cohort_size: int | None = None
    optimizer: str | None = None
    """Format 1 has none, and always used Adam."""


class Resources(Strict):
    """What one method cost. A measurement that is unavailable is null, with its reason."""

    train_seconds: float | None = None
    """Of the whole search."""
    train_seconds_per_trial: float | None = None
    latency_batch_seconds: float | None = None
    latency_batch_size: int | None = None
    latency_single_seconds: float | None = None
    start_rss_bytes: int | None = None
    peak_rss_bytes: int | None = None
    peak_cuda_bytes: int | None = None
    stored_numbers: int | None = None
    """The size of the stored model. Null for one that is fitted again instead. Since format 4."""
    unavailable: dict[str, str] = {}
    step_latency: Metrics = {}
    """The time of single answers in rollouts, by family of paths."""


class Cell(Strict):
    """One method on one seed, with all its search trials."""

    format_version: int = FORMAT_VERSION
    label: str
    seed: int
    status: Literal["ok", "diverged", "crashed"]
    cause: str | None = None
    """Why there is no result."""
    key: dict[str, str]
    """Everything that the result depends on, by name; `dataset` and `split` are R1's and R2's."""
    tuning: str | None = None
    """The digest of what the user chose for its row. Format 1 has none."""
    capacity: Capacity | None = None
    search: Search | None = None
    resources: Resources = Resources()
    environment: dict[str, str] = {}
    """Library versions, CPU type and device."""
    packages: dict[str, str] = {}
    """The versions of the other packages that the method's source imports."""
    notices: list[str] = []
    reloads: bool | None = None
    """Whether the stored model, loaded again, gave the answers that were scored. Since format 4."""
    files: dict[str, str] = {}
    """The hash of each array file beside the cell."""


class SeedNotes(Strict):
    """What the task said of one seed's data, and the hashes that its arrays were written with."""

    format_version: int = FORMAT_VERSION
    notes: list[str]
    hashes: dict[str, str] = {}
    task: str | None = None
    """The digest of the study's whole description of the task. Format 1 has none."""
    study_seeds: int | None = None
    """How many seeds the study had when this one was drawn. Format 1 has none."""


class SplitLists(Strict):
    """MethodSpec indices into the dataset."""

    train: list[int]
    validation: list[int]
    test: list[int]


class Bucket(Strict):
    """A range of distances from the pole."""

    name: str
    lower: float
    upper: float | None
    """Inclusive; null stands for infinity."""
    count: int
    """Test rows."""
    total: int
    """Rows of the whole dataset."""
    medians: dict[str, float | None] = {}
    """The median of each scalar kind of side information, such as `sigma_min`."""


class InvalidPolicy(Strict):
    """The evidence for R6."""

    invalid: str = "any component is NaN, infinite or bottom"
    fallback: list[float]
    penalty: float | None
    relative_scale: float
    """The s of `relative_error`: the training median of the targets' norm."""


class RunRecord(Strict):
    """The protocol's run JSON, `seed-N/run.json`. It is derived from the seed's cells."""

    format_version: int = FORMAT_VERSION
    protocol_version: str = PROTOCOL_VERSION
    seed: int
    study: Plan
    violations: list[str]
    dataset_hash: str
    clean_hash: str | None = None
    """Of the dataset before noise was added to its labels, if any was."""
    paths_hash: str
    """Of the rollout paths."""
    notes: list[str] = []
    buckets: list[Bucket]
    invalid_policy: InvalidPolicy
    cells: dict[str, Cell]
    """By label. A row without a cell has not run yet."""
    metrics: dict[str, Metrics]
    """By label, with `fallback`. A diverged cell is scored as answering nothing."""
    split: SplitLists

    @property
    def rows_hash(self) -> str:
        """The dataset's hash, noise aside. Seeds that share their rows have the same."""
        return self.clean_hash or self.dataset_hash
