"""RLKA-Net, the recurrent large-kernel attention network.

The FusionNet paper only outlines it: recurrent units that reuse their weights, large-kernel attention and an
attention gate. This is our reading of that outline.
"""

from torch import Tensor, nn
from torch.nn import functional

from prism.learned.enlarger import PATCH, Enlarger, Stem, corrected_bicubic
from prism.learned.layers import convolution, zeroed

DILATION = 3


class RecurrentUnit(nn.Module):
    """Refines its features several times with the same weights."""

    def __init__(self, width: int, kernel: int, turns: int):
        super().__init__()
        self.turns = turns
        self.first, self.last = convolution(width, width), convolution(width, width)
        # A large kernel as a near part, a dilated far part and a mix of channels. A CPU trains dilated
        # depth-wise layers slowly, so the 9×9 kernel does the last two in one dense layer.
        near, far = {9: (3, 3), 23: (5, 7)}[kernel]
        self.attention = nn.Sequential(convolution(width, width, near, groups=width))
        if far == 3:
            self.attention.append(convolution(width, width, far, dilation=DILATION))
        else:
            self.attention.append(convolution(width, width, far, dilation=DILATION, groups=width))
            self.attention.append(convolution(width, width, 1))

    def forward(self, features: Tensor) -> Tensor:
        for _ in range(self.turns):
            update = functional.silu(self.first(features))
            features = features + self.last(update * self.attention(update).sigmoid())
        return features


class RlkaNet(Enlarger):
    def __init__(self, scale: int, width: int, units: int, kernel: int, turns: int):
        super().__init__()
        self.scale = scale
        self.margin = PATCH // 2 + units * turns * (2 + kernel // 2) + 1
        self.stem = Stem(width)
        self.units = nn.Sequential(*(RecurrentUnit(width, kernel, turns) for _ in range(units)))
        self.gate = convolution(width, width, 1)
        self.head = zeroed(convolution(width, scale * scale))

    def forward(self, planes: Tensor) -> Tensor:
        pixels = planes[:, :1]
        shallow, contrast = self.stem(pixels)
        deep = self.units(shallow)
        gated = deep + shallow * self.gate(deep).sigmoid()
        correction = functional.pixel_shuffle(self.head(gated), self.scale)
        return corrected_bicubic(pixels, correction, contrast, self.scale)
