"""A module that changes as it is called trains as it would in a plain loop."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from bench import Bench
from support import needs_compiler

from polebench.errors import InputError
from polebench.methods import Head
from polebench.neural.snapshot import Snapshot

MODULE = """
import collections, functools, itertools, logging, os, types
import numpy as np, torch
from torch import nn

{top}

class Net(nn.Module):
    calls = 0

    def __init__(self, inputs, outputs, width):
        global G
        super().__init__()
        self.first, self.last = nn.Linear(inputs, width), nn.Linear(width, outputs)
        {reset}

    def forward(self, x):
        global G
        calls = 0
        if self.training:
            {count}
        hidden = self.first(x).tanh()
        return self.last(hidden.detach() if calls < {thaw} else hidden)
"""
CLOSURE = """
def counter():
    calls = 0
    def tick():
        nonlocal calls
        calls += 1
        return calls
    return tick
"""
SLOTS = "class Box:\n    __slots__ = ('n',)"
# Each counts its calls: the code at the top of the file, in __init__ and in forward, and its name.
COUNTERS = {
    "class": ("", "Net.calls = 0", "Net.calls += 1; calls = Net.calls", "class attribute 'calls'"),
    "global": ("", "G = 0", "G += 1; calls = G", "global variable 'G'"),
    "closure": (
        CLOSURE,
        "self.tick = counter()",
        "calls = self.tick()",
        "closure variable 'calls'",
    ),
    "iterator": ("", "G = itertools.count(1)", "calls = next(G)", "'G' holds an iterator"),
    "bound": ("", "self.tick = iter(range(1, 99)).__next__", "calls = self.tick()", "'tick' holds"),
    "deque": ("", "G = collections.deque()", "G.append(0); calls = len(G)", "global variable 'G'"),
    "array": ("", "self.n = np.zeros(1)", "self.n += 1; calls = self.n[0]", "attribute 'n'"),
    "tensor": ("", "G = torch.zeros(())", "calls = G.add_(1)", "global variable 'G'"),
    "slot": (SLOTS, "G = Box(); G.n = 0", "G.n += 1; calls = G.n", "global variable 'G'"),
    "by instance": ("G = {}", "G[self] = 0", "G[self] += 1; calls = G[self]", "variable 'G'"),
    "out of reach": ("", "os.n = 0", "os.n += 1; calls = os.n", "its gradient on the same rows"),
}


def net(top="", reset="", count="pass", thaw=10):
    namespace = {"__name__": "users_file"}
    exec(MODULE.format(top=top, reset=reset, count=count, thaw=thaw), namespace)
    return namespace["Net"]


def fitted(source, engine, trials=2):
    bench = Bench(source, trials=trials)
    problem = replace(bench.problem, engine=engine, progress=str)
    return list(bench.method.fit(problem, list(bench.points.values())))


@pytest.fixture(scope="module")
def expected():
    """The weights of a module that counts in an attribute, which no other trial can touch."""
    trials = fitted(net("", "self.n = 0", "self.n += 1; calls = self.n"), "torch")
    never = fitted(net("", "self.n = 0", "self.n += 1"), "torch")
    assert not trials[0].model.network.module.first.bias.equal(
        never[0].model.network.module.first.bias
    )
    return [trial.model.state_dict() for trial in trials]


@pytest.mark.parametrize("case", COUNTERS)
def test_wherever_a_counter_is_kept_each_trial_counts_its_own_steps(case, expected, monkeypatch):
    monkeypatch.setattr("os.n", 0, raising=False)
    *code, name = COUNTERS[case]
    trials = fitted(net(*code), "fused")
    assert name in trials[0].notices[0]
    found = [trial.model.state_dict() for trial in trials]
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("top", "count"),
    [("G = 0", "G += 1; calls = G"), ("G = collections.Counter()", "G[0] += 1; calls = G[0]")],
)
def test_the_checks_do_not_advance_a_counter_that_nothing_resets(top, count, expected):
    (trial,) = fitted(net(top, "", count), "torch", trials=1)
    torch.testing.assert_close(trial.model.state_dict(), expected[0], rtol=0, atol=0)


def test_a_counter_that_wakes_late_or_flips_back_is_noticed():
    for source in (net("G = 0", "", "G += 1", thaw=10**6), net("G = 0", "", "G = 1 - G")):
        assert Bench(source, trials=1).engine("fused").name == "loop"


def test_a_layer_may_be_frozen_in_forward_but_not_brought_in_late():
    freezing = "self.n += 1; calls = 99; self.first.requires_grad_(self.n >= 10)"
    assert not fitted(net("", "self.n = 0", freezing), "torch", trials=1)[0].diverged
    with pytest.raises(InputError, match=r"it unfreezes 'first\.weight'"):
        fitted(net("", "self.n = 0; self.first.requires_grad_(False)", freezing), "torch")


@needs_compiler
def test_constants_caches_and_loggers_are_no_state(tmp_path):
    top = "G = {'gains': [np.ones(2), torch.ones(2)]}; LOG = logging.getLogger('net')\n"
    top += "@functools.cache\ndef thawed(): return 99"
    count = "LOG.debug('step'); calls = thawed() * len(G['gains'])"
    (tmp_path / "net.py").write_text(MODULE.format(top=top, reset="", count=count, thaw=10))
    assert Bench(f"{tmp_path}/net.py:Net").engine("fused").name == "fused"


@pytest.mark.parametrize("method", ["scm-full", "pade"])
def test_built_in_networks_are_spared_the_check(method):
    assert not Snapshot(*Bench(method).cohort().networks).reaches_user_code


def test_a_head_is_checked_too():
    calls = []

    class Counting(Head):
        def value(self, emitted, settings):
            calls.append(0)
            return emitted.p

    assert Snapshot(type("MadeAtRunTime", (Head,), {"value": Counting.value})).reaches_user_code
    bench = Bench(Counting)
    assert (bench.engine("fused").name, calls) == ("loop", [])
    assert "the closure variable 'calls'" in bench.notices[0]


def test_a_snapshot_puts_back_generators_and_what_was_added():
    generators = [random.Random(0), np.random.default_rng(0), np.random.RandomState(0)]
    holder = {"generators": generators, "torch": torch.Generator(), "seen": {1}}
    snapshot = Snapshot(holder)

    def change():
        holder["seen"].add(len(holder["seen"]) + 1)
        holder["new"] = holder.get("new", 0) + 1
        drawn = torch.rand((), generator=holder["torch"]).item()
        return [each.random() for each in generators], drawn, set(holder["seen"]), holder["new"]

    first = change()
    assert snapshot.changed()
    snapshot.restore()
    assert (snapshot.changed(), change()) == (None, first)
