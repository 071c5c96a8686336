"""The good tiles around a cluster, in which the blend over time sees how the scene has changed."""

import cv2
import numpy as np

from prism.common.constants import WITNESSES
from prism.common.level import TILE
from prism.common.model import Places

STRIDE = 13  # around the ring, so that each witness is far from the one before; odd, so that all are visited


def witnesses(hole: np.ndarray, known: np.ndarray) -> np.ndarray:
    """(row, column) of ``WITNESSES`` wholly known tiles near the hole, or of none. A tile may be repeated."""
    rows, columns = (side // TILE for side in hole.shape)

    def by_tile(plane: np.ndarray) -> np.ndarray:
        return plane[: rows * TILE, : columns * TILE].reshape(rows, TILE, columns, TILE)

    tiles = np.argwhere(by_tile(known).all((1, 3)))
    if not len(tiles):
        return tiles
    # Whole numbers throughout: a stored plan lists these tiles, and must be made again on any machine.
    away = by_tile(cv2.distanceTransform((~hole).view(np.uint8), cv2.DIST_C, 3)).min((1, 3))[tuple(tiles.T)]
    ring = tiles[away <= max(np.sort(away)[:WITNESSES][-1], away.min() + TILE)]
    return ring[np.arange(WITNESSES) * STRIDE % WITNESSES * len(ring) // WITNESSES]


def pixels_of(tiles: np.ndarray) -> Places:
    """A row of pixels for each tile, in the order in which the hardware unloads them."""
    down, right = np.divmod(np.arange(TILE * TILE), TILE)
    return TILE * tiles[:, :1] + down, TILE * tiles[:, 1:] + right
