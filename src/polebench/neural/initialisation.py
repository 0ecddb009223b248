"""Applying the built-in weight initialisation to a user's module that has none of its own."""

import contextlib
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from polebench.neural.trunk import HIDDEN_GAIN
from polebench.scm import PairHead

Defaults = list[list[Tensor]]
"""The parameters of linear layers, as torch's default initialisation drew them."""


@contextlib.contextmanager
def recording_defaults() -> Iterator[Defaults]:
    """Record the default initial parameters of each linear layer made in this context.

    Torch has no hook for this, so `nn.Linear.reset_parameters` is patched.
    """
    defaults: Defaults = []
    original = nn.Linear.reset_parameters

    def reset_parameters(self: nn.Linear) -> None:
        original(self)
        defaults.append([tensor.detach().clone() for tensor in self.parameters(recurse=False)])

    nn.Linear.reset_parameters = reset_parameters  # type: ignore[method-assign]
    try:
        yield defaults
    finally:
        nn.Linear.reset_parameters = original  # type: ignore[method-assign]


def keeps_defaults(module: nn.Module, defaults: Defaults) -> bool:
    """Return whether the module has linear layers, all still at torch's default weights."""
    # A PairHead initialises its own layer, in the same way as the trunk's last.
    ours = [part.linear for part in module.modules() if isinstance(part, PairHead)]
    layers = [part for part in module.modules() if isinstance(part, nn.Linear)]
    return bool(layers) and all(
        layer in ours or any(_same(list(layer.parameters()), each) for each in defaults)
        for layer in layers
    )


def inner_layers(module: nn.Module, run: Callable[[], object]) -> list[str]:
    """Return the names of the linear layers that lie between two others during `run`."""
    layers = {name: part for name, part in module.named_modules() if isinstance(part, nn.Linear)}
    owners = {id(layer.weight): name for name, layer in layers.items()}
    follows: dict[nn.Module, set[str]] = {layer: set() for layer in layers.values()}

    def note(layer: nn.Module, given: tuple[Tensor, ...]) -> None:
        leaves = (leaf for tensor in given for leaf in _leaves(tensor))
        follows[layer] |= {owners[id(leaf)] for leaf in leaves if id(leaf) in owners}

    with contextlib.ExitStack() as hooks, torch.enable_grad():
        for layer in layers.values():
            hooks.enter_context(layer.register_forward_pre_hook(note))
        run()
    feeding = set().union(*follows.values())
    return [name for name, layer in layers.items() if follows[layer] and name in feeding]


def scale_layers(module: nn.Module, inner: list[str]) -> None:
    """Multiply these layers' parameters by `HIDDEN_GAIN`, as in the trunk's inner layers."""
    with torch.no_grad():
        for name in inner:
            for tensor in module.get_submodule(name).parameters():
                tensor.mul_(HIDDEN_GAIN)


def _same(now: list[Tensor], defaults: list[Tensor]) -> bool:
    return len(now) == len(defaults) and all(
        a.shape == b.shape and a.equal(b.to(a.dtype)) for a, b in zip(now, defaults, strict=True)
    )


def _leaves(tensor: Tensor) -> Iterator[Tensor]:
    """Yield the parameters that a tensor was computed from."""
    waiting, seen = [tensor.grad_fn], set()
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
            if hasattr(node, "variable"):
                yield node.variable
