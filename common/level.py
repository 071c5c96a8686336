"""The geometry of one pyramid level, which follows from the mask alone.

Pixels are grouped in 4×4 *tiles*, the unit of voting and relaxation. A *site* is the centre of a 7×7 patch
that looks for a match; site (i, j) lies on pixel (2i + 1, 2j + 1). A tile hears from the 4×4 sites around it.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from prism.common.masks import places_of

PATCH = 7
HALF = PATCH // 2
TILE = 4
VOTERS = range(-1, 3)  # tile t hears from sites 2t − 1 to 2t + 2 on each axis
VOTES = len(VOTERS) ** 2


@dataclass(frozen=True)
class Level:
    hole: np.ndarray
    tiles: np.ndarray  # (row, column) of each tile with an edge that touches the hole, in raster order
    sites: np.ndarray  # (row, column) of each site that one of them hears from, in raster order
    corner: tuple[int, int]  # the first site of the box around the sites
    box: tuple[int, int]  # the size of that box, which holds the field of matches
    passes: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.hole.shape[0], self.hole.shape[1]


def pyramid(hole: np.ndarray, passes: tuple[int, ...]) -> tuple[Level, ...]:
    """The levels, finest first, for passes given coarsest first."""
    levels = []
    for count in reversed(passes):
        levels.append(_level(hole, count))
        hole = _any_in_cell(hole, 2)
    return tuple(levels)


def _level(hole: np.ndarray, passes: int) -> Level:
    # A tile owns the edges that lead down and right from its pixels.
    owns_edge = hole.copy()
    owns_edge[:-1] |= hole[1:]
    owns_edge[:, :-1] |= hole[:, 1:]
    tiles = _any_in_cell(owns_edge, TILE)
    own_sites = np.pad(tiles.repeat(2, 0).repeat(2, 1), 1)
    sites = places_of(cv2.dilate(own_sites.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)) - 1
    (top, left), (bottom, right) = sites.min(0).tolist(), sites.max(0).tolist()
    return Level(hole, places_of(tiles), sites, (top, left), (bottom - top + 1, right - left + 1), passes)


def _any_in_cell(mask: np.ndarray, side: int) -> np.ndarray:
    square = np.ones((side, side), np.uint8)
    return cv2.dilate(mask.view(np.uint8), square, anchor=(0, 0))[::side, ::side].astype(bool)
