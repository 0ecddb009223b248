"""The arrays that pass between tasks, methods and scores."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from polebench.errors import InputError

Arrays = dict[str, np.ndarray]
_OPTIONAL = ("bottom", "direction", "signed", "group")


def hash_arrays(arrays: Mapping[str, np.ndarray]) -> str:
    """SHA-256 of the arrays' names, types, shapes and bytes."""
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}\0{array.dtype.str}\0{array.shape}\0".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def nest(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """Return the arrays with each name changed to `prefix.name`."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """Return the arrays whose names begin with `prefix.`, without that prefix."""
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def stored_numbers(weights: Mapping[str, np.ndarray]) -> int | None:
    """Return how many numbers a stored model has, not counting the input and target scalers.

    The result is None for a model that stores only those scalers. Such a model is fitted again when
    it is needed.
    """
    own = (array for name, array in weights.items() if not name.startswith("buffer.encoder."))
    return sum(array.size for array in own) or None


class Dataset:
    """N samples of a task.

    Args:
        inputs: (N, I) raw inputs.
        targets: (N, O) true answers; ignored where `bottom` is set.
        distance: (N,) how far each sample is from the pole. It decides the buckets.
        bottom: (N,) true where the truth is ⊥ ("bottom"), which means that no finite answer exists.
        direction: (N, O) the direction in which a ⊥ truth diverges; zero where that is unknown.
        signed: (N,) true where the sign of `direction` is known, and not only its axis.
        group: (N,) integers; the rows of one group stay in the same part of the split.
        side: more arrays of N rows that methods may use in training. `signed_distance`, if
            present, is the distance with a sign that changes across the pole.
        notes: caveats about these samples, printed with the results. Not part of the hash.
    """

    def __init__(
        self,
        inputs: ArrayLike,
        targets: ArrayLike,
        distance: ArrayLike,
        *,
        bottom: ArrayLike | None = None,
        direction: ArrayLike | None = None,
        signed: ArrayLike | None = None,
        group: ArrayLike | None = None,
        side: Mapping[str, ArrayLike] | None = None,
        notes: tuple[str, ...] = (),
    ) -> None:
        self.inputs = _columns(inputs)
        nowhere = np.zeros(len(self.inputs), bool)
        self.targets = _columns(targets)
        self.distance = np.asarray(distance, np.float64)
        self.bottom = nowhere if bottom is None else np.asarray(bottom, bool)
        self.direction = np.zeros_like(self.targets) if direction is None else _columns(direction)
        self.signed = nowhere if signed is None else np.asarray(signed, bool)
        self.group = None if group is None else np.asarray(group, np.int64)
        self.side = {name: np.asarray(array) for name, array in (side or {}).items()}
        self.notes = notes
        self.clean_targets: np.ndarray | None = None  # Set only where a study adds noise.
        self._check_shapes()
        self.targets = np.where(self.bottom[:, None], 0.0, self.targets)
        self._check_values()

    def __len__(self) -> int:
        return len(self.inputs)

    def arrays(self) -> Arrays:
        """Return every array that is stored and hashed."""
        names = ("inputs", "targets", "distance", *_OPTIONAL, "clean_targets")
        own = {name: array for name in names if (array := getattr(self, name)) is not None}
        return own | nest("side", self.side)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], notes: tuple[str, ...] = ()) -> Self:
        inputs, targets, distance = arrays["inputs"], arrays["targets"], arrays["distance"]
        optional = {name: arrays.get(name) for name in _OPTIONAL}
        data = cls(inputs, targets, distance, **optional, side=unnest("side", arrays), notes=notes)
        data.clean_targets = arrays.get("clean_targets")
        data._check_shapes()
        return data

    def without_noise(self) -> Self:
        """Return the samples as their task gave them, before a study added noise to any label."""
        if self.clean_targets is None:
            return self
        arrays = self.arrays()
        arrays["targets"] = arrays.pop("clean_targets")
        return self.from_arrays(arrays, self.notes)

    def take(self, rows: np.ndarray) -> Self:
        return self.from_arrays({name: array[rows] for name, array in self.arrays().items()})

    def originals(self) -> np.ndarray:
        """Return, for each row, the first row that has the same inputs and the same targets."""
        return self._originals

    @cached_property
    def _originals(self) -> np.ndarray:  # Sorting is slow, and every seed splits the same table.
        rows = np.column_stack([self.inputs, self.targets, self.bottom])
        _, first, copy_of = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        return first[copy_of.ravel()]

    def all_side(self) -> Arrays:
        """Return the side information that methods may use in training, including the distance."""
        return {"distance": self.distance, **self.side}

    def _check_shapes(self) -> None:
        expected = {"direction": self.targets.shape, "clean_targets": self.targets.shape}
        expected |= dict.fromkeys(("distance", "bottom", "signed", "group"), (len(self),))
        for name, array in self.arrays().items():
            if array.shape[:1] != (len(self),) or array.shape != expected.get(name, array.shape):
                raise InputError(
                    f"the dataset's {name} has shape {array.shape}, which does not fit "
                    f"{len(self)} rows of inputs; give one entry per row"
                )

    def _check_values(self) -> None:
        for name in ("inputs", "targets", "distance", "direction"):
            if len(bad := np.argwhere(~np.isfinite(getattr(self, name)))):
                raise InputError(
                    f"the dataset's {name} is not finite in row {bad[0][0]}; "
                    "mark rows that have no finite answer with `bottom`"
                )


def _columns(given: ArrayLike) -> np.ndarray:
    array = np.asarray(given, np.float64)
    if array.ndim not in (1, 2):
        raise InputError(f"a dataset needs rows and columns, not an array of shape {array.shape}")
    return array[:, None] if array.ndim == 1 else array


@dataclass(frozen=True)
class Split:
    """The training, validation and test rows, each as sorted int64 indices."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    def arrays(self) -> Arrays:
        return dict(vars(self))


@dataclass(frozen=True)
class Prediction:
    """A method's answers to N inputs."""

    value: np.ndarray
    """The answers, of shape (N, O). They are meaningless where `valid` is false."""
    valid: np.ndarray
    gap: np.ndarray | None = None
    """True for valid answers whose denominator is nearly zero, if the method flags those."""
    confidence: np.ndarray | None = None
    """Higher means more confident. None if the method has no such measure."""
    nonfinite: np.ndarray | None = None
    """True for invalid answers that were NaN or infinite rather than ⊥. Only rollouts store it."""
    leaning: np.ndarray | None = None
    """The sign of each answer, even of a refused one, with shape (N, O).

    It is stored only if the task's ⊥ truths have known signs.
    """

    @property
    def answered(self) -> np.ndarray:
        """True where the method calls its answer valid and every component is finite."""
        return self.valid & np.isfinite(self.value).all(axis=1)

    def arrays(self) -> Arrays:
        stored = vars(self) | {"nonfinite": None}
        return {name: array for name, array in stored.items() if array is not None}
