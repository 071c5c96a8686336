"""The blend over time: a fill follows the new one slowly where nothing has changed, and at once elsewhere.

Three things show a change: the witnesses around the hole, the guide inside it, and the new fill itself.
"""

import numpy as np

from prism.common import constants as method
from prism.common.level import TILE
from prism.common.model import Picture, Places, Scale
from prism.common.settings import Settings


def blend(
    now: Picture, last: Picture, hole: np.ndarray, witnesses: Places, scale: Scale, settings: Settings
) -> Picture:
    change, guide_change = now.target - last.target, np.abs(now.guide - last.guide)
    drift, unrest, noise = testimony(change[witnesses])
    surprise = change[hole] - drift
    noise += now.target.dtype.kind != "f"  # a fill is rounded to whole counts, however quiet the scene
    in_target = (np.abs(surprise) + method.UNREST_WEIGHT * unrest - noise) * method.SPAN / scale.spread
    in_guide = guide_change[hole] - method.GUIDE_NOISE * guide_change[witnesses].mean()
    evidence = np.maximum(in_target / method.CALM, in_guide / method.GUIDE_CALM)
    halvings = settled((evidence[:, None] < 2 ** np.arange(method.HALVINGS)).sum(1), last, hole)
    target = np.clip(now.target[hole] - (1 - 0.5**halvings) * surprise, scale.lowest, scale.highest)
    return kept(now, last, hole, target, halvings)


def testimony(change: np.ndarray) -> tuple[float, float, float]:
    """Of the witnesses' change: its mean, how it differs between them beyond what noise explains, and noise.

    An offset cancels in the differences. White noise is ``TILE`` times larger in a pixel than in a tile.
    """
    between_tiles, between_pixels = (
        np.abs(np.diff(change.sum(1))).sum(),
        np.abs(np.diff(change.ravel())).sum(),
    )
    unrest = max(between_tiles - between_pixels / TILE, 0)
    return change.mean(), unrest / change.size, between_pixels / change.size


def settled(halvings: np.ndarray, last: Picture, hole: np.ndarray) -> np.ndarray:
    """A pixel calms down by one halving a frame, so what it holds is a mean of several fills."""
    return np.minimum(halvings, last.halvings[hole] + 1)


def kept(now: Picture, last: Picture, hole: np.ndarray, target: np.ndarray, halvings: np.ndarray) -> Picture:
    """A calm pixel keeps its old guide too, so that a slow change there adds up until it shows."""
    picture = Picture(now.target.astype(float), now.guide.copy(), now.halvings.copy())
    picture.target[hole], picture.halvings[hole] = target, halvings
    picture.guide[hole] = np.where(halvings == method.HALVINGS, last.guide[hole], now.guide[hole])
    return picture
