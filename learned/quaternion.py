"""Convolution by the Hamilton product, equation 11 of the FusionNet paper."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class QuaternionConvolution(nn.Module):
    """A 3×3 layer with a quarter of a real one's weights. Channels lie in four runs: real, i, j and k."""

    def __init__(self, inputs: int, outputs: int):
        super().__init__()
        if inputs % 4 or outputs % 4:
            raise ValueError(f"channels come in fours, not {inputs} and {outputs}")
        bound = (9 * inputs) ** -0.5  # as a real layer starts
        self.weight = nn.Parameter(torch.empty(outputs, inputs // 4, 3, 3).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, features: Tensor) -> Tensor:
        r, i, j, k = self.weight.chunk(4)
        rows = [(r, -i, -j, -k), (i, r, -k, j), (j, k, r, -i), (k, -j, i, r)]
        return functional.conv2d(
            features, torch.cat([torch.cat(row, 1) for row in rows]), self.bias, padding=1
        )
