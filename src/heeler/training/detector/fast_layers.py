"""Runs a network's convolutions faster in training, with the same weights and results."""

from functools import partial
from itertools import pairwise
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from heeler.core.arrays import Floats

Pair = tuple[int, int]


def speed_up(network: nn.Module) -> None:
    """Fold each batch norm into the convolution before it, for as long as its statistics stand still."""
    for parent in network.modules():
        for layer, norm in pairwise(parent.children()):
            # Only these two are sure to call their layers in order.
            is_chain = isinstance(parent, nn.Sequential) or type(parent).__name__ == "ConvNormAct"
            is_plain = type(layer) is nn.Conv2d and layer.bias is None
            if is_chain and is_plain and isinstance(norm, nn.BatchNorm2d):
                layer.forward = partial(_folded_convolution, layer, norm)
                norm.forward = partial(_rest_of_norm, norm)  # type: ignore[method-assign]


def _folded_convolution(layer: Any, norm: Any, x: Tensor) -> Tensor:
    weight = layer.weight
    bias = None
    if not norm.training:
        gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
        weight = weight * gain.view(-1, 1, 1, 1)
        bias = torch.addcmul(norm.bias, norm.running_mean, gain, value=-1)
    if x.device.type == "cpu" and layer.groups == layer.out_channels > 1 and layer.dilation == (1, 1):
        return _Depthwise.apply(x, weight, bias, layer.stride, layer.padding)
    return conv2d(x, weight, bias, layer.stride, layer.padding, layer.dilation, layer.groups)


def _rest_of_norm(norm: Any, x: Tensor) -> Tensor:
    if norm.training:
        return type(norm).forward(norm, x)
    return norm.act(x) if hasattr(norm, "act") else x  # timm keeps the activation inside.


class _Depthwise(torch.autograd.Function):
    """On a CPU, PyTorch takes up to twenty times too long over the gradients of some depthwise filters."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, stride: Pair, padding: Pair
    ) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.geometry = stride, padding
        return conv2d(x, weight, bias, stride, padding, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        stride, padding = ctx.geometry
        inputs = x.detach().float()
        outputs = gradient.float()
        # With a stride, PyTorch is quick at the input's gradient only in 32 bits.
        given = (
            (gradient, x.to(gradient), weight.to(gradient)) if stride == (1, 1) else (outputs, inputs, weight)
        )
        of_x, _, _ = torch.ops.aten.convolution_backward(
            *given, None, stride, padding, (1, 1), False, (0, 0), len(weight), (True, False, False)
        )
        arrays = (each.permute(0, 2, 3, 1).contiguous().numpy() for each in (inputs, outputs))
        of_taps, of_bias = map(
            torch.from_numpy, _filter_gradients(*arrays, tuple(weight.shape[2:]), stride, padding)
        )
        return (
            of_x,
            of_taps.permute(2, 0, 1)[:, None],
            of_bias if ctx.needs_input_grad[2] else None,
            None,
            None,
        )


@numba.njit(cache=True, fastmath=True)
def _filter_gradients(
    x: Floats, gradient: Floats, size: Pair, stride: Pair, padding: Pair
) -> tuple[Floats, Floats]:
    """Channels come last in every array, so that the innermost loops are vectorised."""
    channels = x.shape[3]
    of_taps = np.zeros((*size, channels), np.float32)
    of_bias = np.zeros(channels, np.float32)
    for image, row, column in np.ndindex(gradient.shape[:3]):
        here = gradient[image, row, column]
        for c in range(channels):
            of_bias[c] += here[c]
        top = row * stride[0] - padding[0]
        left = column * stride[1] - padding[1]
        for i in range(max(0, -top), min(size[0], x.shape[1] - top)):
            for j in range(max(0, -left), min(size[1], x.shape[2] - left)):
                for c in range(channels):
                    of_taps[i, j, c] += here[c] * x[image, top + i, left + j, c]
    return of_taps, of_bias
