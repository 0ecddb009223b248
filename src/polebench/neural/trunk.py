"""The trunk: the multilayer perceptron that all heads are put on."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from polebench.methods.activation import RELU_LIKE, rational
from polebench.schema.study import Activation

HIDDEN_GAIN = 6**0.5
"""Scales the inner layers' initial weights, so that signals do not fade (He et al. 2015)."""


@dataclass(frozen=True)
class Trunk:
    """The shape of one network. Its weights are stored as one flat row, in the order of `shapes`.

    Attributes:
        sizes: the number of features, each hidden width, and the last layer's width. That layer
            holds the matrix that gives the numerator P, and then d if the head asks for it.
        denominator: whether d, the last unit, is a denominator.
        scalars: how many trainable numbers the head has of its own.
        activation: the hidden layers' activation. The `rational` activation has trainable
            coefficients in each hidden layer.
    """

    sizes: tuple[int, ...]
    denominator: bool
    scalars: int
    activation: Activation

    @property
    def layers(self) -> list[tuple[int, int]]:
        """The shape of each layer's matrix, (out, in + 1). The last column is the bias."""
        return [(after, before + 1) for before, after in itertools.pairwise(self.sizes)]

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [*self.layers, (self._coefficient_sets * len(RELU_LIKE),), (self.scalars,)]

    @property
    def _coefficient_sets(self) -> int:
        return len(self.sizes) - 2 if self.activation == "rational" else 0

    @property
    def count(self) -> int:
        return sum(map(math.prod, self.shapes))

    def initial_weights(self, scalars: Sequence[float], rng: np.random.Generator) -> list[Tensor]:
        """Return initial weights, drawn uniformly within ±1/√fan-in.

        The inner layers are multiplied by `HIDDEN_GAIN`, and a denominator d starts near 1.
        """
        layers = [rng.uniform(-1, 1, shape) / np.sqrt(shape[1] - 1) for shape in self.layers]
        for layer in layers[1:-1]:
            layer *= HIDDEN_GAIN
        if self.denominator:
            layers[-1][-1, :-1] *= 0.1
            layers[-1][-1, -1] = 1.0
        parts = (*layers, RELU_LIKE * self._coefficient_sets, scalars)
        return [torch.tensor(part, dtype=torch.float32) for part in parts]

    def parts(self, rows: Tensor) -> list[Tensor]:
        """Split several networks' flat weights into parts whose first axis is the network."""
        pieces = rows.split([math.prod(shape) for shape in self.shapes], dim=1)
        return [each.unflatten(1, shape) for each, shape in zip(pieces, self.shapes, strict=True)]

    def last_layer(self, parts: Sequence[Tensor], features: Tensor) -> Tensor:
        """Return the last layer's output: (units, B), or (networks, units, B) if stacked."""
        stacked = parts[0].ndim == 3
        # Samples lie along the last axis, where the matrix products are fastest.
        hidden = features.T.expand(len(parts[0]), -1, -1) if stacked else features.T
        for index, (_, columns) in enumerate(self.layers):
            matrix, bias = parts[index].split([columns - 1, 1], dim=-1)
            multiply = torch.baddbmm if stacked else torch.addmm
            hidden = multiply(bias, matrix, self._activated(hidden, parts[-2], index))
        return hidden

    def _activated(self, hidden: Tensor, coefficients: Tensor, layer: int) -> Tensor:
        """Return the input of a layer, from the output of the one before or from the features."""
        if layer == 0:
            return hidden
        if self.activation != "rational":
            return getattr(functional, self.activation)(hidden)
        own = coefficients.split(len(RELU_LIKE), dim=-1)[layer - 1]
        return rational(hidden, own[..., None, None, :])
