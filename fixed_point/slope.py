"""The slope of each match in integers: one division, truncated toward zero."""

from collections.abc import Sequence

import numpy as np

from prism.common.compiled import helper, kernel, place
from prism.common.layer import PAD, Layer
from prism.common.level import HALF
from prism.common.schedule import Step
from prism.common.settings import Settings
from prism.fixed_point.formats import Formats, formats
from prism.fixed_point.kernel import saturate


def slope(layers: Sequence[Layer], step: Step, settings: Settings) -> None:
    layer = layers[step.level]
    _slope(
        layer.slopes, layer.matched, layer.offsets, layer.level.sites, layer.level.corner,
        layer.value, layer.guide, layer.sources.usable, formats(settings),
    )  # fmt: skip


@kernel
def _slope(
    slopes: np.ndarray, matched: np.ndarray, offsets: np.ndarray, sites: np.ndarray, corner: tuple[int, int],
    value: np.ndarray, guide: np.ndarray, usable: np.ndarray, f: Formats,
) -> None:  # fmt: skip
    for site in range(len(sites)):
        i, j = sites[site, 0], sites[site, 1]
        row, column = i - corner[0], j - corner[1]
        y, x = 2 * i + 1 + offsets[row, column, 0], 2 * j + 1 + offsets[row, column, 1]
        found = 0 <= y < usable.shape[0] and 0 <= x < usable.shape[1] and usable[y, x]
        matched[row, column] = found
        slopes[row, column] = patch_slope(value, guide, y + PAD, x + PAD, f) if found else 0


@helper
def patch_slope(value: np.ndarray, guide: np.ndarray, y: int, x: int, f: Formats) -> int:
    product, energy = 0, f.slope_ridge
    for across in (-HALF, 0, HALF):
        for along in (-HALF, 0):
            for a, b, down, right in ((y + along, x + across, HALF, 0), (y + across, x + along, 0, HALF)):
                one, other = place(a, b), place(a + down, b + right)
                before = saturate(value[one] >> f.guide_shift, f.guide_bits)
                after = saturate(value[other] >> f.guide_shift, f.guide_bits)
                step = guide[other] - guide[one]
                product += (after - before) * step
                energy += step * step
    size = min(abs(product) * f.slope_share // energy, (1 << f.slope_bits - 1) - 1)
    return size if product > 0 else -size
