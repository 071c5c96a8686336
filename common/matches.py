"""The warm start: the finest level's search begins from the last frame's matches too.

The coarse levels start afresh. They decide what a fill shows, and would go on showing someone who has left.
"""

from typing import NamedTuple

import numpy as np

from prism.common.layer import Layer

RECALLED_COLOUR = 1  # of the checkerboard. The other is searched first, and tries these as its neighbours'


class Matches(NamedTuple):
    """For the box of sites that starts at ``corner``."""

    corner: tuple[int, int]
    offsets: np.ndarray


def recall(layer: Layer, last: Matches) -> None:
    """Gives the sites of one colour their last matches. The box differs if carried pixels shrank the hole."""
    sites = np.indices(layer.level.box).transpose(1, 2, 0) + layer.level.corner
    before = sites - last.corner
    recalled = (sites.sum(2) % 2 == RECALLED_COLOUR) & (
        (before >= 0) & (before < last.offsets.shape[:2])
    ).all(2)
    layer.offsets[recalled] = last.offsets[tuple(before[recalled].T)]
