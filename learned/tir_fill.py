"""TIR-Fill: edge connection, completion with edge-aware guidance (EAG), and gated refinement."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from prism.learned.layers import convolution, zeroed

EDGE_THRESHOLD = 0.5


class Stage(NamedTuple):
    fold: int  # the side of the squares of pixels that become channels at the input
    widths: Sequence[int]  # at that resolution, and at each halving of it
    dilations: Sequence[int]  # one for each block at the coarsest

    @property
    def stride(self) -> int:
        return self.fold << len(self.widths) - 1


class Fills(NamedTuple):
    edge_logits: Tensor
    edges: Tensor  # the known ones, and in the hole the predicted ones
    coarse: Tensor
    refined: Tensor


def plain(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(convolution(inputs, outputs, stride=stride), nn.SiLU())


class GatedConvolution(nn.Module):
    """Swish of one filter, times the sigmoid of another."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, dilation: int = 1):
        super().__init__()
        self.feature = convolution(inputs, outputs, stride=stride, dilation=dilation)
        self.gate = convolution(inputs, outputs, stride=stride, dilation=dilation)

    def forward(self, features: Tensor) -> Tensor:
        return functional.silu(self.feature(features)) * self.gate(features).sigmoid()


class EagNorm(nn.Module):
    """Instance normalisation whose weight and bias follow from the edges, pixel by pixel, if it has any."""

    def __init__(self, width: int, guides: int):
        super().__init__()
        self.modulation = convolution(guides, 2 * width, 1) if guides else None

    def forward(self, features: Tensor, guide: Tensor | None) -> Tensor:
        normal = functional.instance_norm(features).contiguous(memory_format=torch.channels_last)
        if self.modulation is None:
            return normal
        gamma, beta = self.modulation(guide).chunk(2, 1)
        return normal * (1 + gamma) + beta


class ResidualBlock(nn.Module):
    def __init__(self, width: int, dilation: int, guides: int = 0):
        super().__init__()
        self.norms = nn.ModuleList(EagNorm(width, guides) for _ in range(2))
        self.layers = nn.ModuleList(
            [convolution(width, width, dilation=dilation), zeroed(convolution(width, width))]
        )

    def forward(self, features: Tensor, guide: Tensor | None) -> Tensor:
        update = features
        for norm, layer in zip(self.norms, self.layers, strict=True):
            update = layer(functional.silu(norm(update, guide)))
        return features + update


class GatedBlock(nn.Module):
    def __init__(self, width: int, dilation: int):
        super().__init__()
        self.layer = GatedConvolution(width, width, dilation=dilation)

    def forward(self, features: Tensor, guide: None) -> Tensor:
        return features + self.layer(features)


class Hourglass(nn.Module):
    """Down to the blocks, and back up to one plane of the input's size."""

    def __init__(
        self,
        inputs: int,
        stage: Stage,
        layer: Callable[..., nn.Module],
        block: Callable[[int, int], nn.Module],
    ):
        super().__init__()
        self.fold, steps = stage.fold, list(pairwise(stage.widths))
        self.stem = layer(inputs * stage.fold**2, stage.widths[0])
        self.downs = nn.ModuleList(layer(fine, coarse, 2) for fine, coarse in steps)
        self.blocks = nn.ModuleList(block(stage.widths[-1], dilation) for dilation in stage.dilations)
        self.ups = nn.ModuleList(convolution(coarse, fine, 1) for fine, coarse in steps[::-1])
        self.merges = nn.ModuleList(layer(fine, fine) for fine, _ in steps[::-1])
        self.head = zeroed(convolution(stage.widths[0], stage.fold**2))

    def forward(self, planes: Sequence[Tensor], guide: Tensor | None = None) -> Tensor:
        folded = functional.pixel_unshuffle(torch.cat(list(planes), 1), self.fold)
        features, skips = self.stem(folded.contiguous(memory_format=torch.channels_last)), []
        for down in self.downs:
            skips.append(features)
            features = down(features)
        for block in self.blocks:
            features = block(features, guide)
        for up, merge in zip(self.ups, self.merges, strict=True):
            features = functional.interpolate(up(features), scale_factor=2) + skips.pop()
            features = features + merge(features)
        return functional.pixel_shuffle(self.head(features), self.fold).float()


class TirFill(nn.Module):
    """Takes (N, 4, H, W): a window with a smooth fill in its hole, its detail, the hole and the known edges.

    Completion and refinement each add to the fill before them, in the hole alone.
    """

    def __init__(self, connection: Stage, completion: Stage, refinement: Stage, guides: int):
        super().__init__()
        self.connection = Hourglass(4, connection, plain, ResidualBlock)
        self.guide = nn.Sequential(nn.PixelUnshuffle(completion.stride), plain(completion.stride**2, guides))
        self.completion = Hourglass(
            4, completion, plain, lambda width, dilation: ResidualBlock(width, dilation, guides)
        )
        self.refinement = Hourglass(3, refinement, GatedConvolution, GatedBlock)

    def forward(self, planes: Tensor) -> Fills:
        picture, detail, hole, known_edges = planes.split(1, 1)
        logits = self.connection([picture, detail, hole, known_edges])
        edges = known_edges + hole * (logits.sigmoid() >= EDGE_THRESHOLD)
        coarse = picture + hole * self.completion([picture, detail, hole, edges], self.guide(edges))
        refined = coarse + hole * self.refinement([coarse, detail, hole])
        return Fills(logits, edges, coarse, refined)
