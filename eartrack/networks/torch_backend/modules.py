"""Between model files and torch modules."""

import copy
from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from eartrack.networks.model_files import Arrays, Weights


def as_arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.contiguous().numpy(force=True) for name, tensor in tensors.items()}


def built[Config, Model: nn.Module](
    kind: Callable[[Config], Model], weights: Weights[Config]
) -> Model:
    """The module of this kind that holds these weights."""
    # Its first, random weights must not use up the caller's random numbers.
    with torch.random.fork_rng(devices=[]):
        model = kind(weights.config)
    shapes = {name: tensor.shape for name, tensor in model.state_dict().items()}
    model.load_state_dict({n: torch.from_numpy(weights.array(n, *s)) for n, s in shapes.items()})
    return model.eval()


def fold_batch_norm[Model: nn.Module](model: Model) -> Model:
    """A copy for inference, with each batch normalisation folded into the convolution before it."""
    model = copy.deepcopy(model).eval()
    for layers in [module for module in model.modules() if isinstance(module, nn.Sequential)]:
        for position in reversed(range(1, len(layers))):
            before, layer = layers[position - 1], layers[position]
            if isinstance(before, nn.Conv2d) and isinstance(layer, nn.BatchNorm2d):
                layers[position - 1] = fuse_conv_bn_eval(before, layer)
                del layers[position]
    return model.requires_grad_(False)


def prefers_bfloat16(device: str) -> bool:
    """It halves the time of a processor that has it. Emulating it is many times slower."""
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()
