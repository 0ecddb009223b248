"""A plain MLP, alone or with a second output that tells whether a row is near the pole."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from polebench.methods import Batch, Emitted, Head, Log, Settings


class Mlp(Head):
    """Answers with the network's output P itself, without a denominator."""

    name = "MLP"
    learning_rate = 3e-2  # Without a division, a sharp peak needs large weights.

    def value(self, emitted: Emitted, settings: Settings) -> Tensor:
        return emitted.p


class MlpPoleHead(Mlp):
    """An MLP with an auxiliary classifier, whose logit says whether a row is near the pole.

    Near means in the three nearest distance buckets, B0 to B2. The classifier does not change the
    answer, but supplies the answer's confidence.
    """

    name = "MLP+PoleHead"
    extra = "logit"
    side = ("distance",)
    space = {"pole_weight": Log(0.1, 0.01, 1.0)}

    def loss(self, emitted: Emitted, batch: Batch, settings: Settings) -> Tensor:
        logit = emitted.d.squeeze(-1)
        entropy = (softplus(logit) - logit * batch.near).mean()
        return torch.addcmul(batch.error(emitted.p), settings["pole_weight"], entropy)

    def confidence(self, emitted: Emitted, settings: Settings) -> Tensor:
        return torch.sigmoid(-emitted.d.squeeze(-1))
