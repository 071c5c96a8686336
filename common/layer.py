"""What a model holds of one pyramid level while it fills a cluster."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from prism.common.level import Level

HOLE = 1  # the target is to be filled here
BLIND = 2  # the reference is dead here
VOID = 4  # beyond the window, or in another cluster; a void pixel is blind too
PAD = 8  # void pixels around each plane, so that no patch of a site or tile falls off it


@dataclass
class Layer:
    """``golden`` fills this with floats, in units, and ``fixed_point`` with integers, in its formats."""

    level: Level
    value: np.ndarray  # the target, known or estimated
    guide: np.ndarray  # the reference, aligned
    flags: np.ndarray
    loads: np.ndarray  # what the votes ask of each hole pixel: the weighted divergence of their gradients
    offsets: np.ndarray  # from each site in the level's box to its match
    slopes: np.ndarray  # of the target against the guide, at each site's match
    matched: np.ndarray  # whether that match is a usable patch
    priors: Any = None  # the model's own form of this level's priors
    sources: Any = None  # what its search has gathered of the known pixels
    equations: Any = None  # and its relaxation, of the guide's edges

    @classmethod
    def empty(cls, level: Level, dtype: type) -> "Layer":
        plane = (level.shape[0] + 2 * PAD, level.shape[1] + 2 * PAD)
        return cls(
            level,
            value=np.zeros(plane, dtype),
            guide=np.zeros(plane, dtype),
            flags=np.full(plane, VOID | BLIND, np.uint8),
            loads=np.zeros(plane, dtype),
            offsets=np.zeros((*level.box, 2), np.int32),
            slopes=np.zeros(level.box, dtype),
            matched=np.zeros(level.box, bool),
        )


def inside(plane: np.ndarray) -> np.ndarray:
    """A view of a plane without its padding."""
    return plane[PAD:-PAD, PAD:-PAD]
