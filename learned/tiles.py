"""Enlarging a frame of any size in bounded memory, with no seams."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

FADE = 32  # input pixels over which neighbouring tiles are mixed, for a network that sees all of its tile

Box = tuple[slice, slice]


def tiled(
    enlarge: Callable[[Box], np.ndarray],
    shape: tuple[int, ...],
    scale: int,
    tile: int,
    margin: int,
    progress: Callable[[float], object] | None = None,
) -> np.ndarray:
    """Join what ``enlarge`` makes of each box of a frame. ``progress`` gets the share that each one adds.

    Where no output depends on input further away than ``margin``, this is what one large box would give.
    """
    result = np.zeros((scale * shape[0], scale * shape[1]), np.float32)
    boxes = list(product(*(_spans(length, scale, tile, margin) for length in shape)))
    for (rows, down), (columns, across) in boxes:
        place = tuple(slice(scale * span.start, scale * span.stop) for span in (rows, columns))
        result[place] += enlarge((rows, columns)) * down[:, None] * across
        if progress:
            progress(1 / len(boxes))
    return result


def _spans(length: int, scale: int, tile: int, margin: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Each stretch of one axis, with the weights of its outputs. Everywhere they add up to one."""
    starts = range(0, max(length - FADE - 2 * margin, 1), tile)
    for start in starts:
        first, last = start == 0, start == starts[-1]
        span = slice(max(start - margin, 0), length if last else start + tile + FADE + margin)
        centres = (np.arange(scale * span.start, scale * span.stop) + 0.5) / scale
        rise = np.ones_like(centres) if first else np.clip((centres - start) / FADE, 0, 1)
        fall = 0 if last else np.clip((centres - start - tile) / FADE, 0, 1)
        yield span, (rise - fall).astype(np.float32)
