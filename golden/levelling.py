"""Holds the brightness beside a long line to what is known at its two ends.

The engine copies gradients, so over a long span their errors add up, and the edge sags in the middle.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from prism.common.masks import places_of
from prism.golden.priors.lines import Line

END = 8  # pixels along the line over which each end is measured, and over which the change sets in
FILL_STRENGTH = 1.0  # of the fill's own say, beside a line's


def levelling_change(
    filled: np.ndarray, hole: np.ndarray, known: np.ndarray, lines: Sequence[Line]
) -> np.ndarray:
    """What to add to the hole's pixels."""
    pixels = places_of(hole)
    total, weight = np.zeros(len(pixels)), np.full(len(pixels), FILL_STRENGTH)
    planes = np.dstack([filled, hole, known]).astype(np.float32)
    for line in lines:
        axes = np.stack([line.normal, line.normal[::-1] * [1, -1]])
        reach = np.ceil([line.width + 1, line.span + 4 * END]).astype(int)
        # The strip has one row for each distance from the line.
        to_window = np.column_stack([axes.T, line.middle - reach @ axes])[::-1, [1, 0, 2]]
        size, flags = (2 * reach[::-1] + 1).tolist(), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        values, in_hole, in_known = cv2.warpAffine(planes, to_window, size, flags=flags).transpose(2, 0, 1)
        change = _sag(values, in_hole > 0.01, in_known > 0.99)
        places = (pixels - line.middle) @ axes.T
        pull = line.pull(places[:, 0]).clip(0)
        total += pull * map_coordinates(change, (places + reach).T, order=1)
        weight += pull
    return total / weight


def _sag(values: np.ndarray, hole: np.ndarray, known: np.ndarray) -> np.ndarray:
    """On each row, how far the hole lies below the straight line between its two ends."""
    x = np.arange(hole.shape[1])
    since, until = x - hole.argmax(1)[:, None], x[::-1] - hole[:, ::-1].argmax(1)[:, None]
    ends = np.stack([known * (away < 0) * np.exp(-np.abs(away) / END) for away in (since, until)])
    heard = ends.sum(2, keepdims=True)
    start, stop = (ends * values).sum(2, keepdims=True) / np.maximum(heard, 1)
    straight = start + (stop - start) * (since + END) / (since + until + 2 * END)
    sag = (straight - values) * (hole & (heard > 1).all(0))
    smooth = cv2.GaussianBlur(sag, (4 * END + 1, 1), END / 2, borderType=cv2.BORDER_REFLECT)
    return smooth * np.clip((np.minimum(since, until) + 1) / END, 0, 1)
