"""Simulated clusters of dead pixels, after the protocol in section 4.1 of the PRISM paper.

The paper takes one of five real clusters, scales it, turns it by a multiple of 45° and lays it on a
varied part of the scene. Its clusters are not public, so ours are ragged blobs of the same sizes.
"""

import cv2
import numpy as np
from scipy import ndimage

# Rows and columns. The paper gives the first and the last; the three between are our choice.
SIZES = ((19, 20), (27, 31), (36, 43), (48, 54), (64, 70))
SCALES = (0.8, 2.0)
BORDER = 8  # good pixels left between a cluster and the frame's edge
VARIED_QUANTILE = 0.6  # a place is varied when its gradients exceed those of this share of places


def blob(shape: tuple[int, int], random: np.random.Generator, turn: float = 0.0) -> np.ndarray:
    """One ragged, connected cluster whose bounding box is exactly ``shape``, turned by ``turn`` radians."""
    orders = np.arange(2, 48)[:, None]
    angles = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    strengths = random.normal(0, 0.22, orders.shape) / orders**0.95
    phases = random.uniform(0, 2 * np.pi, orders.shape)
    radii = np.exp((strengths * np.cos(orders * angles + phases)).sum(axis=0))
    outline = radii[:, None] * np.column_stack([np.cos(angles + turn), np.sin(angles + turn)])
    outline = (outline - outline.min(axis=0)) / np.ptp(outline, axis=0) * (shape[1] - 1, shape[0] - 1)
    return cv2.fillPoly(np.zeros(shape, np.uint8), [np.rint(outline).astype(np.int32)], (1,)) > 0


def simulate_cluster(random: np.random.Generator, longest: float) -> np.ndarray:
    """One cluster in its bounding box, of up to 140×128 pixels and with no side over ``longest``."""
    pattern, eighths = random.integers(len(SIZES)), int(random.integers(8))
    size = np.array(SIZES[pattern]) * random.uniform(*SCALES)
    size *= min(1.0, longest / size.max())
    rows, columns = np.rint(size).astype(int)
    return np.rot90(blob((rows, columns), random, turn=eighths % 2 * np.pi / 4), eighths // 2)


def simulate_mask(truth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A mask of one cluster on a varied part of ``truth``."""
    cluster = simulate_cluster(random, min(truth.shape) / 2)  # a small frame keeps something to copy from
    rows, columns = cluster.shape

    gradient = np.hypot(*np.gradient(truth.astype(np.float32)))
    variation = ndimage.uniform_filter(gradient, cluster.shape, origin=(-(rows // 2), -(columns // 2)))
    variation = variation[
        BORDER : truth.shape[0] - rows - BORDER + 1, BORDER : truth.shape[1] - columns - BORDER + 1
    ]
    places = np.argwhere(variation >= np.quantile(variation, VARIED_QUANTILE)) + BORDER
    top, left = random.choice(places)
    mask = np.zeros(truth.shape, bool)
    mask[top : top + rows, left : left + columns] = cluster
    return mask
