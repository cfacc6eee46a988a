"""Gradient descent for one network, in a form that a checkpoint can hold."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from eartrack.networks.torch_backend.window_network import WindowNetwork
from eartrack.training.muon import Muon

_WEIGHT_DECAY = 0.05
"""Five times AdamW's default, since a few thousand photos are soon learnt by heart."""


class Optimiser:
    """AdamW, but Muon for the given kernels: in as many steps, it reaches a lower loss."""

    def __init__(self, network: nn.Module, kernels: Sequence[Tensor] = ()) -> None:
        self._network = network
        self._matrices = {kernel: _as_matrix(kernel.detach()) for kernel in kernels}
        self._methods: dict[str, torch.optim.Optimizer] = {
            "": torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
        }
        if kernels:
            self._methods["muon."] = Muon(self._matrices.values(), _WEIGHT_DECAY)

    def descend(self, loss: Tensor, rate: float) -> None:
        self._network.zero_grad()
        torch.autograd.backward(loss)
        for kernel, matrix in self._matrices.items():
            assert kernel.grad is not None
            # AdamW passes over a parameter that has no gradient.
            matrix.grad, kernel.grad = _as_matrix(kernel.grad), None
        for method in self._methods.values():
            method.param_groups[0]["lr"] = rate
            method.step()

    def moments(self, prefix: str) -> dict[str, Tensor]:
        return {
            f"{prefix}.{label}{number}.{name}": value
            for label, method in self._methods.items()
            for number, moments in method.state_dict()["state"].items()
            for name, value in moments.items()
        }

    def restore(self, prefix: str, stored: Mapping[str, Tensor]) -> None:
        for label, method in self._methods.items():
            for number, parameter in enumerate(method.param_groups[0]["params"]):
                start = f"{prefix}.{label}{number}."
                method.state[parameter] = {
                    name.removeprefix(start): _laid_out_like(parameter, value)
                    for name, value in stored.items()
                    if name.startswith(start)
                }


def optimiser_for(network: WindowNetwork) -> Optimiser:
    if network.config.activation == "tanh":
        return Optimiser(network)
    # Muon is for inner layers: not the one that reads pixels, nor the one that gives outputs.
    kernels = [layer.weight for layer in network.body if isinstance(layer, nn.Conv2d)]
    return Optimiser(network, kernels[1:])


def _as_matrix(kernel: Tensor) -> Tensor:
    """A channels-last kernel, with a row for each output, in the same memory."""
    return kernel.permute(0, 2, 3, 1).flatten(1)


def _laid_out_like(parameter: Tensor, moment: Tensor) -> Tensor:
    """The fused optimiser needs moments in their parameter's layout, and on its device."""
    if moment.ndim:
        return torch.empty_like(parameter).copy_(moment)
    return moment.to(parameter.device, copy=True)
