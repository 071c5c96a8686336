"""RPT-SR, the regional prior attention transformer (section 3 of its paper), with one token a window."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from prism.learned.enlarger import Enlarger, Stem, corrected_bicubic
from prism.learned.layers import convolution, zeroed

FRAME = 128  # the priors are a grid of one token for each window of the paper's input, stretched over a frame
SHUFFLED = 4  # channels between the pixel shuffle and the last convolution


class Transformer(nn.Module):
    """Self-attention and a perceptron, each normalised first and added to its input. Takes (N, L, C)."""

    def __init__(self, width: int, heads: int, expansion: int):
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        hidden = expansion * width
        self.perceptron = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.project(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if self.training and tokens.is_cpu:  # where the fused kernel trains seven times slower
            attended = (query * query.shape[-1] ** -0.5 @ key.mT).softmax(-1) @ value
        else:
            attended = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.merge(attended.transpose(1, 2).flatten(2))
        return tokens + self.perceptron(tokens)


class RegionalPriorAttention(nn.Module):
    primed: Tensor

    def __init__(self, width: int, heads: int, expansion: int, window: int):
        super().__init__()
        half = width // 2
        self.window = window
        self.local = nn.Sequential(
            convolution(width, half, 1), convolution(half, half, groups=half), nn.AvgPool2d(window)
        )
        self.prior = nn.Parameter(torch.zeros(1, half, FRAME // window, FRAME // window))
        self.register_buffer("primed", torch.tensor(False))
        self.among_tokens = Transformer(width, heads, expansion)
        self.within_windows = Transformer(width, heads, expansion)

    def dynamic_tokens(self, features: Tensor, places: Tensor) -> Tensor:
        """(N, windows, C): what each window holds now, beside what its part of the frame usually does."""
        local = self.local(features)
        if self.training and not self.primed:
            first = local.detach().float().mean(0, keepdim=True)
            self.prior.data.copy_(functional.interpolate(first, self.prior.shape[2:]))
            self.primed.fill_(True)
        centres = functional.avg_pool2d(places, self.window).permute(0, 2, 3, 1)
        priors = self.prior.expand(len(local), -1, -1, -1)
        prior = functional.grid_sample(priors, centres, padding_mode="border", align_corners=False)
        return torch.cat([local, prior.to(local.dtype)], 1).flatten(2).mT

    def forward(self, features: Tensor, places: Tensor) -> Tensor:
        count, width, rows, columns = features.shape
        side = self.window
        tokens = self.among_tokens(self.dynamic_tokens(features, places))
        grid = features.permute(0, 2, 3, 1).reshape(count, rows // side, side, columns // side, side, width)
        windows = grid.transpose(2, 3).reshape(-1, side * side, width)
        windows = self.within_windows(torch.cat([tokens.reshape(-1, 1, width), windows], 1))[:, 1:]
        grid = windows.reshape(count, rows // side, columns // side, side, side, width).transpose(2, 3)
        return grid.reshape(count, rows, columns, width).permute(0, 3, 1, 2)


class Block(nn.Module):
    def __init__(self, width: int, heads: int, expansion: int, windows: Sequence[int]):
        super().__init__()
        self.layers = nn.ModuleList(RegionalPriorAttention(width, heads, expansion, side) for side in windows)
        self.close = convolution(width, width)

    def forward(self, features: Tensor, places: Tensor) -> Tensor:
        update = features
        for layer in self.layers:
            update = layer(update, places)
        return features + self.close(update)


class RptSr(Enlarger):
    margin = 32
    tile = 256

    def __init__(
        self, scale: int, width: int, heads: int, expansion: int, blocks: int, windows: Sequence[int]
    ):
        super().__init__()
        self.scale, self.window = scale, max(windows)
        self.stem = Stem(width)
        self.blocks = nn.ModuleList(Block(width, heads, expansion, windows) for _ in range(blocks))
        self.aggregate = convolution(width, width)
        self.spread = nn.Sequential(convolution(width, SHUFFLED * scale * scale), nn.PixelShuffle(scale))
        self.head = zeroed(convolution(SHUFFLED, 1))

    def forward(self, planes: Tensor) -> Tensor:
        rows, columns = planes.shape[2:]
        planes = functional.pad(planes, (0, -columns % self.window, 0, -rows % self.window), mode="replicate")
        pixels, places = planes[:, :1], planes[:, 1:]
        shallow, contrast = self.stem(pixels)
        deep = shallow
        for block in self.blocks:
            deep = block(deep, places)
        correction = self.head(self.spread(shallow + self.aggregate(deep)))
        enlarged = corrected_bicubic(pixels, correction, contrast, self.scale)
        return enlarged[:, :, : self.scale * rows, : self.scale * columns]
