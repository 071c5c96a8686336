"""Going up the pyramid with the window, and down it with the estimate and the matches."""

from collections.abc import Sequence

import numpy as np

from prism.common.constants import COARSE_RANGE
from prism.common.layer import BLIND, HOLE, PAD, VOID, Layer, inside
from prism.common.schedule import Step
from prism.common.settings import Settings


def children(plane: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The four pixels under each pixel of the next level, of this shape, along a new first axis."""
    return np.stack(
        [plane[PAD + y :: 2, PAD + x :: 2][: shape[0], : shape[1]] for y in (0, 1) for x in (0, 1)]
    )


def halve_flags(fine: Layer, coarse: Layer) -> tuple[np.ndarray, np.ndarray]:
    """A pixel has every flag of its children, but a hole is never void. Gives where each band has a value."""
    flags = np.bitwise_or.reduce(children(fine.flags, coarse.level.shape))
    inside(coarse.flags)[:] = np.where(flags & HOLE, flags & (HOLE | BLIND), flags)
    return flags & (HOLE | VOID) == 0, flags & BLIND == 0


def halve(layers: Sequence[Layer], step: Step, settings: Settings) -> None:
    fine, coarse = layers[step.level - 1], layers[step.level]
    known, seen = halve_flags(fine, coarse)
    values = np.clip(children(fine.value, coarse.level.shape), -COARSE_RANGE, COARSE_RANGE)
    inside(coarse.value)[:] = values.mean(0) * known
    inside(coarse.guide)[:] = children(fine.guide, coarse.level.shape).mean(0) * seen


def inherit(layers: Sequence[Layer], step: Step, settings: Settings) -> None:
    """Each hole pixel starts from its parent, and each site from twice its parent's offset."""
    if step.level == len(layers) - 1:
        return
    fine, coarse = layers[step.level], layers[step.level + 1]
    height, width = fine.level.shape
    parents = inside(coarse.value).repeat(2, 1).repeat(2, 0)[:height, :width]
    np.copyto(inside(fine.value), parents, where=fine.level.hole)
    rows, columns = (
        (first + np.arange(count) >> 1) - parent
        for first, count, parent in zip(fine.level.corner, fine.level.box, coarse.level.corner, strict=True)
    )
    fine.offsets[:] = 2 * coarse.offsets.take(rows, 0).take(columns, 1)
