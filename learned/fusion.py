"""FusionNet and its quaternion forms: a weighted mean, pixel by pixel, of four enlargements."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from prism.learned.enlarger import CONTRAST_FLOOR, Enlarger
from prism.learned.layers import convolution
from prism.learned.quaternion import QuaternionConvolution
from prism.learned.rlka import RlkaNet
from prism.learned.upsamplers import ZERO_INSERTION

FIRST_SCORES = (0.0, 0.0, 0.0, 4.0)  # training starts with 95% of the weight on RLKA-Net


class FusionNet(Enlarger):
    """Holds its RLKA-Net, frozen, so that one file of weights is the whole method."""

    scale = 2

    def __init__(self, rlka: RlkaNet, width: int, quaternion: bool):
        super().__init__()
        self.rlka = rlka.requires_grad_(False)
        self.margin = rlka.margin + 3
        layer = QuaternionConvolution if quaternion else convolution
        self.features = nn.Sequential()
        for inputs, outputs in pairwise((4, width, width, width)):
            self.features.extend([layer(inputs, outputs), nn.ReLU(inplace=True)])
        self.head = layer(width, 4)
        self.head.load_state_dict(
            {"weight": torch.zeros_like(self.head.weight), "bias": torch.tensor(FIRST_SCORES)}
        )

    def candidates(self, planes: Tensor) -> Tensor:
        """Bilinear, Malvar, Menon and RLKA-Net, as four channels."""
        pixels = planes[:, 0].cpu().numpy()
        fixed = np.stack([upsample(pixels) for upsample in ZERO_INSERTION.values()], 1)
        return torch.cat([torch.from_numpy(fixed).to(planes.device), self.rlka(planes)], 1)

    def weights(self, candidates: Tensor) -> Tensor:
        # The layers see how the candidates differ, and RLKA-Net's detail, over the local contrast.
        fixed, learned = candidates[:, :3], candidates[:, 3:]
        differences = torch.cat([fixed - learned, 2 * (learned - _local_mean(learned))], 1)
        unit = _local_mean(differences.abs().mean(1, keepdim=True)) + CONTRAST_FLOOR / 2
        seen = (differences / unit).contiguous(memory_format=torch.channels_last)
        return self.head(self.features(seen)).float().contiguous().softmax(1)

    def forward(self, planes: Tensor) -> Tensor:
        candidates = self.candidates(planes)
        return (self.weights(candidates) * candidates).sum(1, keepdim=True)


def _local_mean(plane: Tensor) -> Tensor:
    return functional.avg_pool2d(plane, 3, 1, 1, count_include_pad=False)
