"""What the enlarging networks share: they correct bicubic, in units of the local contrast."""

import torch
from torch import Tensor, nn
from torch.nn import functional

PATCH = 5
CONTRAST_FLOOR = (
    0.3  # of the frame's roughness; keeps the quantisation of a flat area from looking like detail
)


class Enlarger(nn.Module):
    """Maps (N, 3, H, W) to (N, 1, scale·H, scale·W).

    The channels are the pixels, in units of the frame's roughness, and each pixel's column and row in the
    whole frame, from −1 to 1.
    """

    scale: int
    margin: int  # input pixels that a tile needs beyond what is kept of it
    tile = 384  # the side of what is kept; with the margin, a multiple of any window


class Stem(nn.Module):
    """A 5×5 convolution of the frame less its local mean, over its local contrast.

    So a network is blind to a pedestal, and treats the rim of a fire as it does a faint edge.
    """

    def __init__(self, width: int):
        super().__init__()
        self.project = nn.Conv2d(PATCH * PATCH + 1, width, 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The features, and the contrast."""
        padded = functional.pad(pixels, [PATCH // 2] * 4, mode="replicate")[:, 0]
        patches = padded.unfold(1, PATCH, 1).unfold(2, PATCH, 1).flatten(3)
        patches = patches - patches.mean(3, keepdim=True)
        contrast = torch.linalg.vector_norm(patches, dim=3, keepdim=True) / PATCH
        unit = contrast + CONTRAST_FLOOR
        features = torch.cat([patches / unit, unit.log().clamp(max=3)], 3)
        return self.project(features.permute(0, 3, 1, 2)), contrast.permute(0, 3, 1, 2)


def corrected_bicubic(pixels: Tensor, correction: Tensor, contrast: Tensor, scale: int) -> Tensor:
    bicubic = functional.interpolate(pixels, scale_factor=scale, mode="bicubic")
    return bicubic + correction.float() * functional.interpolate(contrast, scale_factor=scale)
