"""A module may pass more than its answer from `forward` to `loss`."""

import pytest
from support import needs_compiler
from torch import nn

import polebench

FEW = {"samples": 400, "steps": 12, "trials": 1, "parameters": 300, "quiet": True}


class Gated(nn.Module):
    def __init__(self, inputs, outputs, width):
        super().__init__()
        self.experts, self.gate = nn.Linear(inputs, width), nn.Linear(inputs, width)

    def forward(self, x):
        gate = self.gate(x).softmax(-1)
        return (self.experts(x) * gate).sum(-1, keepdim=True), {"gate": gate}

    def loss(self, value, batch, gate):
        return batch.error(value) + 50 * gate.square().mean()


class GateOnSelf(Gated):
    def forward(self, x):
        value, self.kept = super().forward(x)
        return value

    def loss(self, value, batch):
        return super().loss(value, batch, **self.kept)


@needs_compiler
def test_it_stays_compiled_and_trains_as_if_it_kept_them_on_self(tmp_path, in_process):
    cells = polebench.run("slit", out=tmp_path, methods=[Gated, GateOnSelf], **FEW).records[0].cells
    passed, kept = cells["Gated"].search, cells["GateOnSelf"].search
    assert (passed.engine, kept.engine) == ("fused", "loop")
    assert passed.trials[0].loss_curve == pytest.approx(kept.trials[0].loss_curve, rel=1e-4)


@pytest.mark.parametrize("own_loss", [None, lambda self, value, batch: batch.error(value)])
def test_a_dict_that_no_loss_takes_is_refused(own_loss, tmp_path, in_process):
    class Forgetful(Gated):
        loss = own_loss

    with pytest.raises(polebench.InputError, match=r"loss\(self, value, batch, gate\)"):
        polebench.run("slit", out=tmp_path, methods=Forgetful, engine="torch", **FEW)
