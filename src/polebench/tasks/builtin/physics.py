"""Formulas from physics, one for each kind of singularity."""

import math

import numpy as np
from pydantic import JsonValue

from polebench.robots.sampling import log_uniform
from polebench.schema.arrays import Dataset
from polebench.schema.study import Ground
from polebench.tasks.base import Task

NEAR_SHARE = 0.3
NEAR_RANGE = (1e-4, 1e-1)
"""`NEAR_SHARE` of the distances are log-uniform over this range, and the others are uniform."""


class FormulaTask(Task):
    """A task given by a formula.

    A subclass defines `rows`, which makes samples at given offsets from the singularity.
    """

    true_poles = True
    distance_from_targets = True
    edges = (1e-3, 1e-2, 1e-1, 0.3)
    input_names: tuple[str, ...]
    target_name: str
    reach: float
    """The largest distance from the singularity at which samples are drawn."""
    has_two_sides = True

    def rows(self, offset: np.ndarray, rng: np.random.Generator) -> tuple[list, np.ndarray]:
        """Return the input columns and the answers at these signed distances."""
        raise NotImplementedError

    def sample(self, count: int, rng: np.random.Generator) -> Dataset:
        near = log_uniform(*NEAR_RANGE, count, rng)
        anywhere = rng.uniform(NEAR_RANGE[0], self.reach, count)
        distance = np.where(rng.random(count) < NEAR_SHARE, near, anywhere)
        offset = distance * rng.choice([-1, 1], count) if self.has_two_sides else distance
        inputs, answers = self.rows(offset, rng)
        return Dataset(np.column_stack(inputs), answers, distance)

    def details(self) -> dict[str, JsonValue]:
        return {"inputs": [*self.input_names], "targets": [self.target_name]}


class ThinLens(FormulaTask):
    """A simple pole on a curved surface: a lens's image distance, uf/(u − f), f = R/2(n − 1)."""

    name = kind = "thin-lens"
    input_names, target_name = ("object_distance", "radius", "index"), "image_distance"
    distance_name, reach = "|u/f − 1|", 0.8

    def rows(self, offset: np.ndarray, rng: np.random.Generator) -> tuple[list, np.ndarray]:
        radius, index = rng.uniform(0.8, 1.6, len(offset)), rng.uniform(1.4, 1.8, len(offset))
        object_distance = (1 + offset) * radius / (2 * (index - 1))
        return [object_distance, radius, index], object_distance / offset


class Coulomb(FormulaTask):
    """A double pole: the force q/(x₂ − x₁)² between two charges on a line."""

    name = kind = "coulomb"
    input_names, target_name = ("x1", "x2", "charge_product"), "force"
    distance_name, reach = "|x₂ − x₁|", 1.0

    def rows(self, offset: np.ndarray, rng: np.random.Generator) -> tuple[list, np.ndarray]:
        first, charge = rng.uniform(-1, 1, len(offset)), rng.uniform(0.5, 2, len(offset))
        return [first, first + offset, charge], charge / offset**2


class Lorentz(FormulaTask):
    """An inverse square root at the edge of the domain: the Lorentz factor 1/√(1 − ‖v‖²)."""

    name = kind = "lorentz"
    input_names, target_name = ("vx", "vy"), "gamma"
    distance_name, reach = "1 − ‖v‖", 1.0
    has_two_sides = False

    def rows(self, offset: np.ndarray, rng: np.random.Generator) -> tuple[list, np.ndarray]:
        speed, heading = 1 - offset, rng.uniform(-math.pi, math.pi, len(offset))
        return [speed * np.cos(heading), speed * np.sin(heading)], 1 / np.sqrt(1 - speed**2)


class Stub(FormulaTask):
    """Six poles: the reactance tan(2πℓf) of a shorted line, up to three wavelengths long."""

    name = kind = "stub"
    input_names, target_name = ("length", "frequency"), "reactance"
    distance_name, reach = "radians from the nearest pole", math.pi / 2

    def rows(self, offset: np.ndarray, rng: np.random.Generator) -> tuple[list, np.ndarray]:
        phase = (rng.integers(0, 6, len(offset)) + 0.5) * math.pi + offset
        length = rng.uniform(0.5, 1, len(offset))
        return [length, phase / (2 * math.pi * length)], np.tan(phase)


class Slit(FormulaTask):
    """A removable singularity: a slit's far field, sin(au)/u. Inventing a pole is the error."""

    name = kind = "slit"
    input_names, target_name = ("direction", "width"), "amplitude"
    distance_name, reach = "|u|", 1.0
    true_poles = False
    default_gap = 0.2
    ground = Ground(denominator="signed")  # As on the tasks that it is a control for.

    def rows(self, offset: np.ndarray, rng: np.random.Generator) -> tuple[list, np.ndarray]:
        width = rng.uniform(4, 10, len(offset))
        return [offset, width], np.sin(width * offset) / offset
