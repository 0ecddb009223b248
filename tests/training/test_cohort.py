"""Cohorts against plain PyTorch. Rounding grows fast, so paths are compared over 20 steps."""

import itertools
import math
import platform

import numpy as np
import pytest
import torch
from torch import nn

from polebench.methods import BUILTIN
from polebench.methods.base import Head
from polebench.runner.data import TaskSource
from polebench.runner.planning import prepare
from polebench.schema.study import Study
from polebench.training import builder
from polebench.training.batches import TrainingRows
from polebench.training.cohort import train
from polebench.training.fused import kernel
from polebench.training.search import Searcher
from polebench.training.space import search_points

LEARNED = [name for name, method in BUILTIN.items() if method.kind != "analytic"]
STEPS = 20
needs_kernel = pytest.mark.skipif(
    not kernel.load_kernel(), reason="no C compiler builds the kernel"
)


class Bench:
    def __init__(self, method, dtype=torch.float32, device="cpu", **keys):
        study = Study(**{"samples": 600, "steps": STEPS, "trials": 3, "parameters": 900} | keys)
        prepared = prepare(study, TaskSource.open(study), [method], [])
        plan, (self.row,), first = prepared.plan, prepared.plan.rows, prepared.first
        data = first.data.take(first.split.train)
        self.method, self.training, self.dtype = (
            prepared.methods[self.row.label].method,
            plan.training,
            dtype,
        )
        searcher = Searcher(self.method, self.row, plan, 0, (data, data), torch.device("cpu"))
        encoder, scale = searcher.builder.encoder, searcher.policy.relative_scale
        self.rows = TrainingRows(
            plan, data, encoder, scale, self.row.side, torch.device(device), dtype
        )
        self.builder = builder.Builder(
            self.method, self.row, plan.training, encoder, 0, torch.device(device)
        )
        self.points = dict(enumerate(search_points(self.row, 0)))

    def batches(self):
        return self.rows.batches(STEPS, np.random.default_rng(0))

    def cohort(self, engine="torch"):
        return self.builder.cohort(self.points, next(self.batches()), engine, self.dtype)

    def trained(self, cohort):
        list(train(cohort, self.batches(), STEPS, self.training))
        return cohort.weights


def stock_loop(bench, parameters, rate, loss_of):
    warm = int(0.05 * STEPS)
    optimizer = torch.optim.Adam(parameters, lr=rate, betas=(0.9, 0.99))
    for step, batch in enumerate(bench.batches()):
        cosine = (1 + math.cos(math.pi * (step - warm) / (STEPS - warm))) / 2
        optimizer.param_groups[0]["lr"] = rate * ((step + 1) / warm if step < warm else cosine)
        optimizer.zero_grad()
        loss_of(batch).backward()
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()


def as_sequential(row, sizes):
    layers = []
    for before, after in itertools.pairwise(sizes):
        block, row = row[: after * (before + 1)].view(after, -1), row[after * (before + 1) :]
        linear = nn.Linear(before, after, dtype=row.dtype)
        linear.weight.data, linear.bias.data = block[:, :-1].clone(), block[:, -1].clone()
        layers += [linear, nn.SiLU()]
    return nn.Sequential(*layers[:-1]), nn.Parameter(row.clone())


@pytest.mark.parametrize("method", LEARNED)
def test_a_trial_follows_the_path_of_a_plain_loop_with_stock_adam(method):
    bench = Bench(method, torch.float64)
    cohort = bench.cohort()
    network = len(cohort.weights) - 2
    model, scalars = as_sequential(cohort.weights[network], cohort.layout.sizes)
    settings = {name: values[network : network + 1] for name, values in cohort.settings.items()}

    def loss_of(batch):
        emitted = model(batch.features)
        p = torch.einsum("bok,bk->bo", emitted[:, :4].view(-1, 2, 2), batch.drive)
        head = Head(p[None], emitted[None, :, 4:], scalars.view(1, 1, -1), squared=True)
        return cohort.losses(head, batch, settings).sum()

    start = cohort.weights[network].clone()
    stock_loop(bench, [*model.parameters(), scalars], settings["learning_rate"].item(), loss_of)
    trained, trained_scalars = as_sequential(bench.trained(cohort)[network], cohort.layout.sizes)
    assert (cohort.weights[network] - start).abs().max() > 5e-3
    torch.testing.assert_close(trained.state_dict(), model.state_dict(), rtol=0, atol=1e-9)
    torch.testing.assert_close(trained_scalars, scalars, rtol=0, atol=1e-9)


class Normed(nn.Module):
    def __init__(self, inputs, outputs, width):
        super().__init__()
        hidden = [nn.Linear(inputs, width, bias=False), nn.BatchNorm1d(width), nn.Tanh()]
        self.layers = nn.Sequential(*hidden, nn.Linear(width, outputs))

    def forward(self, x):
        return self.layers(x)


class Branching(Normed):
    def forward(self, x):
        y = self.layers(x)
        return y if y.abs().max().item() < 1e9 else -y


@pytest.mark.parametrize(("module", "engine"), [(Normed, "vmap"), (Branching, "loop")])
def test_a_users_module_follows_a_plain_loop_with_its_own_statistics(module, engine):
    bench = Bench(module, torch.float64)
    cohort = bench.cohort()
    alone = cohort.network(1).train()
    stock_loop(
        bench,
        list(alone.parameters()),
        bench.points[1]["learning_rate"],
        lambda b: alone.loss(b, {}),
    )
    bench.trained(cohort)
    assert (cohort.engine, bool(cohort.notice)) == (engine, engine == "loop")
    torch.testing.assert_close(
        cohort.network(1).state_dict(), alone.state_dict(), rtol=0, atol=1e-9
    )
    first, second = (cohort.network(trial).module.layers[1] for trial in (0, 1))
    assert not first.training
    assert not torch.equal(first.running_mean, second.running_mean)


def test_each_trial_has_its_own_dropout_masks():
    class Dropping(Normed):
        def forward(self, x):
            return nn.functional.dropout(self.layers(x), 0.5, self.training)

    bench = Bench(Dropping, trials=4)
    cohort = bench.cohort()
    cohort.weights[:] = cohort.weights[0].clone()
    assert cohort.engine == "vmap"
    assert len(set(cohort.gradient(next(bench.batches()))[0].tolist())) == 4


def assert_same_gradients(bench):
    plain, fused = bench.cohort(), bench.cohort("fused")
    assert fused.engine == "fused"
    for batch in list(bench.batches())[:: STEPS - 1]:
        for expected, found in zip(plain.gradient(batch), fused.gradient(batch), strict=True):
            torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-5 * expected.abs().max())


@needs_kernel
@pytest.mark.parametrize("method", LEARNED)
@pytest.mark.parametrize(
    "keys",
    [
        {"ground": {"bounded_start": 0.5}},
        {"labels": "exact", "ground": {"batch_size": 77, "depth": 3, "distance_weight": 0.1}},
        {"task": "dose", "ground": {"batch_size": 5, "depth": 1}},
    ],
)
def test_the_kernel_gives_autograds_losses_and_gradients(method, keys):
    assert_same_gradients(Bench(method, **keys))


@needs_kernel
@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86 flags")
@pytest.mark.parametrize(
    "flags",
    # The last takes AVX-512's layout on any CPU: the compiler splits the vectors.
    [[], ["-march=native", "-mno-avx512f"], ["-D__AVX512F__"]],
)
def test_the_kernel_is_right_at_every_vector_width(flags, monkeypatch):
    built = kernel.compile_kernel(flags)
    assert built
    monkeypatch.setattr(builder, "load_kernel", lambda: built)
    assert_same_gradients(Bench("scm-full"))


@needs_kernel
@pytest.mark.parametrize("method", ["learnable-eps", "eps-ensemble"])
def test_the_kernel_follows_the_plain_path(method):
    bench = Bench(method)
    plain, fused = (bench.trained(bench.cohort(engine)) for engine in ("torch", "fused"))
    torch.testing.assert_close(fused, plain, rtol=0, atol=1e-3)


@needs_kernel
def test_a_loss_that_cannot_be_traced_trains_on_torch_and_says_so(monkeypatch):
    bench = Bench("mlp")
    monkeypatch.setattr(type(bench.method), "value", lambda self, head, settings: head.p.erf())
    cohort = bench.cohort("fused")
    assert cohort.engine == "torch"
    assert "uses erf" in cohort.notice


@pytest.mark.parametrize("engine", ["torch", pytest.param("fused", marks=needs_kernel)])
def test_one_trials_nan_never_reaches_another(engine):
    bench = Bench("scm-full")
    clean, poisoned = bench.cohort(engine), bench.cohort(engine)
    poisoned.weights[1, 0] = math.nan
    assert torch.equal(bench.trained(clean)[[0, 2]], bench.trained(poisoned)[[0, 2]])
    assert poisoned.weights[1].isnan().all()


@pytest.mark.parametrize("method", ["scm-full", "eps-ensemble", "mlp-pole-head", "learnable-eps"])
def test_training_stays_on_its_device_and_reads_nothing_back(method):
    # The meta device has no data, so reading a value or mixing in a CPU tensor raises.
    bench = Bench(method, device="meta")
    assert bench.trained(bench.cohort()).is_meta


def test_batches_go_through_whole_epochs():
    rows = Bench("mlp", ground={"batch_size": 60}).rows
    seen = torch.cat([batch.targets for batch in rows.batches(7, np.random.default_rng(1))])
    assert rows.count == len(seen.unique(dim=0)) == 420
