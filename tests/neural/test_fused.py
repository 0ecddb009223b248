"""Compiled steps against PyTorch's autograd in float64."""

import copy
import math
import platform
import random
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from bench import STEPS, Bench
from support import needs_compiler
from torch import nn
from torch.nn import functional as F

from polebench import scm
from polebench.methods import Head
from polebench.methods.builtin import BUILTIN
from polebench.neural.fused import engine as fused
from polebench.neural.fused import rules
from polebench.neural.method import discrete
from polebench.neural.optimizers import schedule

pytestmark = needs_compiler
NETWORKS = [name for name, source in BUILTIN.items() if issubclass(source, Head | nn.Module)]


def assert_matches_float64(bench, tolerance=2e-4):
    engine = bench.engine("fused")
    assert (engine.name, bench.notices) == ("fused", [])
    batches = list(bench.batches())
    for batch in (batches[0], batches[-1]):
        losses, gradients = engine.gradient(batch)
        for network, loss, gradient in zip(engine.cohort.networks, losses, gradients, strict=True):
            exact = copy.deepcopy(network).double()
            true_loss = exact(replace(batch, packed=batch.packed.double()))
            trained = [each for each in exact.parameters() if each.requires_grad]
            parts = torch.autograd.grad(true_loss, trained, materialize_grads=True)
            truth = torch.cat([part.flatten() for part in parts])
            assert loss.item() == pytest.approx(true_loss.item(), rel=tolerance)
            assert (gradient - truth).abs().max() <= tolerance * truth.abs().max()


@pytest.mark.parametrize("method", NETWORKS)
def test_every_built_in_network(method):
    ground = {"batch_size": 77, "depth": 3, "distance_weight": 0.1}
    bench = Bench(method, labels="exact", ground=ground, trials=2)
    # Trials that differ in a degree do not share a cohort.
    form = discrete(bench.points[0])
    bench.points = {k: point for k, point in bench.points.items() if discrete(point) == form}
    assert_matches_float64(bench, 2e-3)


@pytest.mark.parametrize(
    "keys",
    [
        {"ground": {"bounded_start": 0.5}},
        {"task": "dose", "ground": {"batch_size": 9, "depth": 1}},  # As many rows as features.
        {"ground": {"batch_size": 2}},
    ],
)
def test_other_common_grounds(keys):
    assert_matches_float64(Bench("scm-basic", **keys))


FUNCTIONS = [
    lambda x, a: torch.sin(3 * x + a) + torch.cos(x * a),
    lambda x, a: torch.tanh(x) * a + torch.sigmoid(x),
    lambda x, a: F.gelu(x) + a * F.gelu(x, approximate="tanh"),
    lambda x, a: torch.exp(-x * x * a.abs()) + torch.expm1(x.clamp(-1, 1)),
    lambda x, a: torch.log(1 + x.abs()) - a * torch.log1p(x * x),
    lambda x, a: x.clamp(min=-0.3) + torch.clamp(x, max=a) + F.hardtanh(x),
    lambda x, a: (a + x + x**3) / (1 + (a * x) ** 2),
    lambda x, a: (0.5 + x.abs()) ** a + (1 + x * x) ** -1.5 + 2 ** x.tanh() + (1 + x.abs()) ** 0.3,
    lambda x, a: F.silu(x) + F.mish(x) * a,
    lambda x, a: F.relu(x) + F.leaky_relu(x * a, 0.2) + F.elu(x),
    lambda x, a: F.softplus(x, beta=10) + torch.erf(x * a),
    lambda x, a: torch.where(x > 0, x, a * x).sub_(1).mul_(torch.rsqrt(1 + x * x)),
    lambda x, a: torch.maximum(x, a * x.roll(1, -1)) + torch.minimum(x, x.flip(-1)).detach(),
    lambda x, a: x * x.softmax(-1) + a * x / (1 + x.norm(dim=-1, keepdim=True)),
    lambda x, a: x - x.mean(0) * a + x.std(-1, keepdim=True),
    lambda x, a: x * (1 + (x > 0)) + a * ((x > 0) + (x > 1)) + x * ((x < 0) + True) * a,
    lambda x, a: torch.hypot(x * 1e-20, a * 1e-20) * 1e20 + torch.hypot(x * 1e25, a) * 1e-25,
    lambda x, a: x.tanh().unsqueeze(-1) ** x.new_tensor([0, 1, 2]) @ (a.mean() * x.new_ones(3)),
]


class Block(nn.Module):
    def __init__(self, kind, function, width):
        super().__init__()
        self.kind, self.function = kind, function
        self.a = nn.Parameter(0.5 + torch.rand(width if kind % 2 else 1))
        self.linear = nn.Linear(width, width * (2 if kind == 1 else 1), bias=kind != 2)
        self.norm = nn.LayerNorm(width)
        self.register_buffer("waves", torch.randn(width, width // 2))

    def forward(self, x):
        z = self.linear(x)
        if self.kind == 0:
            return x + self.function(self.linear(self.norm(z)), self.a)  # The layer serves twice.
        if self.kind == 1:
            value, gate = z.chunk(2, -1)
            return self.function(value, self.a) * gate + F.glu(z)
        if self.kind == 2:
            phase = self.function(z, self.a) @ self.waves
            rest = x[:, 2 * phase.shape[1] :]
            return torch.cat([phase.sin(), torch.ones_like(rest), phase.cos()], 1)
        return self.norm(self.function(z, self.a))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(len(FUNCTIONS) // 2))
def test_random_networks(seed):
    """Every function comes up once, in blocks, widths and batch sizes drawn by the seed."""
    rng = random.Random(seed)
    kinds, size = [rng.randrange(4) for _ in range(2)], rng.choice([5, 12, 16, 23])

    class Random(nn.Sequential):
        def __init__(self, inputs, outputs, width):
            pairs = zip(kinds, FUNCTIONS[2 * seed :], strict=False)
            blocks = [Block(kind, function, size) for kind, function in pairs]
            super().__init__(nn.Linear(inputs, size), *blocks, nn.Linear(size, outputs))

    ground = {"batch_size": rng.choice([size, 64, 100])}
    assert_matches_float64(Bench(Random, trials=1, parameters=9000, ground=ground), 1e-3)


def module(forward, **more):
    class Small(nn.Module):
        def __init__(self, inputs, outputs, width, gain=1.0):
            super().__init__()
            self.first, self.last = nn.Linear(inputs, width), nn.Linear(width, outputs)
            self.gain, self.calls = gain, 0
            self.log, self.rng = {"calls": 0}, np.random.default_rng(0)
            self.register_buffer("steps", torch.zeros(()))

    return type("Small", (Small,), {"forward": forward, **more})


def test_trials_that_are_built_differently_share_their_code():
    def forward(self, x):
        return self.last(torch.sin(self.gain * self.first(x)))

    before = fused._built.cache_info().currsize
    assert_matches_float64(Bench(module(forward, space={"gain": (3.0, 1.5, 9.0)})))
    assert fused._built.cache_info().currsize == before + 1


@pytest.mark.parametrize("answer", [lambda pair: pair, scm.strict_decode])
def test_a_module_that_answers_with_a_pair(answer):
    def forward(self, x):
        y = self.last(self.first(x).tanh())
        return answer(scm.Pair(y, 1 + y[:, :1] ** 2))

    assert_matches_float64(Bench(module(forward)))


def averaging(self, x):
    self.steps = 0.9 * self.steps + 0.1 * x.mean().detach()
    return x


def logging(self, x):
    self.log["calls"] += 1
    return x


def counting(self, x):
    self.calls += 1
    return x


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda self, x: x.long() + x, "it casts numbers to torch.int64"),
        (lambda self, x: x.half().float(), "it casts numbers to torch.float16"),
        (lambda self, x: x.lgamma(), "it uses lgamma"),
        (lambda self, x: F.dropout(x, 0.1), "it draws random numbers (bernoulli"),
        (lambda self, x: x + 1e-9 * np.random.rand(), "it draws random numbers"),
        (lambda self, x: x if random.random() < 2 else -x, "it draws random numbers"),
        (lambda self, x: x if x.sum() < 1e9 else -x, "reads a tensor's value"),
        (lambda self, x: x if x[0, 0].tolist() < 1e9 else -x, "reads a tensor's value"),
        (lambda self, x: x + x.flip(0), "mixes the rows"),
        (lambda self, x: x + x[:1], "mixes the rows"),
        (lambda self, x: x + 0 * self.steps.add_(1), "changes its own state"),
        (counting, "its attribute 'calls'"),
        (averaging, "its attribute 'steps'"),
        (logging, "its attribute 'log'"),
        (lambda self, x: x * 1.001 if self.rng.random() > 0.99 else x, "its attribute 'rng'"),
    ],
)
def test_what_cannot_be_compiled_still_trains_and_is_named(change, reason):
    bench = Bench(module(lambda self, x: self.last(change(self, self.first(x)).tanh())), trials=2)
    engine = bench.engine("fused")
    assert engine.name != "fused"
    assert reason in bench.notices[0]
    assert bench.trained(engine).isfinite().all()


def test_a_wrong_rule_is_caught_by_the_check_even_behind_a_layer_of_zeros(monkeypatch):
    class Zeroed(module(lambda self, x: self.last(self.first(x).tanh()))):
        def __init__(self, inputs, outputs, width):
            super().__init__(inputs, outputs, width)
            nn.init.zeros_(self.last.weight)

    monkeypatch.setitem(rules.RULES, "tanh_backward", lambda by, result: by)
    bench = Bench(Zeroed)
    assert bench.engine("fused").name == "vmap"
    assert "does not agree with autograd" in bench.notices[0]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86 flags")
# The last takes AVX-512's layout on any CPU: the compiler splits the vectors.
@pytest.mark.parametrize("flags", [(), ("-march=native", "-mno-avx512f"), ("-D__AVX512F__",)])
def test_every_vector_width(flags, compiler, monkeypatch):
    monkeypatch.setattr(fused, "find_compiler", lambda: replace(compiler, cpu_flags=flags))
    assert_matches_float64(Bench("learnable-eps", ground={"batch_size": 70}))


def test_the_fused_path_follows_the_plain_one():
    bench = Bench("eps-ensemble")
    plain, compiled = (bench.trained(bench.engine(asked)) for asked in ("torch", "fused"))
    torch.testing.assert_close(compiled, plain, rtol=0, atol=1e-3)


@pytest.mark.parametrize("name", ["adam", "soap"])
def test_a_block_of_steps_in_one_call_is_the_same_as_one_by_one(name):
    bench = Bench("scm-full", ground={"optimizer": name, "bounded_start": 0.33})
    engine = bench.engine("fused")
    optimizer = bench.method.optimizer(bench.problem, engine)
    batches, factors = list(bench.batches()), schedule(STEPS, bench.problem.training.warmup)
    assert [batch.relative for batch in batches] == [step < 0.33 * STEPS for step in range(STEPS)]
    for batch, factor in zip(batches, factors, strict=True):
        optimizer.step(partial(engine.gradient, batch), factor)
    assert bench.trained(bench.engine("fused")).equal(engine.cohort.weights)


def test_each_function_of_the_header_over_its_whole_range(compiler):
    exact = {"sine": np.sin, "cosine": np.cos, "tanh_of": np.tanh, "exponential": np.exp}
    exact |= {"logarithm": np.log, "exp_minus_one": np.expm1, "square_root": np.sqrt}
    exact |= {"sigmoid": lambda x: 1 / (1 + np.exp(-x)), "nearest": np.round}
    loop = "EXPORTED void of_{}(float *x, Count n) {{ EACH(i, n) x[i] = {}(splat(x[i])))[0]; }}\n"
    loops = [loop.format(f, f"{f}(small_angle" if "sine" in f else f"({f}") for f in exact]
    library = compiler.build('#include "vectors.h"\n' + "".join(loops))
    sizes = np.r_[np.geomspace(1e-20, 1e3, 2000), np.geomspace(1e3, 3e38, 2000)]
    sizes = np.r_[sizes, 0, math.inf, math.nan].astype(np.float32)
    for name, function in exact.items():
        given = np.r_[sizes, -sizes]
        found = given.copy()
        getattr(library, f"of_{name}")(found.ctypes, fused.ctypes.c_int64(len(found)))
        with np.errstate(all="ignore"):
            expected = function(given.astype(float)).astype(np.float32)
        near_zero = 5e-7 if "sine" in name else 1e-37
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=near_zero, err_msg=name)
