"""Weighted least-squares smoothing, by exact solves along rows and columns in turn.

After Min et al., "Fast global image smoothing based on weighted least squares" (2014).
"""

import cv2
import numpy as np

from prism.common.compiled import kernel


def smooth(images: np.ndarray, down: np.ndarray, right: np.ndarray, rounds: int) -> np.ndarray:
    """Approaches the u that minimises Σ (u - image)² + Σ link (u - its neighbour)², for images (n, h, w).

    `down` is (h - 1, w) and `right` (h, w - 1). Nothing crosses a link of 0.
    """
    shares = 4.0 ** -np.arange(rounds)  # each round is gentler, and erases the streaks of the last
    images, down, right = (each.astype(np.float32, order="C") for each in (images, down, right.T))
    for share in (1.5 * shares / shares.sum()).tolist():
        for links in (right, down):
            images = _transposed(images)
            _solve_columns(images, share * links)
    return images


def _transposed(images: np.ndarray) -> np.ndarray:
    turned = np.empty(images.swapaxes(1, 2).shape, images.dtype)
    for image, result in zip(images, turned, strict=True):
        cv2.transpose(image, result)
    return turned


@kernel
def _solve_columns(images: np.ndarray, links: np.ndarray) -> None:
    """Thomas's algorithm, in place, on all columns side by side, where LAPACK would take one at a time."""
    count, height, width = images.shape
    held = np.ones((height, width), np.float32)  # each pivot, less the link below it
    passed = np.zeros((height, width), np.float32)  # that link over the pivot
    for y in range(height - 1):
        for x in range(width):
            passed[y, x] = links[y, x] / (held[y, x] + links[y, x])
            held[y + 1, x] += held[y, x] * passed[y, x]
    for index in range(count):
        image = images[index]
        for y in range(height - 1):
            for x in range(width):
                image[y + 1, x] += passed[y, x] * image[y, x]
        for x in range(width):
            image[height - 1, x] /= held[height - 1, x]
        for y in range(height - 2, -1, -1):
            for x in range(width):
                image[y, x] = image[y, x] / (held[y, x] + links[y, x]) + passed[y, x] * image[y + 1, x]
