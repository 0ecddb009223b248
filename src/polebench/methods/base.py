"""The contract of a method."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
import torch
from torch import Tensor

from polebench.methods.batch import Batch
from polebench.schema.arrays import Arrays, Prediction
from polebench.schema.plan import Kind, Range
from polebench.scm import Decoded

Settings = Mapping[str, float]
StackedSettings = Mapping[str, Tensor]
"""Each setting with shape (networks, 1, 1), so that it broadcasts against a `Head`."""

LEARNING_RATE = "learning_rate"


class Method:
    """What every method declares."""

    id: str
    name: str
    kind: Kind = "learned"
    learning_rate = 1.5e-2
    """The default; all methods search the same range."""
    space: Mapping[str, Range] = MappingProxyType({})
    """What the search varies, beside the learning rate."""
    constants: Settings = MappingProxyType({})
    """Settings that only a variant changes."""
    side: tuple[str, ...] = ()
    """Side information used in training."""
    inference_side: tuple[str, ...] = ()
    has_denominator = False
    has_confidence = False
    """Whether a calibrated refusal has something to go by."""
    size_factor: int = 1
    """How many times the study's parameter count it gets."""
    outside_r3: str | None = None
    """Why, if that is more than once."""

    def search_space(self) -> dict[str, Range]:
        rates = Range(default=self.learning_rate, low=1e-3, high=5e-2)
        return {LEARNING_RATE: rates, **self.space}


class AnalyticMethod(Method, ABC):
    """A reference that is computed, not learned."""

    kind = "analytic"

    @abstractmethod
    def answer(self, inputs: np.ndarray, side: Arrays, settings: Settings) -> Prediction: ...


@dataclass(frozen=True)
class Head:
    """What the trunks of N stacked networks emit for B samples."""

    p: Tensor
    """(N, B, outputs)."""
    d: Tensor
    """(N, B, 1): the denominator's root or an auxiliary logit. Empty for a method with neither."""
    scalars: Tensor
    """(N, 1, S): the method's own trainable numbers."""
    squared: bool

    @property
    def q(self) -> Tensor:
        """The denominator, in the study's form."""
        return self.d * self.d if self.squared else self.d


class HeadMethod(Method, ABC):
    """A head and a loss on the shared trunk, written for a whole cohort at once."""

    has_logit = False

    @abstractmethod
    def value(self, head: Head, settings: StackedSettings) -> Tensor:
        """The answers that training scores; (N, B, outputs)."""

    def loss(self, head: Head, batch: Batch, settings: StackedSettings) -> Tensor:
        """One loss per network; (N,)."""
        return batch.error(self.value(head, settings))

    def confidence(self, head: Head, settings: StackedSettings) -> Tensor | None:
        """What a calibrated refusal goes by; (N, B)."""
        return None

    def decode(self, head: Head, settings: StackedSettings) -> Decoded:
        """The answer of one trial, whose members are the N networks."""
        confidence = self.confidence(head, settings)
        return answer_all(
            self.value(head, settings)[0], None if confidence is None else confidence[0]
        )

    def members(self, settings: Settings) -> list[Settings]:
        """The settings of each network of one trial."""
        return [settings]

    def initial_scalars(self, settings: Settings) -> list[float]:
        return []


def answer_all(value: Tensor, confidence: Tensor | None) -> Decoded:
    """The answers of a method that never refuses by itself."""
    return Decoded(value, torch.isfinite(value).all(-1), None, confidence)
