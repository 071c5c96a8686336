"""The papers' losses, and the one that scores a fill as the benchmark does."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from prism.learned.vgg import Vgg

# TIR-Fill counts the layers of VGG-19 from one, so these are each one less than in its paper.
PERCEPTUAL_LAYERS = (1, 6, 11, 20, 29)
STYLE_LAYERS = (8, 17, 26, 31)


def charbonnier(result: Tensor, truth: Tensor, epsilon: float = 1e-6) -> Tensor:
    return ((result - truth).square() + epsilon).sqrt().mean()


def log_error(result: Tensor, truth: Tensor, hole: Tensor) -> Tensor:
    """Falls as the mean PSNR over the holes rises."""
    squared = ((result - truth).square() * hole).sum((1, 2, 3)) / hole.sum((1, 2, 3))
    return (squared + 0.01).log().mean()


def gram(features: Tensor) -> Tensor:
    flat = features.flatten(2).float()
    return flat @ flat.mT / flat[0].numel()


def reconstruction(vgg: Vgg, results: Sequence[Tensor], truth: Tensor) -> Tensor:
    """TIR-Fill's sum of the ℓ1, perceptual and style losses, over its results. Pictures span −1 to 1."""
    layers = sorted(PERCEPTUAL_LAYERS + STYLE_LAYERS)

    def described(picture: Tensor) -> list[Tensor]:
        maps = zip(layers, vgg(picture, layers), strict=True)
        return [picture, *(gram(each) if layer in STYLE_LAYERS else each for layer, each in maps)]

    wanted = described(truth)
    pairs = (pair for result in results for pair in zip(described(result), wanted, strict=True))
    return torch.stack([functional.l1_loss(*pair) for pair in pairs]).sum()


class PatchCritic(nn.Module):
    """A Patch-GAN discriminator, which scores each 70×70 patch, with its hinge losses."""

    def __init__(self, width: int = 64):
        super().__init__()
        widths, strides = (1, width, 2 * width, 4 * width, 8 * width, 1), (2, 2, 2, 1, 1)
        layers: list[nn.Module] = []
        for (inputs, outputs), stride in zip(pairwise(widths), strides, strict=True):
            layers += [spectral_norm(nn.Conv2d(inputs, outputs, 4, stride, 1)), nn.LeakyReLU(0.2)]
        self.layers = nn.Sequential(*layers[:-1])

    def forward(self, made: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """The generator's loss and the critic's. Each reaches only its own side's weights."""
        frozen = {name: parameter.detach() for name, parameter in self.layers.named_parameters()}
        generator = -torch.func.functional_call(self.layers, frozen, made).float().mean()
        on_real, on_made = self.layers(torch.cat([real, made.detach()])).float().chunk(2)
        return generator, (1 - on_real).relu().mean() + (1 + on_made).relu().mean()
