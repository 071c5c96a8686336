"""Reading patches out of a layer."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from prism.common.layer import PAD, Layer, inside
from prism.common.level import HALF, PATCH


def squares(plane: np.ndarray, corners: np.ndarray, side: int) -> np.ndarray:
    """The squares of a padded plane whose top left pixels are at these (y, x)."""
    return sliding_window_view(plane, (side, side))[corners[..., 0] + PAD, corners[..., 1] + PAD]


def patches(plane: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return squares(plane, centres - HALF, PATCH)


def usable_sources(layer: Layer) -> np.ndarray:
    """Which pixels are the centre of a patch that is good in both bands."""
    return whole_patches(inside(layer.flags) == 0)


def whole_patches(good: np.ndarray) -> np.ndarray:
    return cv2.erode(good.view(np.uint8), np.ones((PATCH, PATCH), np.uint8), borderValue=0).view(bool)


def lookup(usable: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centres brought inside the window, and which of them were usable where they lay."""
    clamped = np.clip(centres, 0, np.array(usable.shape) - 1)
    return clamped, usable[clamped[..., 0], clamped[..., 1]]  # the border is never usable


def field_index(layer: Layer, sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the layer's fields hold these sites."""
    return sites[..., 0] - layer.level.corner[0], sites[..., 1] - layer.level.corner[1]
