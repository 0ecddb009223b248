"""Damped least squares (Wampler 1986) with a learned matrix: y = Aᵀ(AAᵀ + λ²I)⁻¹x.

Here x holds the inputs in which the answer is linear, such as an arm's dx. The network computes A
from the other inputs, and λ is trained. Both are learned from the labels, without the Jacobian.
"""

import math

import torch
from torch import Tensor

from polebench import scm
from polebench.methods import Batch, Emitted, Head, Log, Settings, Signature

START_DAMPING = 0.3
NO_DAMPING = 1e-7
"""Stands for λ = 0 on tasks with true poles, and keeps the arithmetic finite."""


class Operator(Head):
    """Trains A and λ on the residuals of two equations that hold for a correct answer y.

    With w = (AAᵀ + λ²I)⁻¹x, the equations are Ay + λ²w = x and Aᵀw = y. The first residual is
    linear in A, so it can be minimised from any initialisation. The second determines A along
    directions in which no label has a component. Each residual is divided by the size of the vector
    that A multiplies in its equation. The loss is the logarithm of the sum of the two, so that rows
    near a singularity do not dominate.

    During the first fraction `lead_in` of the steps, the only residual is ‖Ay − x‖. The other terms
    then fade in over the same number of steps. A singular value of A that was initialised with the
    wrong sign must pass through zero, and those terms would prevent this if they were used sooner.
    """

    name = "Operator"
    caveat = "has the form of damped least squares, which matches that of the labels"
    projective = True
    learning_rate = 1e-2
    space = {"decoded_weight": Log(0.6, 0.15, 2.0)}
    constants = {"bound_weight": 1000.0, "floor": 1e-3, "lead_in": 0.15, "tau_infer": scm.TAU_INFER}

    @staticmethod
    def applies(signature: Signature) -> str | None:
        if not signature.drive:
            return "it needs an answer that is linear in some inputs, as with an arm's dx"
        if signature.true_poles and signature.drive > len(signature.outputs):
            return "with true poles it needs as many outputs as inputs that they are linear in"
        return None

    def scalars(self, settings: Settings) -> list[float]:
        return [] if self.signature.true_poles else [math.log(START_DAMPING)]

    def damping(self, emitted: Emitted) -> Tensor:
        if self.signature.true_poles:
            return emitted.drive.new_full((1,), NO_DAMPING)
        return emitted.scalars.exp()

    def value(self, emitted: Emitted, settings: Settings) -> Tensor:
        return _solve(emitted, self.damping(emitted))[0]

    def loss(self, emitted: Emitted, batch: Batch, settings: Settings) -> Tensor:
        damping, typical = self.damping(emitted), batch.typical_size
        answer, w, _ = _solve(emitted, damping)
        p, finite = batch.lifted.p, batch.lifted.q  # At a pole, A must map p to zero.
        moved = (emitted.matrix * p.unsqueeze(-1)).sum(1)
        trust = (batch.progress / settings["lead_in"] - 1).clamp(0, 1)
        damped_away = trust.unsqueeze(-1) * (damping.square() * w).detach()
        residual = moved - finite * (emitted.drive - damped_away)
        first = _norm(residual) / (finite.squeeze(-1) * typical + _norm(p))
        second = _norm(finite * (answer - batch.targets)) / (typical.square() + _norm(w.detach()))
        miss = typical * (first + trust * settings["decoded_weight"] * second)
        # No answer can be larger than ‖x‖/2λ. Without this, λ grows to hide A's errors.
        excess = torch.relu(2 * damping * _norm(batch.targets) / _norm(emitted.drive) - 1)
        # At true poles A = 0 has no residual, and a steep logarithm would pull A there early.
        floor = settings["floor"] + (1 - trust) * self.signature.true_poles
        return (torch.log(miss + floor) + settings["bound_weight"] * excess).mean()

    def decode(self, emitted: Emitted, settings: Settings) -> scm.Decoded:
        answer, _, inverse_size = _solve(emitted, self.damping(emitted))
        conditioning = 1 / (_norm(emitted.matrix.flatten(1)) * inverse_size)
        least = settings["tau_infer"] if self.signature.true_poles else 0.0
        return scm.Decoded(answer, conditioning >= least, None, conditioning)


def _solve(emitted: Emitted, damping: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the answer, w, and the root of the trace of (AAᵀ + λ²I)⁻¹.

    Gram–Schmidt on the rows of [A, λI] keeps the digits that forming AAᵀ would lose.
    """
    outputs, count = emitted.matrix.shape[1:]
    identity = torch.eye(count, device=damping.device).expand(emitted.matrix.shape[0], -1, -1)
    rows, rest = torch.cat([emitted.matrix.mT, damping * identity], dim=-1), emitted.drive
    solution, trace = torch.zeros_like(rows[:, 0]), torch.zeros_like(rest[:, 0])
    for left in reversed(range(count)):
        first, square = rows[:, 0], rows[:, 0].square().sum(-1, keepdim=True)
        solution = solution + first * (rest[:, :1] / square)
        trace = trace + ((first[:, outputs:] / damping).square() / square).sum(-1)
        if left:
            overlap = (rows[:, 1:] * first.unsqueeze(1)).sum(-1) / square
            rows = rows[:, 1:] - overlap.unsqueeze(-1) * first.unsqueeze(1)
            rest = rest[:, 1:] - overlap * rest[:, :1]
    return solution[:, :outputs], solution[:, outputs:] / damping, trace.sqrt()


def _norm(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1) + 1e-20).sqrt()
