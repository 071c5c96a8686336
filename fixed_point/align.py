"""Aligning the bands with 3-bit gradients."""

import numpy as np

from prism.common.compiled import helper, kernel
from prism.common.constants import ALIGN_BIAS, ALIGN_LEVELS, ALIGN_STRIDE
from prism.common.settings import Settings
from prism.fixed_point.formats import Formats, formats
from prism.fixed_point.kernel import saturate, shift_down


def align(
    value: np.ndarray, known: np.ndarray, guide: np.ndarray, seen: np.ndarray, settings: Settings
) -> tuple[int, int]:
    return _align(value, known, guide, seen, settings.align_reach, formats(settings))


@kernel
def _align(
    value: np.ndarray, known: np.ndarray, guide: np.ndarray, seen: np.ndarray, reach: int, f: Formats
) -> tuple[int, int]:
    height, width = value.shape
    ours, theirs = _gradients(value, known, f.guide_shift, 0, f), _gradients(guide, seen, 0, reach, f)
    side = 2 * reach + 1
    agreement = np.ones((side, side), np.int64)
    for y in range(0, height, ALIGN_STRIDE[0]):
        for x in range(0, width, ALIGN_STRIDE[1]):
            down, right = ours[0, y, x], ours[1, y, x]
            if down or right:
                for a in range(side):
                    for b in range(side):
                        agreement[a, b] += abs(
                            down * theirs[0, y + a, x + b] + right * theirs[1, y + a, x + b]
                        )
    best, shift = 0, (0, 0)
    for dy in range(-reach, reach + 1):
        for dx in range(-reach, reach + 1):
            score = agreement[reach - dy, reach - dx] * (ALIGN_BIAS - abs(dy) - abs(dx))
            if score > best:
                best, shift = score, (dy, dx)
    return shift


@kernel
def _gradients(plane: np.ndarray, known: np.ndarray, shift: int, pad: int, f: Formats) -> np.ndarray:
    height, width = plane.shape
    steps = np.zeros((2, height + 2 * pad, width + 2 * pad), np.int8)
    for y in range(height):
        for x in range(width):
            if 0 < y < height - 1 and known[y - 1, x] and known[y + 1, x]:
                steps[0, y + pad, x + pad] = _step(plane[y - 1, x] >> shift, plane[y + 1, x] >> shift, f)
            if 0 < x < width - 1 and known[y, x - 1] and known[y, x + 1]:
                steps[1, y + pad, x + pad] = _step(plane[y, x - 1] >> shift, plane[y, x + 1] >> shift, f)
    return steps


@helper
def _step(before: int, after: int, f: Formats) -> int:
    difference = saturate(after, f.guide_bits) - saturate(before, f.guide_bits)
    size = min(shift_down(abs(difference), f.align_shift), ALIGN_LEVELS)
    return size if difference > 0 else -size
