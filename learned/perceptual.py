"""LPIPS (Zhang et al., 2018) and FID (Heusel et al., 2017), for grey pictures from −1 to 1."""

from importlib.metadata import distribution

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from prism.learned.inception import SIDE, Inception
from prism.learned.vgg import Vgg

LPIPS_LAYERS = (3, 8, 15, 22, 29)  # the last ReLU at each scale of VGG-16


class Lpips:
    def __init__(self, vgg: Vgg):
        # Read from the lpips package without importing it, which would import torchvision.
        path = distribution("lpips").locate_file("lpips/weights/v0.1/vgg.pth")
        stored = torch.load(str(path), "cpu", weights_only=True)
        self._vgg = vgg
        self._linear = [stored[f"lin{index}.model.1.weight"] for index in range(len(LPIPS_LAYERS))]

    @torch.inference_mode()
    def __call__(self, truth: np.ndarray, pictures: list[np.ndarray]) -> np.ndarray:
        """The distance of each picture from the truth."""
        wanted, distances = self._features(truth), []
        for picture in pictures:
            layers = zip(self._linear, self._features(picture), wanted, strict=True)
            distances.append(
                sum((weight * (one - other) ** 2).sum(1).mean() for weight, one, other in layers)
            )
        return np.array(distances, float)

    def _features(self, picture: np.ndarray) -> list[Tensor]:
        return [functional.normalize(each, eps=1e-10) for each in self._vgg(_batch(picture), LPIPS_LAYERS)]


@torch.inference_mode()
def pooled_features(inception: Inception, picture: np.ndarray) -> np.ndarray:
    return inception(functional.interpolate(_batch(picture), (SIDE, SIDE), mode="bilinear"))[0].numpy()


def frechet_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Between Gaussians fitted to two sets of rows.

    With covariances AᵀA and BᵀB, the trace of the root of their product is the nuclear norm of ABᵀ. That
    stays exact with fewer rows than features, where a matrix square root breaks down.
    """
    sets = [each.astype(float) for each in (first, second)]
    a, b = (np.linalg.qr((each - each.mean(0)) / np.sqrt(len(each) - 1)).R for each in sets)
    shift = sets[0].mean(0) - sets[1].mean(0)
    return max(float(shift @ shift + np.sum(a**2) + np.sum(b**2) - 2 * np.linalg.norm(a @ b.T, "nuc")), 0.0)


def _batch(picture: np.ndarray) -> Tensor:
    return torch.tensor(picture, dtype=torch.float32)[None, None]
