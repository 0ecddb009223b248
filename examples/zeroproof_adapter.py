"""ZeroProofML's own model, losses and decoder as a method. It needs `pip install zeroproofml`.

polebench run --method examples/zeroproof_adapter.py:ZeroProof --set refusal.coverage=0.99
"""

from torch import nn
from zeroproof.inference import InferenceConfig, strict_inference
from zeroproof.layers.projective_rational import ProjectiveRRModelConfig, RRProjectiveRationalModel
from zeroproof.losses import SCMTrainingLoss, implicit_loss

from polebench import scm


class ZeroProof(nn.Module):
    def __init__(self, inputs, outputs, width):
        super().__init__()
        config = ProjectiveRRModelConfig(inputs, outputs, hidden_dims=(width, width))
        self.model = RRProjectiveRationalModel(config)
        self.total_loss = SCMTrainingLoss()
        self.thresholds = InferenceConfig(tau_infer=scm.TAU_INFER, tau_train=scm.TAU_TRAIN)

    def forward(self, x):
        p, q = self.model(x)
        return scm.Pair(p, q[:, :1])  # Its outputs share one denominator.

    def loss(self, pair, batch):
        p, q = pair.p, pair.q.expand_as(pair.p)
        top, bottom = batch.lifted.p, batch.lifted.q.expand_as(p)
        # Like its own benchmark, this adds a loss on decoded values to the implicit one.
        fit = implicit_loss(p, q, top, bottom) + batch.error(scm.soft_decode(pair))
        return self.total_loss(fit, p, q, top, bottom, mask_finite=bottom != 0)[0]

    def decode(self, pair):
        q = pair.q.expand_as(pair.p)
        value, bottom, gap = strict_inference(pair.p, q, config=self.thresholds)
        return scm.Decoded(value, ~bottom.any(-1), gap.any(-1), pair.q.abs().squeeze(-1))
