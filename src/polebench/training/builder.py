"""From a method to its cohorts, sized for R3."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch

from polebench.errors import InputError
from polebench.methods.base import HeadMethod, Method, Settings
from polebench.methods.batch import Batch
from polebench.methods.custom import ModuleMethod, UserNetwork
from polebench.schema.plan import LARGEST_EXCESS, Row, Training
from polebench.schema.record import Capacity
from polebench.schema.streams import Stream
from polebench.training.capacity import capacity, nearest_width, solve_widths
from polebench.training.cohort import Cohort
from polebench.training.encoding import Encoder
from polebench.training.fused.cohort import FusedCohort
from polebench.training.fused.kernel import load_kernel
from polebench.training.fused.tracing import UntraceableError
from polebench.training.modules import ModuleCohort, trained_parameters
from polebench.training.trunk import Layout, TrunkCohort


@dataclass(frozen=True)
class Builder:
    method: Method
    row: Row
    training: Training
    encoder: Encoder
    seed: int
    device: torch.device

    @cached_property
    def defaults(self) -> Settings:
        return {name: bounds.default for name, bounds in self.row.space.items()} | self.row.fixed

    @cached_property
    def capacity(self) -> Capacity:
        method, target, tolerance = self.method, self.row.parameters, self.training.tolerance
        if isinstance(method, HeadMethod):
            members = method.members(self.defaults)

            def count(widths: Sequence[int]) -> int:
                return len(members) * Layout.of(method, members[0], self.encoder, widths).count

            widths = solve_widths(count, self.training.depth, target, tolerance)
            return capacity(count(widths), target, tolerance, widths, len(members))
        width = nearest_width(self._module_count, target)
        if not self._module_count(width):
            raise InputError(f"{method.id} has no trainable parameters; give it some")
        if self._module_count(width) > (1 + LARGEST_EXCESS) * target:
            raise InputError(
                f"{method.id} has {self._module_count(width):,} parameters at width {width}, far "
                f"past the study's {target:,}; let its width set its size, or raise --parameters"
            )
        return capacity(self._module_count(width), target, tolerance, [width])

    def cohort(
        self,
        trials: dict[int, Settings],
        probe: Batch,
        engine: str,
        dtype: torch.dtype = torch.float32,
    ) -> Cohort:
        """The trials, by index, ready to train on batches like `probe`."""
        if isinstance(self.method, ModuleMethod):
            networks = [(s, self._module(s, index).to(dtype)) for index, s in trials.items()]
            return ModuleCohort(self.method, networks, probe)
        plain = self._trunks(trials, self.capacity.widths, dtype)
        if engine != FusedCohort.engine:
            return plain
        if (kernel := load_kernel()) is None:
            raise InputError(
                "the fused engine needs GCC 12 or Clang as `cc` on every machine that trains; "
                "install one, or use --engine torch"
            )
        try:
            return FusedCohort(plain, kernel, probe)
        except UntraceableError as error:
            plain.notice = f"{self.row.label} trains on the slower torch engine: {error}."
            return plain

    def blank_network(self, settings: Settings, widths: list[int]) -> torch.nn.Module:
        """An untrained network, to load stored weights into."""
        if isinstance(self.method, ModuleMethod):
            return self._sized_module(widths[0], settings).to(self.device)
        return self._trunks({0: settings}, widths, torch.float32).network(0)

    def _trunks(
        self, trials: dict[int, Settings], widths: list[int], dtype: torch.dtype
    ) -> TrunkCohort:
        assert isinstance(self.method, HeadMethod)
        member = self.method.members(self.defaults)[0]
        layout = Layout.of(self.method, member, self.encoder, widths)
        seeded = [(s, Stream.WEIGHTS.rng(self.seed, index)) for index, s in trials.items()]
        return TrunkCohort(self.method, layout, self.training, seeded, self.device, dtype)

    def _module(self, settings: Settings, trial: int) -> UserNetwork:
        torch.manual_seed(Stream.WEIGHTS.integer(self.seed, trial))
        network = self._sized_module(self.capacity.widths[0], settings)
        if _count(network) != self.capacity.parameters:
            raise InputError(
                f"{self.method.id}: its search changes its parameter count, which R3 forbids; "
                "let only the width set its size"
            )
        return network.to(self.device)

    def _sized_module(self, width: int, settings: Settings) -> UserNetwork:
        assert isinstance(self.method, ModuleMethod)
        outputs = self.encoder.outputs * self.encoder.drive_count
        return self.method.build(self.encoder.feature_count, outputs, width, settings)

    def _module_count(self, width: int) -> int:
        return _count(self._sized_module(width, self.defaults))


def _count(network: UserNetwork) -> int:
    return sum(tensor.numel() for tensor in trained_parameters(network).values())
