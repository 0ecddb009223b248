"""Running a user's module on the same terms as the built-in networks.

The module is given the task's features. If the answer is linear in some inputs (`drive`), such as
an arm's tip motion, the module returns a matrix, and the wrapper multiplies that matrix by those
inputs.
"""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from polebench import scm
from polebench.methods.batch import Batch, apply_drive
from polebench.neural.outputs import check_decoded, check_tensor, fault


class UserNetwork(nn.Module):
    """Runs the module for inference, and gives its loss in training.

    Args:
        module: the user's module. It returns a tensor, a tensor and a mask, a `Pair` or a
            `Decoded`. It may append a dict, whose entries are passed to its loss as keyword
            arguments.
        entries: how many numbers the module returns for each row.
        inference_side: the side information that its `forward` takes.
        loss_takes_emitted: whether its loss also wants what `forward` returned, untouched.
    """

    def __init__(
        self,
        module: nn.Module,
        entries: int,
        inference_side: Sequence[str],
        loss_takes_emitted: bool,
    ) -> None:
        super().__init__()
        self.module, self.entries, self.inference_side = module, entries, inference_side
        self.loss_takes_emitted = loss_takes_emitted

    def forward(self, features: Tensor, drive: Tensor, side: Mapping[str, Tensor]) -> scm.Decoded:
        emitted, _ = self._emit(features, side)
        answer = _with_linear_inputs(emitted, drive)
        if isinstance(answer, scm.Decoded):
            return answer
        if isinstance(answer, scm.Pair):
            decode: Any = getattr(self.module, "decode", scm.strict_decode)
            decoded = decode(answer)
            check_decoded(decode, decoded, (answer.p.shape[0], answer.p.shape[1]))
            return decoded
        if isinstance(emitted, tuple):
            return scm.Decoded(answer, emitted[1] == 0)
        return scm.Decoded(answer, torch.ones_like(answer[:, 0], dtype=torch.bool))

    def soft_value(self, features: Tensor, drive: Tensor, side: Mapping[str, Tensor]) -> Tensor:
        """Return the answers as in training, where the model cannot refuse."""
        return _trainable(_with_linear_inputs(self._emit(features, side)[0], drive))

    def loss(self, batch: Batch, settings: Mapping[str, Any]) -> Tensor:
        emitted, extras = self._emit(batch.features, batch.side)
        answer = _with_linear_inputs(emitted, batch.drive)
        own: Any = getattr(self.module, "loss", None)
        if own is None and not extras:
            return batch.error(_trainable(answer))
        if self.loss_takes_emitted:
            settings = {**settings, "emitted": emitted}
        try:
            loss = own(answer, batch, **settings, **extras)
        except TypeError:
            if extras:
                _check_extras(self.module.forward, own, extras)
            raise
        check_tensor(own, "loss", loss, (), "one number")
        return loss

    def _emit(self, features: Tensor, side: Mapping[str, Tensor]) -> tuple[Any, Mapping[str, Any]]:
        """Return the module's checked answer, and the dict of extra arguments for its loss."""
        # A dense copy, as a data loader would give: the module may view it, or change it in place.
        features = features.clone(memory_format=torch.contiguous_format)
        emitted = self.module(features, **{name: side[name] for name in self.inference_side})
        extras: Mapping[str, Any] = {}
        if isinstance(emitted, tuple) and len(emitted) > 1 and isinstance(emitted[-1], Mapping):
            emitted, extras = emitted[0] if len(emitted) == 2 else emitted[:-1], emitted[-1]
        forward, shape = self.module.forward, (features.shape[0], self.entries)
        if isinstance(emitted, scm.Decoded):
            check_decoded(forward, emitted, shape)
            return emitted, extras
        answer = emitted.p if isinstance(emitted, scm.Pair) else emitted
        if isinstance(emitted, tuple):
            if len(emitted) != 2:
                raise fault(forward, f"it returns {len(emitted)} things; return a scm.Decoded")
            answer, mask = emitted
            _check_second_output(forward, mask, shape[0])
        check_tensor(forward, "answer", answer, shape, "(batch, outputs)")
        return emitted, extras


def _check_extras(forward: Any, loss: Any, extras: Mapping[str, Any]) -> None:
    try:
        inspect.signature(loss).bind_partial(None, None, **extras)
    except TypeError:
        cure = f"give it a method loss(self, value, batch, {', '.join(map(str, extras))})"
        raise fault(forward, f"it returns a dict that no loss takes; {cure}") from None


def _check_second_output(forward: Any, mask: Any, rows: int) -> None:
    """Raise unless the module's second output is a mask of zeros and ones, with no gradient."""
    is_real = isinstance(mask, Tensor) and mask.is_floating_point()
    if is_real and (mask.requires_grad or not ((mask == 0) | (mask == 1)).all()):
        raise fault(
            forward,
            "its second output is not a mask; compare it with a threshold, return a scm.Pair or "
            "a scm.Decoded to give a confidence, or put it in a dict to pass it to the loss",
        )
    check_tensor(forward, "invalid mask", mask, (rows,), "(batch,)")


def _with_linear_inputs(emitted: Any, drive: Tensor) -> Tensor | scm.Pair | scm.Decoded:
    """Return what a module emitted, with its matrix multiplied by the linear inputs."""
    if isinstance(emitted, scm.Pair):
        return scm.Pair(apply_drive(emitted.p, drive), emitted.q)
    if isinstance(emitted, scm.Decoded):
        return emitted._replace(value=apply_drive(emitted.value, drive))
    return apply_drive(emitted[0] if isinstance(emitted, tuple) else emitted, drive)


def _trainable(answer: Tensor | scm.Pair | scm.Decoded) -> Tensor:
    """Return the values to train on. A row that is refused and has no value counts as zero."""
    if isinstance(answer, Tensor):
        return answer
    if isinstance(answer, scm.Pair):
        return scm.soft_decode(answer)
    return torch.where(answer.valid.unsqueeze(-1) | ~answer.value.isnan(), answer.value, 0.0)
