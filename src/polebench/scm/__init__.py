"""Signed common meadows for any PyTorch training loop.

A model emits a `Pair` (P, Q) that stands for P/Q. Division is total: x/0 is ⊥, and ⊥ absorbs
every operation. The losses compare pairs and never divide by Q; `strict_decode` divides at
inference, and says where it cannot.
"""

from polebench.scm._decode import TAU_INFER, TAU_TRAIN, Decoded, soft_decode, strict_decode
from polebench.scm._head import PairHead
from polebench.scm._losses import coverage_loss, fit_loss, margin_loss, sign_loss
from polebench.scm._pair import Pair, lift

__all__ = [
    "TAU_INFER",
    "TAU_TRAIN",
    "Decoded",
    "Pair",
    "PairHead",
    "coverage_loss",
    "fit_loss",
    "lift",
    "margin_loss",
    "sign_loss",
    "soft_decode",
    "strict_decode",
]
