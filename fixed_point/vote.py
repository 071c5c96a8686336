"""The vote in integers. Sums are exact; the transfer is floored, and each load is rounded once."""

from collections.abc import Sequence

import cv2
import numpy as np

from prism.common.compiled import kernel, place
from prism.common.layer import BLIND, HOLE, PAD, VOID, Layer
from prism.common.level import TILE, VOTERS
from prism.common.schedule import Step
from prism.common.settings import Settings
from prism.fixed_point.blocks import ROW, block, store
from prism.fixed_point.formats import LOAD_BITS, VOTE_SHIFT, Formats, edge_weights, formats
from prism.fixed_point.kernel import round_off, saturate, shift_down
from prism.fixed_point.relax import edge_weight
from prism.golden.vote import SIDE

FIRST_VOTER, LAST_VOTER = VOTERS[0], VOTERS[-1]


def vote(layers: Sequence[Layer], step: Step, settings: Settings) -> None:
    layer = layers[step.level]
    # The worst flag in the square from each pixel on. A void pixel is blind too, so it is the greatest.
    spoilt = cv2.dilate(layer.flags & (BLIND | VOID), np.ones((SIDE, SIDE), np.uint8), anchor=(0, 0))
    _vote(
        layer.loads, layer.value, layer.guide, layer.flags, spoilt, layer.level.tiles, layer.level.corner,
        layer.offsets, layer.slopes, layer.matched, edge_weights(settings), formats(settings),
    )  # fmt: skip


@kernel
def _vote(
    loads: np.ndarray, value: np.ndarray, guide: np.ndarray, flags: np.ndarray, spoilt: np.ndarray,
    tiles: np.ndarray, corner: tuple[int, int], offsets: np.ndarray, slopes: np.ndarray, matched: np.ndarray,
    weights: np.ndarray, f: Formats,
) -> None:  # fmt: skip
    total = np.zeros((ROW, ROW), np.int32)
    # The flux that leaves each column downward and each row rightward, which the next tiles take in.
    from_above, from_left = np.zeros(value.shape[1], np.int64), np.zeros(TILE, np.int64)
    for tile in range(len(tiles)):
        top, left = PAD + TILE * tiles[tile, 0], PAD + TILE * tiles[tile, 1]
        own = block(guide, top, left, SIDE)
        votes = own * 0
        for i in range(FIRST_VOTER, LAST_VOTER + 1):
            for j in range(FIRST_VOTER, LAST_VOTER + 1):
                site = place(2 * tiles[tile, 0] + i - corner[0], 2 * tiles[tile, 1] + j - corner[1])
                y, x = top + offsets[site][0], left + offsets[site][1]
                if not matched[site] or spoilt[place(y, x)] & VOID:
                    continue
                slope = 0 if spoilt[place(top, left)] | spoilt[place(y, x)] else slopes[site]
                transfer = shift_down((own - block(guide, y, x, SIDE)) * slope, f.transfer_shift)
                votes = votes + saturate(block(value, y, x, SIDE), f.vote_bits) + transfer
        store(total, votes)
        if left == PAD:
            from_left[:] = 0
        for a in range(TILE):
            for b in range(TILE):
                y, x = top + a, left + b
                down = (total[a + 1, b] - total[a, b]) * edge_weight(guide, flags, y, x, 1, 0, weights)
                right = (total[a, b + 1] - total[a, b]) * edge_weight(guide, flags, y, x, 0, 1, weights)
                if flags[place(y, x)] & HOLE:
                    inflow = from_above[x] + from_left[a] - down - right
                    loads[place(y, x)] = saturate(round_off(inflow, VOTE_SHIFT), LOAD_BITS)
                from_above[x], from_left[a] = down, right
