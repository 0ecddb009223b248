"""Polynomials in several inputs that are orthonormal on the data, by block Arnoldi.

Hokanson 2020, "Multivariate rational approximation using a stabilized Sanathanan-Koerner
iteration". Monomials of a high degree are nearly linearly dependent, whereas this basis stays well
conditioned.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

_DEPENDENT = 1e-7
"""A product is dropped if orthogonalising it to earlier polynomials leaves less than this share."""
_MOST_PRODUCTS = 750
"""A degree that needs more products than this has too many terms to be fitted."""
_PARTS = ("inputs", "parents", "overlap", "mixing")


class _Block(nn.Module):
    """The polynomials of one degree: inputs times earlier polynomials, orthonormalised."""

    inputs: Tensor
    parents: Tensor
    overlap: Tensor
    mixing: Tensor

    def __init__(self, *arrays: np.ndarray) -> None:
        super().__init__()
        for name, array in zip(_PARTS, arrays, strict=True):
            self.register_buffer(name, torch.tensor(np.ascontiguousarray(array)))

    def forward(self, x: Tensor, earlier: Tensor) -> Tensor:
        products = x[:, self.inputs] * earlier[:, self.parents]
        return torch.cat([earlier, (products - earlier @ self.overlap) @ self.mixing], dim=1)


class Basis(nn.Module):
    """Maps inputs (B, I) to the basis polynomials' values (B, terms), sorted by total degree."""

    def __init__(self, blocks: list[_Block]) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(blocks)

    def forward(self, x: Tensor) -> Tensor:
        values = torch.ones_like(x[:, :1])
        for block in self.blocks:
            values = block(x, values)
        return values

    def at(self, x: np.ndarray) -> np.ndarray:
        return self(torch.tensor(x)).numpy()

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: tensor.numpy() for name, tensor in self.state_dict().items()}

    @classmethod
    def restored(cls, arrays: Mapping[str, np.ndarray]) -> "Basis":
        degree = sum(name.endswith(".mixing") for name in arrays)
        return cls([_Block(*(arrays[f"blocks.{k}.{p}"] for p in _PARTS)) for k in range(degree)])


class Arnoldi:
    """Builds a basis that is orthonormal on the given rows, one degree at a time, on demand.

    Products that are linearly dependent on earlier polynomials are left out. So constant, repeated
    and two-valued columns do no harm, and neither does the identity sin² + cos² = 1.
    """

    def __init__(self, x: np.ndarray) -> None:
        self._x = torch.tensor(x)
        self._values = torch.ones(len(x), 1, dtype=torch.float64)
        self._blocks: list[_Block] = []
        self._counts = [0, 1]
        self._is_complete = False

    def terms(self, degree: int) -> int | None:
        """Return the number of polynomials up to this degree, or None if they cannot be built."""
        while len(self._blocks) < degree and not self._is_complete:
            self._add_degree()
        return self._counts[degree + 1] if degree <= len(self._blocks) else None

    def basis(self, degree: int) -> Basis:
        return Basis(self._blocks[:degree])

    def _add_degree(self) -> None:
        from scipy.linalg import qr  # Late, as it is slow to import.

        x, earlier = self._x.numpy(), self._values.numpy()
        rows, last = len(x), np.arange(*self._counts[-2:])
        inputs, parents = (each.ravel() for each in np.meshgrid(np.arange(x.shape[1]), last))
        self._is_complete = True
        if len(inputs) > _MOST_PRODUCTS or earlier.shape[1] >= rows:
            return
        products = x[:, inputs] * earlier[:, parents]
        overlap = earlier.T @ products / rows
        # A second pass removes what rounding left of the first.
        overlap += earlier.T @ (products - earlier @ overlap) / rows
        triangle, order = qr(products - earlier @ overlap, mode="r", pivoting=True)
        least = _DEPENDENT * np.linalg.norm(products, axis=0).max()
        if not (rank := int((np.abs(triangle.diagonal()) > least).sum())):
            return
        kept = order[:rank]
        mixing = np.linalg.inv(triangle[:rank, :rank]) * np.sqrt(rows)
        self._blocks.append(_Block(inputs[kept], parents[kept], overlap[:, kept], mixing))
        self._values = self._blocks[-1](self._x, self._values)
        self._counts.append(self._values.shape[1])
        self._is_complete = False
