"""The trunk with a linear head, alone or with a classifier for nearness to the pole."""

from types import MappingProxyType

import torch
from torch import Tensor
from torch.nn.functional import softplus

from polebench.methods.base import Head, HeadMethod, StackedSettings
from polebench.methods.batch import Batch
from polebench.schema.plan import Range


class Mlp(HeadMethod):
    """y = P."""

    id = "mlp"
    name = "MLP"
    learning_rate = 3e-2  # Without a division, a sharp peak needs large weights.

    def value(self, head: Head, settings: StackedSettings) -> Tensor:
        return head.p


class MlpPoleHead(Mlp):
    """y = P, and a logit for "this sample is in B0 to B2" with its binary cross-entropy."""

    id = "mlp-pole-head"
    name = "MLP+PoleHead"
    has_logit = has_confidence = True
    side = ("distance",)
    space = MappingProxyType({"pole_weight": Range(default=0.1, low=0.01, high=1.0)})

    def loss(self, head: Head, batch: Batch, settings: StackedSettings) -> Tensor:
        logit = head.d.squeeze(-1)
        entropy = (softplus(logit) - logit * batch.near).mean(-1)
        return torch.addcmul(batch.error(head.p), settings["pole_weight"].flatten(), entropy)

    def confidence(self, head: Head, settings: StackedSettings) -> Tensor:
        return torch.sigmoid(-head.d.squeeze(-1))
