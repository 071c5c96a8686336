"""Inception-v3 (Szegedy et al., 2016) up to its pooled features, on weights named as timm stores them.

timm itself needs torchvision, which does not import beside every build of PyTorch.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from prism.common.errors import PrismError

SIDE = 299
BATCH_NORM_EPSILON = 1e-3

# The branches of each kind of block: a name, and how many layers in a row bear it.
_FINE = (("1x1", 1), ("5x5", 2), ("3x3dbl", 3))
_MIDDLE = (("1x1", 1), ("7x7", 3), ("7x7dbl", 5))


class Inception:
    """Maps grey pictures of 299×299, from −1 to 1, to 2,048 features each."""

    def __init__(self, arrays: Mapping[str, np.ndarray]):
        self._weights = {name: torch.tensor(array) for name, array in arrays.items()}
        try:
            self(torch.zeros(1, 1, 75, 75))  # the least that it takes
        except (KeyError, RuntimeError) as error:
            raise PrismError("its arrays are not those of Inception-v3") from error

    def __call__(self, pictures: Tensor) -> Tensor:
        features = self._layer("Conv2d_1a_3x3", pictures.expand(-1, 3, -1, -1), stride=2)
        features = self._layer("Conv2d_2b_3x3", self._layer("Conv2d_2a_3x3", features, padded=False))
        features = self._layer("Conv2d_3b_1x1", _halved(features))
        features = _halved(self._layer("Conv2d_4a_3x3", features, padded=False))
        for block in ("5b", "5c", "5d"):
            features = self._mixed(block, features, [self._branch(block, features, *each) for each in _FINE])
        features = self._reduced("6a", features, ("3x3", 1), ("3x3dbl", 3))
        for block in ("6b", "6c", "6d", "6e"):
            features = self._mixed(
                block, features, [self._branch(block, features, *each) for each in _MIDDLE]
            )
        features = self._reduced("7a", features, ("3x3", 2), ("7x7x3", 4))
        for block in ("7b", "7c"):
            features = self._forked(block, features)
        return features.mean((2, 3))

    def _layer(self, name: str, features: Tensor, stride: int = 1, padded: bool = True) -> Tensor:
        padding = "same" if padded and stride == 1 else "valid"
        features = functional.conv2d(features, self._weights[f"{name}.conv.weight"], None, stride, padding)
        parts = ("running_mean", "running_var", "weight", "bias")
        mean, variance, weight, bias = (self._weights[f"{name}.bn.{part}"] for part in parts)
        return functional.batch_norm(features, mean, variance, weight, bias, eps=BATCH_NORM_EPSILON).relu()

    def _branch(self, block: str, features: Tensor, name: str, depth: int, last_stride: int = 1) -> Tensor:
        for index in range(1, depth + 1):
            layer = f"Mixed_{block}.branch{name}" + f"_{index}" * (depth > 1)
            features = self._layer(layer, features, last_stride if index == depth else 1)
        return features

    def _mixed(self, block: str, features: Tensor, branches: list[Tensor]) -> Tensor:
        pooled = self._branch(block, functional.avg_pool2d(features, 3, 1, 1), "_pool", 1)
        return torch.cat([*branches, pooled], 1)

    def _reduced(self, block: str, features: Tensor, *branches: tuple[str, int]) -> Tensor:
        return torch.cat(
            [*(self._branch(block, features, *each, 2) for each in branches), _halved(features)], 1
        )

    def _forked(self, block: str, features: Tensor) -> Tensor:
        branch = partial(self._branch, block)
        trunks = {"3x3_2": branch(features, "3x3_1", 1), "3x3dbl_3": branch(features, "3x3dbl", 2)}
        forks = [branch(trunk, name + fork, 1) for name, trunk in trunks.items() for fork in "ab"]
        return self._mixed(block, features, [branch(features, "1x1", 1), *forks])


def _halved(features: Tensor) -> Tensor:
    return functional.max_pool2d(features, 3, 2)
